"""The Bayes error: the least error that any classifier can have."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from geomfsl.theory.estimate import Array, Estimate
from geomfsl.theory.model import GaussianClasses
from geomfsl.theory.observations import gaussian_error
from geomfsl.theory.reduction import Labels, Mixture
from geomfsl.theory.transformed import observed

_RARE = 1e-3  # below this, importance sampling is usually the more precise


def bayes_error(model: GaussianClasses, transform: str = "un", *, tolerance: float = 1e-4, seed: int = 0) -> Estimate:
    """R* = E[1 − max_c p_c(x)], after a transform if one is named.

    Two Gaussian classes are exact. Otherwise the work goes on until three standard errors fit
    in `tolerance`, or for a few seconds at most: read `uncertainty`.

    >>> round(bayes_error(GaussianClasses([-1, 1])).value, 9)
    0.158655254
    """
    if model.classes == 2 and transform == "un":  # the exact method gains nothing from fewer coordinates
        return gaussian_error(Mixture(model.laws, model.priors), 1, tolerance, seed)
    mixture = observed(model, transform)
    if not mixture.directions:
        return _bayes_error(mixture, tolerance, seed)
    whole = _bayes_error(replace(mixture, directions=False), tolerance * 0.7, seed)
    loss = _loss_from_length(mixture, tolerance * 0.7, seed + 1)
    return Estimate.of(whole.value + loss.value, math.hypot(whole.uncertainty, loss.uncertainty), loss.method)


def posteriors(mixture: Mixture, points: Array) -> Array:
    return softmax(mixture.log_likelihoods(points) + np.log(mixture.priors), axis=1)


def bayes_risk(mixture: Mixture, points: Array) -> Array:
    """r*(x) = 1 − max_c p_c(x)."""
    return 1 - posteriors(mixture, points).max(axis=1)


def _bayes_error(mixture: Mixture, tolerance: float, seed: int) -> Estimate:
    if len(mixture.laws) == 2:
        return gaussian_error(mixture, 1, tolerance, seed)
    plain = mixture.average(lambda _, points: bayes_risk(mixture, points), tolerance, seed)
    if plain.value > _RARE:
        return plain
    return min(plain, gaussian_error(mixture, 1, 0.02, seed), key=lambda estimate: estimate.uncertainty)


def _loss_from_length(mixture: Mixture, tolerance: float, seed: int) -> Estimate:
    """What deciding from x/‖x‖ adds to R*. Taken point by point, as two separate errors would drown it."""
    whole = replace(mixture, directions=False)

    def regret(_: Labels, points: Array) -> Array:
        chances, choice = posteriors(whole, points), posteriors(mixture, points).argmax(axis=1)
        return chances.max(axis=1) - chances[np.arange(len(points)), choice]

    return mixture.average(regret, tolerance, seed, cost=whole.cost)
