"""Contents, heights and dissimilarities of simplices, from a QR factorisation of their edges.

Equation numbers are those of "Few-shot learning with simplex". Leading axes are batch axes and broadcast.
The arithmetic is float64; a result is float32 if all its input is float32 or narrower.
"""

import math

from array_api_compat import array_namespace, device

from geomfsl.geometry.inputs import Array, PointSet, as_result, read_points, read_vertices
from geomfsl.geometry.spans import (
    edges_of,
    hull_dimension,
    hull_residuals,
    length,
    nonzero,
    successive_heights,
)

LOG_RANGE = 700  # e to the ±700 is still a normal float64


def simplex_content(vertices: Array) -> Array:
    """Length, area, volume, ...: C(Y) of equation 2. (..., n, d) -> (...).

    One vertex has content 1. Duplicate or dependent vertices, and so any n > d + 1, have content 0.
    With hundreds of vertices the content leaves the range of floats: use `log_simplex_content`.

    >>> print(simplex_content([[0, 0], [3, 0], [0, 4]]))
    6.0
    """
    coordinates, dtype = read_vertices(vertices)
    return as_result(_product(_content_factors(coordinates)), dtype)


def log_simplex_content(vertices: Array) -> Array:
    """The natural logarithm of the content, −inf where that is 0. (..., n, d) -> (...).

    >>> import numpy as np
    >>> print(log_simplex_content(np.eye(400)).round(3))  # √400 / 399!
    -1991.514
    """
    coordinates, dtype = read_vertices(vertices)
    return as_result(_log_product(_content_factors(coordinates)), dtype)


def simplex_height(points: Array, vertices: Array) -> Array:
    """The distance h from each point to the vertices' affine hull. (..., q, d), (..., n, d) -> (..., q).

    Duplicate and dependent vertices add nothing to the hull. A hull that fills the space gives 0.

    >>> simplex_height([[7, 3]], [[0, 0], [1, 0], [2, 0]])
    array([3.])
    """
    queries, hull, dtype = read_points(points, vertices)
    return as_result(_height(queries, hull), dtype)


def simplex_dissimilarity(points: Array, vertices: Array) -> Array:
    """Equation 6: ℓ(t, Y) = (C(Y ∪ t) / C(Y))² = h² / n². (..., q, d), (..., n, d) -> (..., q).

    Where dependent vertices make the ratio 0/0 this is still h² / n², with n counting every vertex given.
    The 1/n² favours large classes, so compare classes of unequal size by something else.

    >>> simplex_dissimilarity([[7, 3], [5, 0]], [[0, 0], [1, 0]])
    array([2.25, 0.  ])
    """
    queries, hull, dtype = read_points(points, vertices)
    return as_result((_height(queries, hull) / hull.coordinates.shape[-2]) ** 2, dtype)


def content_ratio(points: Array, vertices: Array) -> Array:
    """C(Y ∪ T) / C(Y) for m points T taken together. (..., m, d), (..., n, d) -> (...).

    It equals √det(R Rᵀ) · (n − 1)! / (n + m − 1)!, where the rows of R are the points' residuals from the
    hull of Y; that form also serves when Y is degenerate. For one point its square is the dissimilarity.

    >>> print(content_ratio([[0, 2, 0], [0, 0, 6]], [[0, 0, 0], [5, 0, 0]]))
    2.0
    """
    queries, hull, dtype = read_points(points, vertices)
    return as_result(_product(_ratio_factors(queries, hull)), dtype)


def log_content_ratio(points: Array, vertices: Array) -> Array:
    """The natural logarithm of `content_ratio`, for many points. (..., m, d), (..., n, d) -> (...)."""
    queries, hull, dtype = read_points(points, vertices)
    return as_result(_log_product(_ratio_factors(queries, hull)), dtype)


def _height(points: PointSet, vertices: PointSet) -> Array:
    return length(hull_residuals(points.coordinates, vertices, hull_dimension(vertices)))


def _content_factors(vertices: Array) -> Array:
    return _cone_factors(edges_of(vertices), base_vertices=1)


def _ratio_factors(points: PointSet, vertices: PointSet) -> Array:
    xp = array_namespace(points.coordinates)
    (m, d), n = points.coordinates.shape[-2:], vertices.coordinates.shape[-2]
    rank = hull_dimension(vertices)
    factors = _cone_factors(hull_residuals(points.coordinates, vertices, rank), base_vertices=n)
    return xp.where((rank + m <= d)[..., None], factors, xp.zeros_like(factors))


def _cone_factors(vectors: Array, base_vertices: int) -> Array:
    """A vertex at height h above k others multiplies their content by h / k."""
    xp = array_namespace(vectors)
    below = base_vertices + xp.arange(vectors.shape[-2], dtype=vectors.dtype, device=device(vectors))
    return successive_heights(vectors) / below


def _log_product(factors: Array) -> Array:
    xp = array_namespace(factors)
    logs = xp.where(factors > 0, xp.log(nonzero(factors)), xp.full_like(factors, -math.inf))
    return xp.sum(logs, axis=-1)


def _product(factors: Array) -> Array:
    """Multiply directly, which keeps simple cases exact, unless a partial product might leave the range."""
    xp = array_namespace(factors)
    if xp.all(xp.sum(xp.abs(xp.log(nonzero(factors))), axis=-1) < LOG_RANGE):
        return xp.prod(factors, axis=-1)
    return xp.exp(_log_product(factors))
