"""The geometry of simplices, on NumPy arrays, torch tensors or nested lists."""

from geomfsl.geometry.determinants import (
    Theorem1Factors,
    cayley_menger_content,
    cayley_menger_dissimilarity,
    cayley_menger_matrix,
    gram_content,
    theorem1_dissimilarity,
    theorem1_factors,
)
from geomfsl.geometry.epsilon import SignedLog, epsilon_determinant, epsilon_dissimilarity, epsilon_poles
from geomfsl.geometry.simplex import (
    content_ratio,
    log_content_ratio,
    log_simplex_content,
    simplex_content,
    simplex_dissimilarity,
    simplex_height,
)

__all__ = [
    "SignedLog",
    "Theorem1Factors",
    "cayley_menger_content",
    "cayley_menger_dissimilarity",
    "cayley_menger_matrix",
    "content_ratio",
    "epsilon_determinant",
    "epsilon_dissimilarity",
    "epsilon_poles",
    "gram_content",
    "log_content_ratio",
    "log_simplex_content",
    "simplex_content",
    "simplex_dissimilarity",
    "simplex_height",
    "theorem1_dissimilarity",
    "theorem1_factors",
]
