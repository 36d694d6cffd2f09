"""Speed beside other tools, as ratios from one run: `python -m benchmarks`."""
