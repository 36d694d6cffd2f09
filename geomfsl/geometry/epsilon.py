"""Equation 13 as printed: det(I + (d/ε²) Q̂) in place of each Cayley–Menger determinant.

Q̂ is indefinite, so this determinant changes sign as ε² varies, and the dissimilarity has poles. The border
of ones does not scale with the features, so the values depend on their unit as well as on ε².
"""

import math
from numbers import Real
from typing import NamedTuple

from array_api_compat import array_namespace, device

from geomfsl.errors import InputError
from geomfsl.geometry.determinants import distance_matrices, squared_distances, with_ones
from geomfsl.geometry.inputs import Array, as_result, read_points, read_vertices
from geomfsl.geometry.spans import hull_dimension


class SignedLog(NamedTuple):
    """The number sign · exp(log_abs), as `slogdet` gives it."""

    sign: Array
    log_abs: Array


def epsilon_determinant(vertices: Array, epsilon2: float) -> SignedLog:
    """Equation 13: det(I + (d/ε²) Q̂), a product of n + 1 factors. (..., n, d) -> two of (...).

    >>> sign, log_abs = epsilon_determinant([[5.0, 5.0]], epsilon2=1.0)  # (1 + 2)(1 − 2)
    >>> print(sign, round(math.exp(log_abs), 12))
    -1.0 3.0
    """
    coordinates, dtype = read_vertices(vertices)
    distances = squared_distances(coordinates, coordinates)
    sign, log_abs = _regularised(distances, coordinates.shape[-1], epsilon2)
    return SignedLog(as_result(sign, dtype), as_result(log_abs, dtype))


def epsilon_dissimilarity(points: Array, vertices: Array, epsilon2: float) -> SignedLog:
    """ℓ_ε = −det(I + (d/ε²) P̂) / (2 n² det(I + (d/ε²) Q̂)). (..., q, d), (..., n, d) -> two of (..., q).

    It can be negative. (ε²/d) ℓ_ε tends to equation 6 as ε² → 0, and ℓ_ε to −1/(2 n²) as ε² → ∞.
    Exactly at one of `epsilon_poles` the sign is 0 and the logarithm is not finite.

    >>> sign, log_abs = epsilon_dissimilarity([[7, 3]], [[0, 0], [1, 0]], epsilon2=2e-9)
    >>> sign, (math.e**log_abs * 1e-9).round(4)
    (array([1.]), array([2.25]))
    """
    queries, hull, dtype = read_points(points, vertices)
    n, d = hull.coordinates.shape[-2:]
    p_matrix, q_matrix = distance_matrices(queries.coordinates, hull.coordinates)
    above, below = _regularised(p_matrix, d, epsilon2), _regularised(q_matrix, d, epsilon2)
    log_abs = above.log_abs - below.log_abs - math.log(2 * n**2)
    return SignedLog(as_result(-above.sign * below.sign, dtype), as_result(log_abs, dtype))


def epsilon_poles(vertices: Array) -> Array:
    """The ε² at which a class's `epsilon_determinant` is 0, largest first. (..., n, d) -> (..., n).

    They are −d λ for the negative eigenvalues λ of Q̂. Independent vertices have n of them; each dependent
    vertex takes one away and leaves a 0 at the end. Poles below 1e-16 of the largest are lost in rounding.

    >>> epsilon_poles([[0, 0], [1, 0]]).round(12)
    array([2., 2.])
    """
    hull = read_vertices(vertices)
    xp, (n, d) = array_namespace(hull.coordinates), hull.coordinates.shape[-2:]
    ascending = xp.linalg.eigvalsh(with_ones(squared_distances(hull.coordinates, hull.coordinates)))[..., :n]
    negative = (xp.arange(n, device=device(ascending)) <= hull_dimension(hull)[..., None]) & (ascending < 0)
    return as_result(xp.where(negative, -d * ascending, xp.zeros_like(ascending)), hull.dtype)


def _regularised(distances: Array, dimension: int, epsilon2: float) -> SignedLog:
    if not (isinstance(epsilon2, Real) and 0 < epsilon2 < math.inf):
        raise InputError(f"epsilon2 must be one positive, finite number, not {epsilon2!r}.")
    xp, size = array_namespace(distances), distances.shape[-1] + 1
    identity = xp.eye(size, dtype=distances.dtype, device=device(distances))
    return SignedLog(*xp.linalg.slogdet(identity + dimension / float(epsilon2) * with_ones(distances)))
