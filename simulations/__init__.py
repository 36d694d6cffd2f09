"""Runnable experiments on Gaussian classes: `python -m simulations.NAME`."""
