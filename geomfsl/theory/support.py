"""The 1NN error of one given support set: P_e(c) = 1 − ∫ N(μ_c, Σ_c) over the 1NN region of class c."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from geomfsl.errors import InputError
from geomfsl.theory.estimate import Array, Estimate, integrate
from geomfsl.theory.law import Gaussian
from geomfsl.theory.model import GaussianClasses, finite_array


@dataclass(frozen=True)
class SupportError:
    per_class: tuple[Estimate, ...]
    overall: Estimate  # weighted by the priors


def support_error(
    model: GaussianClasses,
    support: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    tolerance: float = 1e-3,
    seed: int = 0,
) -> SupportError:
    """The 1NN error for support points (n, d) with class numbers (n,). Without labels, row c is class c.

    >>> result = support_error(GaussianClasses([-1, 1]), support=[[-1], [3]])
    >>> [round(error.value, 4) for error in (*result.per_class, result.overall)]
    [0.0228, 0.5, 0.2614]
    """
    points = finite_array(support, "support")
    if points.ndim != 2 or points.shape[1] != model.dimension or len(points) < 2:
        raise InputError(f"support has shape {points.shape}; give two rows or more of {model.dimension} numbers.")
    owners = np.arange(model.classes) if labels is None else np.asarray(labels)
    if owners.shape != (len(points),) or not np.isin(owners, range(model.classes)).all():
        raise InputError(
            f"Give labels: one class number from 0 to {model.classes - 1} for each of {len(points)} support rows."
        )
    errors = tuple(
        _class_error(law, points, owners == label, tolerance, seed + label) for label, law in enumerate(model.laws)
    )
    value = float(model.priors @ [error.value for error in errors])
    uncertainty = math.hypot(*(model.priors * [error.uncertainty for error in errors]))
    method = max(errors, key=lambda error: error.uncertainty).method
    return SupportError(errors, Estimate.of(value, uncertainty, method))


def _class_error(law: Gaussian, points: Array, own: NDArray[np.bool_], tolerance: float, seed: int) -> Estimate:
    """The nearest point has the highest score (x − μ)·s − ‖s‖²/2, for s = point − μ, which is Gaussian."""
    if own.all() or not own.any():
        return Estimate.of(float(not own.any()), 0.0, "exact")
    points, first = np.unique(points, axis=0, return_index=True)  # of equal points, the first wins
    own, offsets = own[first], points - law.mean
    heights = -np.sum(offsets**2, axis=1) / 2
    edges = points - points.mean(axis=0)  # a term common to all scores decides nothing
    slopes = edges @ law.root if law.full else edges * law.root
    if len(points) == 2 and own.sum() == 1:
        margin = (heights[own] - heights[~own])[0] / np.linalg.norm(slopes[0] - slopes[1])
        return Estimate.of_log(special.log_ndtr(-margin), 1e-13 * (1 + margin**2), "exact")
    left, scales, _ = np.linalg.svd(slopes, full_matrices=False)
    loadings = (left * scales)[:, scales >= 1e-12 * scales[0]].T

    def wrong(uniforms: Array) -> Array:
        return 1.0 - own[np.argmax(heights + special.ndtri(uniforms) @ loadings, axis=1)]

    return integrate(wrong, len(loadings), 40 * len(loadings) + 25 * len(points), tolerance, seed)
