"""Training of the Conv-4 networks."""
