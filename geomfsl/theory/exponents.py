"""How fast the error falls as independent observations of one test object accumulate."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from geomfsl.theory.estimate import Estimate, generator
from geomfsl.theory.law import Gaussian
from geomfsl.theory.model import GaussianClasses
from geomfsl.theory.pair import Pair, tilt
from geomfsl.theory.reduction import Mixture
from geomfsl.theory.tilted import TiltedDirections
from geomfsl.theory.transformed import observed


@dataclass(frozen=True)
class Chernoff:
    """The error falls as exp(−n · exponent), ruled by `pair`. `s` is the tilt's weight on the second."""

    exponent: float
    uncertainty: float
    s: float
    pair: tuple[int, int]
    method: str


def chernoff(model: GaussianClasses, transform: str = "un", *, tolerance: float = 1e-4, seed: int = 0) -> Chernoff:
    """C = −min_s log ∫ P₀^(1−s) P₁^s, for the pair of classes where it is least. Priors do not matter.

    >>> result = chernoff(GaussianClasses([0, 1], covariances=[1, 4]))
    >>> round(result.exponent, 9), round(result.s, 6)
    (0.172116723, 0.629423)
    """
    mixture = observed(model, transform)
    results = [
        _between_directions(mixture, pair, tolerance, seed) if mixture.directions else _between(mixture, pair)
        for pair in itertools.combinations(range(model.classes), 2)
    ]
    return min(results, key=lambda result: result.exponent)


def tilted_law(model: GaussianClasses) -> Gaussian:
    """Q* ∝ P₀^(1−s*) P₁^s* for the closest pair: the Gaussian with D(Q*‖P₀) = D(Q*‖P₁) = C.

    >>> tilted_law(GaussianClasses([0, 4])).mean
    array([2.])
    """
    best = chernoff(model)
    return tilt(model.laws[best.pair[0]], model.laws[best.pair[1]], best.s)


def bhattacharyya(model: GaussianClasses) -> Estimate:
    """B = −log ∫ √(P₀P₁), for the pair where it is least. B <= C <= 2B."""
    pairs = [Pair(*laws) for laws in itertools.combinations(observed(model).laws, 2)]
    closest = min(pairs, key=lambda pair: pair.exponent(0.5))
    return Estimate.of(closest.exponent(0.5), _rounding(closest, 0.5), "exact")


def nearest_mean_exponent(model: GaussianClasses) -> Estimate:
    """The exponent of the rule that gives the observations' average to the nearest known mean.

    It is the least ‖δ‖⁴ / (8 δᵀΣδ) over each class and each δ from its mean to another.
    It equals C for one shared isotropic covariance, and is never above C.

    >>> nearest_mean_exponent(GaussianClasses([0, 1], covariances=[1, 4])).value
    0.03125
    """
    least = math.inf
    for label, law in enumerate(model.laws):
        gaps = np.delete(model.means, label, axis=0) - law.mean
        spreads = np.sum((gaps @ law.covariance if law.full else gaps * law.covariance) * gaps, axis=1)
        least = min(least, np.min(np.sum(gaps**2, axis=1) ** 2 / (8 * spreads)) if spreads.all() else 0.0)
    return Estimate.of(least, 1e-13 * least, "exact")


def _rounding(pair: Pair, s: float) -> float:
    return pair.rounding + 1e-13 * pair.exponent(s)


def _between(mixture: Mixture, labels: tuple[int, int]) -> Chernoff:
    pair = Pair(mixture.laws[labels[0]], mixture.laws[labels[1]])
    s = pair.best_tilt()
    return Chernoff(pair.exponent(s), _rounding(pair, s), s, labels, "exact")


def _between_directions(mixture: Mixture, labels: tuple[int, int], tolerance: float, seed: int) -> Chernoff:
    tilted = TiltedDirections(mixture, labels, tolerance, generator(seed))
    exponent = max(0.0, -tilted.log_overlap)
    if tilted.trusted:
        return Chernoff(exponent, tilted.overlap_error + 1e-9, tilted.s, labels, "quasi-Monte Carlo")
    ceiling = _between(mixture, labels).exponent  # a few points carry all the weight: only 0 <= C <= this is sure
    exponent = min(exponent, ceiling)
    return Chernoff(exponent, max(exponent, ceiling - exponent), tilted.s, labels, "bounds")
