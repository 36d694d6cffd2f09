"""95 % intervals from an estimate and its variance."""

import math
from typing import NamedTuple

import numpy as np

ALPHA = 0.05

Interval = tuple[float, float]


class Spread(NamedTuple):
    """An estimated variance, with the degrees of freedom that say how well it is known."""

    variance: float
    freedom: float

    def quantile(self, alpha: float = ALPHA) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - alpha / 2))

    def p_value(self, estimate: float) -> float:
        """Two-sided, against a true value of zero."""
        from scipy.special import stdtr

        if not self.variance:
            return float(estimate == 0)
        return 2 * float(stdtr(self.freedom, -abs(estimate) / math.sqrt(self.variance)))


def over_episodes(per_episode: np.ndarray) -> Spread:
    """s²/E, since episodes are drawn independently from the data at hand."""
    count = len(per_episode)
    return Spread(float(per_episode.var(ddof=1)) / count, count - 1) if count > 1 else Spread(math.inf, 1)


def student_interval(estimate: float, spread: Spread, least: float, alpha: float = ALPHA) -> Interval:
    """estimate ± t·√variance, cut to [least, 1]."""
    margin = spread.quantile(alpha) * math.sqrt(spread.variance)
    return max(least, estimate - margin), min(1.0, estimate + margin)


def wilson_interval(accuracy: float, spread: Spread, items: int) -> Interval:
    """Wilson's interval for as many independent trials as would give this variance. It leans away from 0 and 1.

    One imagined item of the other outcome is mixed in, so that near 0 and 1 the trials tend to the data's `items`.
    """
    from statsmodels.stats.proportion import proportion_confint

    if math.isinf(spread.variance):
        return 0.0, 1.0
    trials = (accuracy * (1 - accuracy) + 1 / items) / (spread.variance + 1 / items**2)
    # Fewer again if the variance is known less well than that of independent items would be.
    trials *= (Spread(0, items - 1).quantile() / spread.quantile()) ** 2
    low, high = proportion_confint(accuracy * trials, trials, ALPHA, method="wilson")
    return min(float(low), accuracy), max(float(high), accuracy)
