"""The non-central chi-square law, of the squared distance from a point to an isotropic Gaussian sample.

SciPy's series slow down and then fail as the parameters grow, which is where the saddle-point
approximation of Barndorff-Nielsen becomes exact; each is used where it is good.
"""

import numpy as np
from scipy import special, stats

from geomfsl.theory.estimate import Array

_LARGE = 200  # freedom + non-centrality from which the saddle point is within about 1e-4, relatively


def log_survival(distance: Array, freedom: int, centrality: Array) -> Array:
    """log P(χ² > distance), with its relative precision kept as it nears zero. The arrays have one shape."""
    result, large = np.empty(distance.shape), freedom + centrality >= _LARGE
    with np.errstate(divide="ignore"):
        result[~large] = np.log1p(-stats.ncx2.cdf(distance[~large], freedom, centrality[~large]))
    distance, centrality = np.maximum(distance[large], 1e-200), centrality[large]
    stretch = 2 * distance / (freedom + np.sqrt(freedom**2 + 4 * centrality * distance))
    result[large] = special.log_ndtr(-_normal_score(stretch, freedom, centrality)[0])
    return result


def quantile(chance: Array, freedom: int, centrality: Array) -> Array:
    """The squared distance below which a sample falls with the given chance."""
    result, large = np.empty(chance.shape), freedom + centrality >= _LARGE
    result[~large] = stats.ncx2.ppf(chance[~large], freedom, centrality[~large])
    goal, centrality = special.ndtri(chance[large]), centrality[large]
    stretch = np.ones(len(goal))
    for _ in range(30):  # Newton's method in log v
        score, slope = _normal_score(stretch, freedom, centrality)
        stretch *= np.exp(np.clip((goal - score) / (slope * stretch), -1, 1))
        if np.all(np.abs(goal - score) < 1e-4):
            break
    result[large] = stretch * (freedom + centrality * stretch)
    return result


def _normal_score(stretch: Array, freedom: int, centrality: Array) -> tuple[Array, Array]:
    """z with P(χ² < v d + v² λ) ≈ Φ(z), and nearly dz/dv. The stretch v is 1/(1 − 2t) at the saddle t."""
    excess = stretch - 1
    excess[excess == 0] = 1e-16
    # (log v − e + e²/2)/e³ for e = v − 1, by its series where the difference cancels
    direct = (np.log(stretch) - excess + excess**2 / 2) / (excess**2 * excess)
    cubic = np.where(np.abs(excess) < 1e-3, 1 / 3 - excess / 4 + excess**2 / 5, direct)
    curvature = freedom * (0.5 - excess * cubic) + centrality
    signed_root = excess * np.sqrt(curvature)
    correction = np.log1p(excess * (freedom * cubic + centrality) / curvature) / (2 * signed_root)
    return signed_root + correction, (freedom / (2 * stretch) + centrality) / np.sqrt(curvature)
