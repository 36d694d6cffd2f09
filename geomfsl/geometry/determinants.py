"""The paper's determinant forms, as written: oracles for the functions in `simplex`, not replacements.

They work on inner products or squared distances, so the relative error is about 1e-16 / (width / length)²
for a thin simplex, and no digit is left at a width of 1e-8. Squared distances must lie within 1e±300.
"""

import math
from typing import NamedTuple

from array_api_compat import array_namespace, device

from geomfsl.errors import InputError
from geomfsl.geometry.inputs import Array, PointSet, as_result, read_points, read_vertices
from geomfsl.geometry.spans import edges_of, hull_dimension


class Theorem1Factors(NamedTuple):
    """The two factors of Theorem 1, which give ℓ = +w1 · w2 / (2 n²). Each has shape (..., q)."""

    w1: Array  # eᵀP⁻¹e / eᵀQ⁻¹e
    w2: Array  # pᵀQ⁻¹p


def gram_content(vertices: Array) -> Array:
    """Equation 2, left: C² = det(AᵀA) / (n − 1)!², with A the edges of n vertices. (..., n, d) -> (...).

    >>> print(gram_content([[0, 0], [3, 0], [0, 4]]).round(12))
    6.0
    """
    coordinates, dtype = read_vertices(vertices)
    edges = edges_of(coordinates)
    sign, log_gram = array_namespace(edges).linalg.slogdet(edges @ edges.mT)
    return as_result(_content(sign, log_gram, coordinates.shape[-2]), dtype)


def cayley_menger_matrix(vertices: Array) -> Array:
    """Equation 4: Q̂, the squared distances with a border of ones. (..., n, d) -> (..., n + 1, n + 1).

    >>> cayley_menger_matrix([[0], [3]])
    array([[0., 1., 1.],
           [1., 0., 9.],
           [1., 9., 0.]])
    """
    coordinates, dtype = read_vertices(vertices)
    return as_result(with_ones(squared_distances(coordinates, coordinates)), dtype)


def cayley_menger_content(vertices: Array) -> Array:
    """Equation 5: C² = −det Q̂ / ((−2)ⁿ⁻¹ (n − 1)!²). (..., n, d) -> (...).

    >>> print(cayley_menger_content([[0, 0], [3, 0], [0, 4]]).round(12))
    6.0
    """
    coordinates, dtype = read_vertices(vertices)
    n = coordinates.shape[-2]
    bordered = with_ones(squared_distances(coordinates, coordinates))
    sign, log_determinant = array_namespace(bordered).linalg.slogdet(bordered)
    return as_result(_content((-1) ** n * sign, log_determinant - (n - 1) * math.log(2), n), dtype)


def cayley_menger_dissimilarity(points: Array, vertices: Array) -> Array:
    """Equation 6: ℓ = −det P̂ / (2 n² det Q̂). (..., q, d), (..., n, d) -> (..., q).

    Dependent vertices are refused. For a point in the hull, rounding can leave a small negative value.

    >>> cayley_menger_dissimilarity([[7, 3]], [[0, 0], [1, 0]]).round(10)
    array([2.25])
    """
    queries, hull, dtype = read_points(points, vertices)
    _require_independent(hull, "Equation 6")
    xp, n = array_namespace(hull.coordinates), hull.coordinates.shape[-2]
    p_matrix, q_matrix = distance_matrices(queries.coordinates, hull.coordinates)
    p_sign, p_log = xp.linalg.slogdet(with_ones(p_matrix))
    q_sign, q_log = xp.linalg.slogdet(with_ones(q_matrix))
    return as_result(-p_sign * q_sign * xp.exp(p_log - q_log) / (2 * n**2), dtype)


def theorem1_factors(points: Array, vertices: Array) -> Theorem1Factors:
    """w1 = eᵀP⁻¹e / eᵀQ⁻¹e and w2 = pᵀQ⁻¹p. (..., q, d), (..., n, d) -> two of (..., q).

    P and Q must be invertible: there are at least two vertices, they are independent, and no point lies on
    their circumsphere within their hull (as the vertices themselves do). Accuracy falls near those cases.

    >>> w1, w2 = theorem1_factors([[0, 2]], [[-1, 0], [1, 0]])
    >>> w1.round(12), w2.round(12)
    (array([0.64]), array([12.5]))
    """
    queries, hull, dtype = read_points(points, vertices)
    w1, w2 = _factors(queries, hull)
    return Theorem1Factors(as_result(w1, dtype), as_result(w2, dtype))


def theorem1_dissimilarity(points: Array, vertices: Array) -> Array:
    """Theorem 1 with its sign corrected: ℓ = +w1 · w2 / (2 n²). The limits of `theorem1_factors` apply.

    >>> theorem1_dissimilarity([[0, 2]], [[-1, 0], [1, 0]]).round(12)
    array([1.])
    """
    queries, hull, dtype = read_points(points, vertices)
    w1, w2 = _factors(queries, hull)
    return as_result(w1 * w2 / (2 * hull.coordinates.shape[-2] ** 2), dtype)


def squared_distances(points: Array, vertices: Array) -> Array:
    """From differences, so that an offset costs no accuracy; a vertex at a time, to bound the memory."""
    xp = array_namespace(points)
    differences = (points - vertices[..., i : i + 1, :] for i in range(vertices.shape[-2]))
    return xp.stack([xp.sum(difference**2, axis=-1) for difference in differences], axis=-1)


def distance_matrices(points: Array, vertices: Array) -> tuple[Array, Array]:
    """P of equation 8 for each point, (..., q, n + 1, n + 1), and Q, (..., 1, n, n)."""
    q_matrix = squared_distances(vertices, vertices)[..., None, :, :]
    return _bordered(q_matrix, squared_distances(points, vertices)), q_matrix


def with_ones(distances: Array) -> Array:
    """The Cayley–Menger matrix of a matrix of squared distances."""
    return _bordered(distances, array_namespace(distances).ones_like(distances[..., 0]))


def _bordered(matrix: Array, border: Array) -> Array:
    """[[0, borderᵀ], [border, matrix]], with the batch axes of the border."""
    xp = array_namespace(matrix)
    top = xp.concat([xp.zeros_like(border[..., :1]), border], axis=-1)
    below = xp.concat([border[..., None], xp.broadcast_to(matrix, (*border.shape, border.shape[-1]))], axis=-1)
    return xp.concat([top[..., None, :], below], axis=-2)


def _content(sign: Array, log_gram: Array, n: int) -> Array:
    """A Gram determinant that rounding has made negative counts as 0."""
    xp = array_namespace(log_gram)
    return xp.where(sign > 0, xp.exp(log_gram / 2 - math.lgamma(n)), xp.zeros_like(log_gram))


def _factors(points: PointSet, vertices: PointSet) -> Theorem1Factors:
    xp, n = array_namespace(vertices.coordinates), vertices.coordinates.shape[-2]
    if n == 1:
        raise InputError("Theorem 1 inverts Q, which is 0 for one vertex. Use simplex_dissimilarity.")
    _require_independent(vertices, "Theorem 1")
    p_matrix, q_matrix = distance_matrices(points.coordinates, vertices.coordinates)
    p = p_matrix[..., 0, 1:]
    # Each block is scaled to 1 first, so that a far point does not pass for a singular P.
    balanced = _bordered(
        q_matrix / xp.max(q_matrix, axis=(-2, -1), keepdims=True), p / xp.max(p, axis=-1, keepdims=True)
    )
    if xp.any(xp.linalg.matrix_rank(balanced) <= n):
        raise InputError(
            "Theorem 1 inverts P, which is singular to working precision: a point lies in the hull and on "
            "the circumsphere of the vertices, or they are nearly dependent. Use simplex_dissimilarity."
        )
    e = xp.ones(n + 1, dtype=p_matrix.dtype, device=device(p_matrix))
    w1 = _inverse_form(p_matrix, e) / _inverse_form(q_matrix, e[1:])
    return Theorem1Factors(w1, _inverse_form(q_matrix, p))


def _inverse_form(matrix: Array, vector: Array) -> Array:
    """vᵀ M⁻¹ v."""
    xp = array_namespace(matrix)
    matrix, columns = xp.broadcast_arrays(matrix, vector[..., None])
    return xp.sum(vector * xp.linalg.solve(matrix, columns[..., :1])[..., 0], axis=-1)


def _require_independent(vertices: PointSet, formula: str) -> None:
    xp = array_namespace(vertices.coordinates)
    if xp.any(hull_dimension(vertices) < vertices.coordinates.shape[-2] - 1):
        raise InputError(
            f"{formula} is 0/0 for duplicate or affinely dependent vertices, such as more than d + 1 of "
            "them. Use simplex_dissimilarity, which is defined there."
        )
