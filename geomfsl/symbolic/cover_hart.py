"""The Cover–Hart bounds and the variance identity, as the poster prints them and as corrected.

The space has three points with unknown weights and posteriors. An inequality is proved by writing its slack
as a sum of terms that cannot be negative. Since `pointwise` holds at every x, other spaces follow by taking
expectations.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sympy import Expr, Matrix, Rational

from geomfsl.symbolic.claims import Claim, Sides, Verdict
from geomfsl.symbolic.sources import Source

POINTS = 3

Posterior = list[Expr]  # the largest comes first


def bayes_risk(posterior: Posterior) -> Expr:
    return 1 - posterior[0]


def nn_risk(posterior: Posterior) -> Expr:
    return 1 - sum(p**2 for p in posterior)


def spread(posterior: Posterior) -> Expr:
    """S: how far the losing classes are from sharing the Bayes risk equally."""
    share = bayes_risk(posterior) / (len(posterior) - 1)
    return sum((p - share) ** 2 for p in posterior[1:])


def corrected_factor(classes: int) -> Expr:
    return Rational(classes, classes - 1)


def printed_factor(classes: int) -> Expr:
    return Rational(classes - 1, classes)


@dataclass(frozen=True)
class Problem:
    """A classification problem on finitely many points."""

    weights: list[Expr]
    posteriors: list[Posterior]

    @classmethod
    def draw(cls, source: Source, classes: int) -> "Problem":
        problem = cls(source.probabilities(POINTS), [source.probabilities(classes) for _ in range(POINTS)])
        source.shown.update(weights=Matrix([problem.weights]), posteriors=Matrix(problem.posteriors))
        return problem

    def mean(self, function: Callable[[Posterior], Expr]) -> Expr:
        return sum(weight * function(p) for weight, p in zip(self.weights, self.posteriors, strict=True))

    def bayes_variance(self) -> Expr:
        bayes_error = self.mean(bayes_risk)
        return self.mean(lambda p: (bayes_risk(p) - bayes_error) ** 2)

    def upper_bound(self, factor: Expr) -> Expr:
        return self.mean(bayes_risk) * (2 - factor * self.mean(bayes_risk))


def pointwise(source: Source, classes: int) -> Sides:
    p = source.probabilities(classes)
    yield nn_risk(p), 2 * bayes_risk(p) - corrected_factor(classes) * bayes_risk(p) ** 2 - spread(p)


def lower_bound(source: Source, classes: int) -> Sides:
    problem = Problem.draw(source, classes)
    slack = problem.mean(lambda posterior: sum(p * (posterior[0] - p) for p in posterior))
    yield problem.mean(nn_risk) - problem.mean(bayes_risk), slack


def upper_bound(source: Source, classes: int) -> Sides:
    problem, factor = Problem.draw(source, classes), corrected_factor(classes)
    slack = factor * problem.bayes_variance() + problem.mean(spread)
    yield problem.upper_bound(factor) - problem.mean(nn_risk), slack


def attained(source: Source, classes: int) -> Sides:
    risk = source.probabilities(classes)[-1]
    problem = Problem([Rational(1)], [[1 - risk] + [risk / (classes - 1)] * (classes - 1)])
    yield problem.mean(nn_risk), problem.upper_bound(corrected_factor(classes))


def printed_bound(source: Source, classes: int) -> Sides:
    problem = Problem.draw(source, classes)
    excess = problem.upper_bound(printed_factor(classes)) - problem.upper_bound(corrected_factor(classes))
    yield excess, Rational(2 * classes - 1, classes * (classes - 1)) * problem.mean(bayes_risk) ** 2


def variance_identity(factor: Callable[[int], Expr], with_spread: bool) -> Callable[[Source, int], Sides]:
    def sides(source: Source, classes: int) -> Sides:
        problem = Problem.draw(source, classes)
        right = problem.upper_bound(factor(classes)) - factor(classes) * problem.bayes_variance()
        yield problem.mean(nn_risk), right - (problem.mean(spread) if with_spread else 0)

    return sides


ANY, TWO, MORE = range(2, 13), range(2, 3), range(3, 13)
LARGEST_SYMBOLIC = 5


def _claim(
    name: str,
    statement: str,
    sides: Callable[[Source, int], Sides],
    classes: range = ANY,
    expected: Verdict = "holds",
    condition: str = f"any posteriors and weights on {POINTS} points",
) -> Claim:
    symbolic = range(classes.start, min(classes.stop, LARGEST_SYMBOLIC + 1))
    return Claim(name, statement, sides, symbolic, classes, "M", condition, expected)


PRINTED = "R∞ = 2R* − (M−1)/M (R*² + Var r*)"
CORRECTED = "R∞ = 2R* − M/(M−1) (R*² + Var r*)"
_printed = variance_identity(printed_factor, with_spread=False)
_corrected = variance_identity(corrected_factor, with_spread=False)

COVER_HART_CLAIMS = (
    _claim(
        "cover-hart-pointwise",
        "1 − Σ p_c² = 2r* − M/(M−1) r*² − S, with S = Σ (p_c − r*/(M−1))² over the losing classes",
        pointwise,
        condition="any posteriors",
    ),
    _claim("cover-hart-lower", "R* ≤ R∞, with slack E Σ p_c (max p − p_c)", lower_bound),
    _claim("cover-hart-corrected", "R∞ ≤ R* (2 − M/(M−1) R*), with slack M/(M−1) Var r* + E S", upper_bound),
    _claim(
        "cover-hart-attained",
        "The corrected bound is attained by a constant posterior with equal losing classes",
        attained,
        condition="any R*",
    ),
    _claim(
        "cover-hart-printed",
        "R∞ ≤ R* (2 − (M−1)/M R*) as printed, but it exceeds the corrected bound by (2M−1)/(M(M−1)) R*²",
        printed_bound,
    ),
    _claim("variance-printed-two", f"As printed, for M = 2: {PRINTED}", _printed, TWO, "false"),
    _claim("variance-printed-more", f"As printed, for M > 2: {PRINTED}", _printed, MORE, "false"),
    _claim("variance-corrected-two", f"Corrected, for M = 2: {CORRECTED}", _corrected, TWO),
    _claim("variance-corrected-more", f"The same equality for M > 2: {CORRECTED}", _corrected, MORE, "false"),
    _claim(
        "variance-bound",
        "For any M: R∞ ≤ 2R* − M/(M−1) (R*² + Var r*), with slack E S",
        variance_identity(corrected_factor, with_spread=True),
    ),
)
