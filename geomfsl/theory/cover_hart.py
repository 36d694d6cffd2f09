"""The 1NN error with unlimited samples, and the bounds of Cover and Hart."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from geomfsl.errors import InputError
from geomfsl.theory.bayes import bayes_error, bayes_risk
from geomfsl.theory.estimate import Array, Estimate, whole_number
from geomfsl.theory.model import GaussianClasses, checked_shares
from geomfsl.theory.pair import Pair
from geomfsl.theory.reduction import Labels
from geomfsl.theory.transformed import observed


def asymptotic_nn_error(
    model: GaussianClasses,
    transform: str = "un",
    *,
    support_shares: ArrayLike | None = None,
    tolerance: float = 1e-4,
    seed: int = 0,
) -> Estimate:
    """R∞ = E[1 − Σ_c p_c(x)²], the 1NN error with unlimited support drawn in proportion to the priors.

    `support_shares` sets other proportions. `nn_error` has equal shots, so its limit has equal shares;
    with unequal priors the Cover–Hart bounds do not hold for that limit.

    >>> round(asymptotic_nn_error(GaussianClasses([-1, 1])).value, 9)
    0.224799755
    """
    shares = model.priors
    if support_shares is not None:
        shares = checked_shares(support_shares, model.classes, "support_shares")
    mixture = observed(model, transform)
    if model.classes == 2 and not mixture.directions:
        log_value, error = Pair(*mixture.laws).log_disagreement(shares)
        return Estimate.of_log(log_value + math.log(np.sum(model.priors / shares)), error, "exact")

    def disagreement(_: Labels, points: Array) -> Array:
        likelihoods = mixture.log_likelihoods(points)
        query, neighbour = (softmax(likelihoods + np.log(odds), axis=1) for odds in (model.priors, shares))
        return np.sum(query * (1 - neighbour), axis=1)

    return mixture.average(disagreement, tolerance, seed)


def cover_hart_bounds(bayes_error: float, classes: int) -> tuple[float, float]:
    """Bounds on the 1NN error with unlimited samples: R* <= R <= R* (2 - M/(M-1) R*).

    They do not hold at few shots; `nn_error` gives that case.

    >>> cover_hart_bounds(0.25, classes=2)
    (0.25, 0.375)
    """
    error, chance = _checked_error(bayes_error, classes, "bayes_error")
    return error, error * (2 - error / chance)


def bayes_error_bounds(asymptotic_nn_error: float, classes: int) -> tuple[float, float]:
    """Cover–Hart inverted: bounds on R* from the 1NN error with unlimited samples.

    An error measured at few shots gives only the upper bound; the lower one would be false.

    >>> bayes_error_bounds(0.375, classes=2)
    (0.25, 0.375)
    """
    error, chance = _checked_error(asymptotic_nn_error, classes, "asymptotic_nn_error")
    return error / (1 + math.sqrt(1 - error / chance)), error


def bayes_risk_variance(model: GaussianClasses, *, tolerance: float = 1e-4, seed: int = 0) -> Estimate:
    """Var r*(x), where r*(x) = 1 − max_c p_c(x). It is why R∞ lies below the Cover–Hart ceiling."""
    mixture, mean = observed(model), bayes_error(model, tolerance=tolerance, seed=seed).value
    return mixture.average(lambda _, points: (bayes_risk(mixture, points) - mean) ** 2, tolerance, seed)


def variance_bound(model: GaussianClasses, *, tolerance: float = 1e-4, seed: int = 0) -> Estimate:
    """2R* − M/(M−1) (R*² + Var r*): equal to R∞ for two classes, and an upper bound on it for more.

    >>> round(variance_bound(GaussianClasses([-1, 1])).value, 3)
    0.225
    """
    mixture, chance = observed(model), 1 - 1 / model.classes

    def ceiling(_: Labels, points: Array) -> Array:
        risk = bayes_risk(mixture, points)
        return risk * (2 - risk / chance)

    return mixture.average(ceiling, tolerance, seed)


def _checked_error(error: float, classes: int, name: str) -> tuple[float, float]:
    """The error, and that of guessing."""
    chance = 1 - 1 / whole_number(classes, "classes", least=2)
    if not 0 <= float(error) <= chance + 1e-9:
        raise InputError(
            f"{name} must be a fraction from 0 to {chance:.4g}, the error of guessing among "
            f"{classes} classes, not {float(error):g}."
        )
    return min(float(error), chance), chance
