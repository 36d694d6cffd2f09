"""The classes that the simulators draw from."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import idct

from geomfsl.errors import InputError
from geomfsl.theory import GaussianClasses
from geomfsl.theory.estimate import Array, whole_number


@dataclass(frozen=True)
class Population:
    """Gaussian classes, then optionally a random scale for each sample, then optionally max(x, 0)."""

    model: GaussianClasses
    scale_spread: float = 0.0  # the standard deviation of the scale's logarithm
    about_centre: bool = False  # whether the scale acts about the classes' centre or the origin
    rectified: bool = False

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """A shape (..., n) gives an array (..., M, n, d)."""
        points = self.model.sample(shape, rng)
        if self.scale_spread:
            pivot = self.model.centre * self.about_centre
            points = pivot + rng.lognormal(0, self.scale_spread, (*points.shape[:-1], 1)) * (points - pivot)
        return np.maximum(points, 0) if self.rectified else points


def spaced_means(
    classes: int, dimension: int, separation: float, sparsity: int | None = None, offset: float = 0.0
) -> Array:
    """Means `separation` apart that differ in the first `sparsity` coordinates, about (offset, ..., offset).

    They form a regular simplex, or else a polygon or a row where that many coordinates cannot hold one.
    With at least as many coordinates as classes, the offset is orthogonal to their differences.

    >>> spaced_means(2, dimension=3, separation=8**0.5, sparsity=2, offset=5).round(9)
    array([[6., 4., 5.],
           [4., 6., 5.]])
    """
    whole_number(classes, "classes", least=2, most=100)
    whole_number(dimension, "dimension", most=65_536)
    if not (0 < separation <= 1e3 and abs(offset) <= 1e3):
        raise InputError(
            f"separation must be above 0, and it and the offset at most 1,000; not {separation} and {offset}."
        )
    used = dimension if sparsity is None else min(dimension, whole_number(sparsity, "sparsity"))
    if used >= classes - 1:
        corners = _cosine_basis(classes - 1, classes).T
    elif used >= 2:
        angles = 2 * math.pi * np.arange(classes) / classes
        corners = np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        corners = np.linspace(-1, 1, classes)[:, None]
    corners *= separation / np.linalg.norm(corners[1] - corners[0])
    means = corners @ _cosine_basis(corners.shape[1], used)
    return offset + np.pad(means, [(0, 0), (0, dimension - used)])


def _cosine_basis(count: int, length: int) -> Array:
    """Orthonormal rows that each sum to zero, and the constant row last if all `length` are wanted."""
    return idct(np.roll(np.eye(count, length), 1, axis=1), norm="ortho")
