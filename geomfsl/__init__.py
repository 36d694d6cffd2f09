"""The geometry and theory of few-shot classification."""
