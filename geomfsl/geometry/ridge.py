"""The ridge kernel: the squared height over a class's affine hull, regularised by λ.

With A the centred vertices and r = t − mean,

    h²(λ) = ‖r‖² − (Ar)ᵀ(AAᵀ + λI)⁻¹(Ar) = λ·rᵀ(AᵀA + λI)⁻¹r.

λ → 0 gives the height and λ → ∞ the distance to the centroid. The small matrices are float64 and are factorised
by Cholesky, whose gradient stays finite at repeated eigenvalues.
"""

import math

from array_api_compat import device

from geomfsl.arrays import Array, as_float64, namespace

FLOAT64_TOLERANCE = 1e-13


def rank_tolerance(like: Array) -> float:
    """The share of a class's scatter below which a direction counts as rounding: 1.2e-7 in float32."""
    return max(float(namespace(like).finfo(like.dtype).eps), FLOAT64_TOLERANCE)


def contrast_origin(first: Array, mean: Array, n: int) -> Array:
    """The point o for which the other n − 1 vertices, less o, are orthonormal contrasts of all n.

    They are what the Householder reflection that sends the mean to the first row leaves in the other rows.
    """
    return mean + (first - mean) / (math.sqrt(n) + 1)


def scatter_factor(vertices: Array, mean: Array) -> Array:
    """(..., n, d), (..., 1, d) -> F, (..., min(n − 1, d), d), with FᵀF = AᵀA."""
    n = vertices.shape[-2]
    return shortest_factor(vertices[..., 1:, :] - contrast_origin(vertices[..., :1, :], mean, n))


def shortest_factor(rows: Array) -> Array:
    """At most d rows with the same scatter as these, (..., m, d)."""
    if rows.shape[-2] <= rows.shape[-1]:
        return rows
    xp, scatter = namespace(rows), gram_matrix(rows.mT)
    varies = xp.linalg.trace(scatter)[..., None, None] > 0
    return xp.where(varies, ridge_cholesky(scatter, 0.0, FLOAT64_TOLERANCE).mT, 0.0)


def gram_matrix(rows: Array) -> Array:
    """In float64, so that rounding cannot make it indefinite by more than the tolerance."""
    rows = as_float64(rows)
    return rows @ rows.mT


def with_ridge(gram: Array, ridge: Array, tolerance: float) -> Array:
    """gram + λI. λ, a scalar or (...), is raised to `tolerance` of the trace if it is less."""
    xp = namespace(gram)
    floor = tolerance * xp.einsum("...ii->...", gram)
    ridge = xp.where(floor > ridge, floor, ridge)
    ridge = xp.where(ridge > 0, ridge, 1.0)  # a zero Gram matrix still needs a factor
    return gram + ridge[..., None, None] * identity_like(gram)


def ridge_cholesky(gram: Array, ridge: Array, tolerance: float) -> Array:
    """L with LLᵀ = gram + λI."""
    return namespace(gram).linalg.cholesky(with_ridge(gram, ridge, tolerance))


def ridge_whitening(gram: Array, ridge: Array, tolerance: float) -> Array:
    """From FFᵀ, the W for which h²(λ) = ‖r‖² − ‖WFr‖². At λ = 0 the rows of WF are orthonormal."""
    return namespace(gram).linalg.inv(ridge_cholesky(gram, ridge, tolerance))


def ridge_log_determinant(gram: Array, ridge: Array) -> Array:
    """From FFᵀ, log det(I + AᵀA/λ), for λ > 0 of shape (...)."""
    return namespace(gram).linalg.slogdet(gram / ridge[..., None, None] + identity_like(gram))[1]


def identity_like(matrices: Array) -> Array:
    return namespace(matrices).eye(matrices.shape[-1], dtype=matrices.dtype, device=device(matrices))
