"""The last resort for the finite-shot error: sampling, with each draw put to use many times.

A draw costs d² for full covariances and a distance only d, so each batch scores all its queries against
all its support sets. Every draw is also used mirrored through its class's mean, which cancels odd terms.
"""

import math

import numpy as np

from geomfsl.errors import InputError
from geomfsl.theory.estimate import Array, Estimate, generator, repeat, standard_error, standard_error_goal
from geomfsl.theory.law import Gaussian
from geomfsl.theory.model import GaussianClasses

_DRAWS = 32  # per class and batch, before mirroring: of queries, and of prototypes if a support set has fewer
_CHUNK = 1024
_LARGEST_BATCH = 3e10  # nominal nanoseconds


def sampled_error(model: GaussianClasses, counts: Array, spreads: Array, tolerance: float, seed: int) -> Estimate:
    """The error of the nearest of counts[c] prototypes per class, each drawn from N(μ_c, spreads[c] Σ_c)."""
    goal, rng = standard_error_goal(tolerance), generator(seed)
    means, sets = model.means - model.centre, math.ceil(_DRAWS / counts.max())
    prototypes, queries = sets * counts.sum(), _DRAWS * model.classes
    cost = (prototypes + queries) * (model.laws[0].cost + 15 * model.dimension) + 1e5 * model.classes
    cost += prototypes * queries * (10 + model.dimension / 8)
    if cost > _LARGEST_BATCH:
        raise InputError(
            f"Sampling {int(counts.sum()):,} support points of {model.classes:,} classes in "
            f"{model.dimension:,} dimensions would take too long. Use fewer, or isotropic covariances."
        )

    def nearest(points: Array, law: Gaussian, mean: Array, count: int, spread: float) -> Array:
        """(queries, 2 · sets): the squared distance to each set's nearest prototype, less ‖x‖²."""
        best = np.full((2, len(points), sets), np.inf)
        for start in range(0, count, _CHUNK):
            noise = math.sqrt(spread) * law.random_noise(sets * min(_CHUNK, count - start), rng)
            even = np.sum(noise**2, axis=1) + (mean @ mean - 2 * points @ mean)[:, None]
            odd = 2 * (noise @ mean - points @ noise.T)
            best = np.minimum(best, np.stack([even + odd, even - odd]).reshape(*best.shape, -1).min(axis=-1))
        return np.hstack(list(best))

    def batch() -> float:
        noise = np.stack([law.random_noise(_DRAWS, rng) for law in model.laws])
        points = (means[:, None] + np.hstack([noise, -noise])).reshape(-1, model.dimension)
        least, choices = np.full((len(points), 2 * sets), np.inf), np.zeros((len(points), 2 * sets), dtype=int)
        for label, law in enumerate(model.laws):
            distances = nearest(points, law, means[label], int(counts[label]), spreads[label])
            choices[distances < least] = label
            least = np.minimum(least, distances)
        return model.priors @ np.mean(choices.reshape(model.classes, -1) != np.arange(model.classes)[:, None], axis=1)

    def uncertainty(errors: Array) -> float:
        return math.hypot(standard_error(errors), 1 / (queries * len(errors)))

    errors = repeat(batch, cost, lambda errors: uncertainty(errors) <= goal)
    return Estimate.of(errors.mean(), uncertainty(errors), "sampling")
