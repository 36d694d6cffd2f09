"""Functions that draw a result on a Matplotlib Axes, in one style."""
