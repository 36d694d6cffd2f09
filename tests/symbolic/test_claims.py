"""The prover must be able to say no. tests/simulations/test_identities.py runs every real claim in full."""

from dataclasses import replace

import pytest
from sympy import Matrix, Rational, cancel, symbols

from geomfsl.errors import InputError
from geomfsl.symbolic import CLAIMS, Claim, check
from geomfsl.symbolic.algebra import det, equal, inverse_form, limits
from geomfsl.symbolic.cover_hart import Problem, bayes_risk, nn_risk
from geomfsl.symbolic.sources import Rationals

x, y, z = symbols("x y z")
TRUE = [claim for claim in CLAIMS if claim.expected == "holds"]
UNTRUE = [claim for claim in CLAIMS if claim.expected != "holds"]


@pytest.mark.parametrize("claim", TRUE, ids=lambda claim: claim.name)
def test_each_true_claim_fails_when_one_side_is_off_by_a_hair(claim):
    def bent(source, size):
        return [(left * (1 + Rational(1, 10**30)), right) for left, right in claim.sides(source, size)]

    assert check(replace(claim, sides=bent)).verdict == "false"
    if claim.symbolic:
        assert check(replace(claim, sides=bent, rational=range(0))).verdict == "false"


@pytest.mark.parametrize("claim", UNTRUE, ids=lambda claim: claim.name)
def test_symbols_alone_reject_each_misprint_whatever_is_expected(claim):
    finding = check(replace(claim, rational=range(0), expected="holds"))
    assert finding.verdict == claim.expected
    assert finding.scope.startswith("over symbols")


def test_a_claim_that_fails_only_at_the_largest_size_is_caught():
    def sides(source, n):
        value = source.number()
        yield value, value + n // 12

    finding = check(Claim("late", "", sides))
    assert (finding.verdict, finding.scope) == ("false", "in exact rationals at n = 12")


def test_a_claim_that_compares_nothing_does_not_hold():
    with pytest.raises(InputError, match="compares nothing"):
        check(Claim("empty", "", lambda source, n: []))
    with pytest.raises(InputError, match="no sizes"):
        check(replace(TRUE[0], symbolic=range(0), rational=range(0)))


@pytest.mark.parametrize("hidden_zero", [0 * x, (x + 1) ** 2 - x**2 - 2 * x - 1])
def test_division_by_zero_is_undefined_not_true(hidden_zero):
    claim = Claim("pole", "", lambda source, n: [(1 / hidden_zero, 1 / hidden_zero)])
    assert check(claim).verdict == "undefined"


@pytest.mark.parametrize("values", [{}, {x: Rational(2, 3), y: -5, z: 7}])
def test_ring_algebra_agrees_with_plain_sympy(values):
    matrix = Matrix([[0, x, y / 2], [x, z, 1], [y, 3, x * z]]).subs(values)
    vector = Matrix([1, y, x + z]).subs(values)
    assert cancel(det(matrix) - matrix.det()) == 0
    assert cancel(inverse_form(matrix, vector) - (vector.T * matrix.inv() * vector)[0]) == 0
    assert not equal(det(matrix), -matrix.det())


def test_singular_matrices_and_infinite_limits_raise():
    with pytest.raises(ZeroDivisionError):
        inverse_form(Matrix([[x, y], [2 * x, 2 * y]]), Matrix([1, 1]))
    with pytest.raises(ZeroDivisionError):
        limits((1 + x) / x, x)


def test_rational_posteriors_are_real_ones_and_obey_the_bounds():
    for classes in range(2, 8):
        problem = Problem.draw(Rationals(seed=classes, denominator=97), classes)
        assert all(sum(p) == 1 and p[0] == max(p) and min(p) > 0 for p in problem.posteriors)
        bayes = problem.mean(bayes_risk)
        assert bayes <= problem.mean(nn_risk) <= bayes * (2 - Rational(classes, classes - 1) * bayes)
