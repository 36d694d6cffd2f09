"""The papers' comparisons on Omniglot and miniImageNet."""
