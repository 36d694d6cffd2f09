"""Lengths, volumes and projections of row vectors, in float64 and without inner-product matrices.

Inner products square the condition number, and their entries overflow long before the answer does.
Degenerate entries are replaced before an operation, not only masked after it, so gradients stay finite.
"""

import math

from array_api_compat import array_namespace, device

from geomfsl.geometry.inputs import Array, PointSet

FLOAT64_EPSILON = 2.0**-52


def nonzero(values: Array) -> Array:
    """The values with 1 in place of 0, to divide by or take the logarithm of."""
    xp = array_namespace(values)
    return xp.where(values == 0, xp.ones_like(values), values)


def length(vectors: Array) -> Array:
    """Euclidean length along the last axis, with no overflow or underflow in the squares."""
    xp = array_namespace(vectors)
    unit = nonzero(xp.max(xp.abs(vectors), axis=-1, keepdims=True))
    return unit[..., 0] * xp.linalg.vector_norm(vectors / unit, axis=-1)


def edges_of(vertices: Array) -> Array:
    """The vectors from the first vertex to the others: (..., n, d) -> (..., n − 1, d)."""
    return vertices[..., 1:, :] - vertices[..., :1, :]


def successive_heights(vectors: Array) -> Array:
    """Each row's distance from the span of those before it; all 0 if the rows are dependent.

    Their product is √det(V Vᵀ). (..., count, d) -> (..., count).
    """
    xp = array_namespace(vectors)
    count, dimension = vectors.shape[-2:]
    if not 0 < count <= dimension:
        return 0 * xp.abs(vectors[..., 0])
    lengths = length(vectors)
    directions = vectors / nonzero(lengths)[..., None]
    flat = xp.linalg.svdvals(directions)[..., -1:] <= _arithmetic_noise(vectors) * math.sqrt(count)
    axes = xp.eye(count, dimension, dtype=vectors.dtype, device=device(vectors))
    triangle = xp.linalg.qr(xp.where(flat[..., None], axes, directions).mT).R
    return xp.where(flat, xp.zeros_like(lengths), lengths * xp.abs(xp.linalg.diagonal(triangle)))


def hull_dimension(vertices: PointSet) -> Array:
    """The dimension of the affine hull: n − 1, less one for each vertex that depends on the others."""
    xp = array_namespace(vertices.coordinates)
    widths = xp.linalg.svdvals(edges_of(vertices.coordinates))
    return xp.count_nonzero(widths > _least_width(vertices)[..., None], axis=-1)


def hull_residuals(points: Array, vertices: PointSet, rank: Array) -> Array:
    """What is left of each point once its nearest point in the hull, of dimension `rank`, is subtracted."""
    xp = array_namespace(points)
    edges = edges_of(vertices.coordinates)
    residuals = points - vertices.coordinates[..., :1, :]
    count, dimension = edges.shape[-2:]
    if count == 0:
        return residuals
    if xp.all(rank == count):
        basis = xp.linalg.qr(edges.mT).Q
        residuals = residuals - (residuals @ basis) @ basis.mT
    else:
        # QR would make a direction out of the rounding error in each dependent edge.
        widest = nonzero(xp.linalg.svdvals(edges)[..., 0])
        edges = edges / widest[..., None, None]
        inverse = xp.linalg.pinv(edges, rtol=_constant(xp.minimum(_least_width(vertices), widest) / widest))
        for _ in range(2):  # the second pass removes what a thin hull's conditioning left in the first
            residuals = residuals - (residuals @ inverse) @ edges
    return xp.where((rank < dimension)[..., None, None], residuals, xp.zeros_like(residuals))


def _least_width(vertices: PointSet) -> Array:
    """The singular value of the edges that rounding, of the input or of our arithmetic, could explain."""
    coordinates = vertices.coordinates
    xp = array_namespace(coordinates)
    size, extent = length(length(coordinates)), length(length(coordinates - coordinates[..., :1, :]))
    return 2 * float(xp.finfo(vertices.dtype).eps) * size + _arithmetic_noise(coordinates) * extent


def _arithmetic_noise(rows: Array) -> float:
    return max(rows.shape[-2:]) * FLOAT64_EPSILON


def _constant(fractions: Array) -> Array:
    """Values in [0, 1] without their gradient. The array API has no `detach`, but integers carry none."""
    xp = array_namespace(fractions)
    return xp.astype(xp.astype(fractions * 2.0**62, xp.int64), fractions.dtype) / 2.0**62
