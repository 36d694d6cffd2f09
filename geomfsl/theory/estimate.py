"""A number with its uncertainty, and the two ways of averaging that give one."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from geomfsl.errors import InputError

Array = NDArray[np.float64]

# Work is counted in nominal nanoseconds and never timed, so a result does not depend on the machine's load.
BUDGET = 5e9
REPLICATES = 16
_SOBOL_WIDTH = 512  # wider sequences take long to set up and beat random points by little
_CHUNK = 2**21  # numbers held at once


@dataclass(frozen=True)
class Estimate:
    """A computed value, how far to trust it, and the method that gave it.

    `uncertainty` is a standard error for the methods that sample, and an error estimate for the others.
    `log_value` and `relative_uncertainty` still hold where `value` is too small for a float.
    """

    value: float
    uncertainty: float
    method: str
    log_value: float = field(repr=False)
    relative_uncertainty: float = field(repr=False)

    @classmethod
    def of(cls, value: float, uncertainty: float, method: str) -> "Estimate":
        value, uncertainty = float(value), float(uncertainty)
        if value <= 0:
            return cls(0.0, uncertainty, method, -math.inf, math.inf if uncertainty else 0.0)
        return cls(value, uncertainty, method, math.log(value), uncertainty / value)

    @classmethod
    def of_log(cls, log_value: float, relative_uncertainty: float, method: str) -> "Estimate":
        value, relative = math.exp(log_value), float(relative_uncertainty)
        return cls(value, value * relative, method, float(log_value), relative)

    def __float__(self) -> float:
        return self.value


def whole_number(value: object, name: str, least: int = 1, most: int = 10**12) -> int:
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most and float(value).is_integer()):
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(float(value))


def generator(seed: int) -> np.random.Generator:
    whole_number(seed, "seed", least=0, most=2**64)
    return np.random.default_rng(int(seed))


def standard_error_goal(tolerance: float) -> float:
    """A tolerance counts as met when it spans three standard errors."""
    if not 0 < tolerance < 1:
        raise InputError(f"tolerance must lie between 0 and 1, not {tolerance!r}.")
    return tolerance / 3


def standard_error(replicates: Array) -> float:
    return float(np.std(replicates, ddof=1) / math.sqrt(len(replicates)))


def uniform_stream(width: int, rng: np.random.Generator) -> Callable[[int], Array]:
    """A function that returns the next points of a random, evenly spread sequence in the open unit cube."""
    if width > _SOBOL_WIDTH:
        return lambda count: (rng.integers(2**52, size=(count, width)) + 0.5) / 2**52
    sobol = qmc.Sobol(width, bits=30, rng=rng)
    return lambda count: sobol.random(count) + 2.0**-31


def integrate(
    integrand: Callable[[Array], Array],
    width: int,
    cost: float,
    tolerance: float,
    seed: int,
    unseen: float = 1.0,
) -> Estimate:
    """The mean of a function over the unit cube, by randomised quasi-Monte Carlo.

    The points double until the tolerance is met or the budget is spent, at `cost` a point.
    N points can all miss a region of volume 1/N, so the uncertainty includes `unseen`/N,
    where `unseen` is how large the function could be there.
    """
    goal, rng = standard_error_goal(tolerance), generator(seed)
    streams = [uniform_stream(width, rng) for _ in range(REPLICATES)]
    chunk = power_of_two(_CHUNK / REPLICATES / max(width, cost / 100))
    limit = max(16, power_of_two(BUDGET / cost / REPLICATES))
    sums, drawn, wanted = np.zeros(REPLICATES), 0, min(256, limit)
    while True:
        while drawn < wanted:
            count = min(chunk, wanted - drawn)
            points = np.concatenate([stream(count) for stream in streams])
            sums += integrand(points).reshape(REPLICATES, count).sum(axis=1)
            drawn += count
        uncertainty = math.hypot(standard_error(sums / drawn), unseen / (drawn * REPLICATES))
        if uncertainty <= goal or drawn >= limit:
            method = "quasi-Monte Carlo" if width <= _SOBOL_WIDTH else "Monte Carlo"
            return Estimate.of(sums.mean() / drawn, uncertainty, method)
        wanted *= 2


def repeat(batch: Callable[[], object], cost: float, enough: Callable[[Array], bool]) -> Array:
    """Independent results of `batch`, until they are `enough` or the budget is spent, at `cost` a batch."""
    limit = max(REPLICATES, BUDGET / cost)
    # Too few batches would let a spread that is small by chance end the work early.
    results = [batch() for _ in range(int(min(limit, 3 * REPLICATES)))]
    while len(results) < limit and not enough(np.array(results)):
        results += [batch() for _ in range(len(results) // 4)]
    return np.array(results)


def power_of_two(at_most: float) -> int:
    return 2 ** max(0, math.floor(math.log2(at_most)))
