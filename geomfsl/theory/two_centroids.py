"""The exact error of the nearest of two centroids, for any covariances.

With centroids m₀, m₁ and a query x of class 0, an error is a·b > 0 for a = m₁ − m₀ and b = 2x − m₀ − m₁.
Both are Gaussian, so a·b is a generalised chi-square variable.
"""

import numpy as np

from geomfsl.theory.contour import Complex, complex_log, invert
from geomfsl.theory.estimate import Array, Estimate
from geomfsl.theory.model import GaussianClasses


def two_centroid_error(model: GaussianClasses, shots: Array) -> Estimate:
    gap, covariances = _independent_blocks(model)
    repeats = model.dimension / gap.size
    logs, errors = np.array(
        [
            _log_chance_of_error(gap, covariances[own], covariances[order] / shots[order, None, None, None], repeats)
            for own, order in enumerate(([0, 1], [1, 0]))
        ]
    ).T
    weighted = logs + np.log(model.priors)
    total = np.logaddexp.reduce(weighted)
    return Estimate.of_log(total, errors @ np.exp(weighted - total), "exact")


def _independent_blocks(model: GaussianClasses) -> tuple[Array, Array]:
    """The gap between the means, (blocks, p, 1), and the covariances, (2, blocks, p, p)."""
    gap, covariances = model.means[1] - model.means[0], model.covariances
    if model.isotropic:  # one block, repeated d times
        gap, covariances = np.array([np.linalg.norm(gap)]), covariances[:, None]
    elif covariances.ndim == 3 and model.shared:
        axes, scales, _ = np.linalg.svd(model.laws[0].root)
        gap, covariances = gap @ axes, np.array([scales**2, scales**2])
    if covariances.ndim == 2:
        return gap[:, None, None], covariances[:, :, None, None]
    return gap[None, :, None], covariances[:, None]


def _log_chance_of_error(gap: Array, query: Array, centroids: Array, repeats: float) -> tuple[float, float]:
    """Write a = δ + L z₁ and b = −δ + P z₁ + R z₂, and diagonalise: a·b = Σ (w z² + β z) − ‖δ‖²."""
    own, other = centroids
    first = np.linalg.cholesky(own + other)
    shared = np.linalg.solve(first, own - other).mT
    second = 2 * np.linalg.cholesky(query + np.linalg.solve(first, own).mT @ np.linalg.solve(first, other))
    form = np.block([[first.mT @ shared, first.mT @ second], [np.zeros_like(own), np.zeros_like(own)]])
    linear = np.concatenate([(shared - first).mT @ gap, second.mT @ gap], axis=1)
    weights, axes = np.linalg.eigh((form + form.mT) / 2)
    weights, squared_slopes, distance = weights.ravel(), (axes.mT @ linear).ravel() ** 2, np.sum(gap**2)

    def log_integrand(t: Complex) -> Complex:
        shrink = 1 - 2 * np.multiply.outer(t, weights)
        spread = t**2 * (squared_slopes / shrink).sum(axis=-1) - repeats * complex_log(shrink).sum(axis=-1)
        return spread / 2 - t * distance - np.log(t)

    log_chance, error = invert(log_integrand, upper=1 / (2 * weights.max()))
    return min(log_chance, 0.0), error + 1e-15 * repeats * len(weights)
