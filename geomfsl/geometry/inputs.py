"""Checking sets of points and bringing them to one array library, in float64."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj, is_numpy_array

from geomfsl.errors import InputError

Array: TypeAlias = Any  # an array of any library that array-api-compat knows; as input, also nested lists


class PointSet(NamedTuple):
    """Checked coordinates, shape (..., count, d) in float64, and the precision they came in."""

    coordinates: Array
    dtype: Any


def read_vertices(vertices: Array, beside: Array = None) -> PointSet:
    """The vertices of one simplex or of a batch of them."""
    checked = _read("vertices", vertices, beside)
    if checked.coordinates.shape[-2] == 0:
        raise InputError("vertices is empty. A simplex needs at least one vertex.")
    return checked


def read_points(points: Array, vertices: Array) -> tuple[PointSet, PointSet, Any]:
    """Points and vertices that fit each other, and the dtype for a result that depends on both."""
    first, second = _read("points", points, beside=vertices), read_vertices(vertices, beside=points)
    point_shape, vertex_shape = tuple(first.coordinates.shape), tuple(second.coordinates.shape)
    if point_shape[-1] != vertex_shape[-1]:
        raise InputError(
            f"points have {point_shape[-1]} coordinates but vertices have {vertex_shape[-1]}. "
            "Give both as rows, with the coordinates on the last axis."
        )
    try:
        np.broadcast_shapes(point_shape[:-2], vertex_shape[:-2])
    except ValueError:
        raise InputError(
            f"The leading axes of points {point_shape} and vertices {vertex_shape} do not broadcast. "
            "Make them equal, or of length 1."
        ) from None
    return first, second, array_namespace(first.coordinates).result_type(first.dtype, second.dtype)


def as_result(values: Array, dtype: Any) -> Array:
    """The values in the caller's precision. NumPy gives a single value as a scalar, as its reductions do."""
    xp = array_namespace(values)
    return xp.astype(values, dtype, copy=False)[()]


def _read(name: str, values: Array, beside: Array) -> PointSet:
    if _is_numpy_or_list(values):
        values = _numbers(name, values)
        if not _is_numpy_or_list(beside):
            values = array_namespace(beside).asarray(values.copy(), device=device(beside))
    xp = array_namespace(values)
    if xp.isdtype(values.dtype, "complex floating"):
        raise InputError(f"{name} must be real. Give real and imaginary parts as separate coordinates.")
    if values.ndim < 2 or values.shape[-1] == 0:
        raise InputError(
            f"{name} must have shape (..., count, coordinates), not {tuple(values.shape)}. "
            "Give one point as one row, such as [[1.0, 2.0]]."
        )
    narrow = xp.isdtype(values.dtype, "real floating") and xp.finfo(values.dtype).bits <= 32
    coordinates = xp.astype(values, xp.float64, copy=False)
    finite = xp.isfinite(coordinates)
    if not xp.all(finite):
        position = ", ".join(str(int(axis[0])) for axis in xp.nonzero(~finite))
        raise InputError(f"{name}[{position}] is NaN or infinite. Remove or repair that point.")
    return PointSet(coordinates, xp.float32 if narrow else xp.float64)


def _is_numpy_or_list(values: Array) -> bool:
    return is_numpy_array(values) or not is_array_api_obj(values)


def _numbers(name: str, values: Array) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each the same coordinates.") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must hold numbers, not {array.dtype}. Convert them to floats.")
    return array
