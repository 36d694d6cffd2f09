"""The Conv-4 network and its weight files."""
