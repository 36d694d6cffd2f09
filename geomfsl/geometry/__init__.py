"""The geometry of simplices, on NumPy arrays, torch tensors or nested lists."""

from geomfsl.geometry.simplex import (
    content_ratio,
    log_content_ratio,
    log_simplex_content,
    simplex_content,
    simplex_dissimilarity,
    simplex_height,
)

__all__ = [
    "content_ratio",
    "log_content_ratio",
    "log_simplex_content",
    "simplex_content",
    "simplex_dissimilarity",
    "simplex_height",
]
