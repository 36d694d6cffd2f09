import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from geomfsl import theory
from geomfsl.theory import GaussianClasses


@pytest.mark.parametrize("kind", ["isotropic", "diagonal", "shared", "full"])
@pytest.mark.parametrize("dimension", [1, 6, 40])
def test_two_class_bayes_error_matches_gx2(new_case, kind, dimension):
    gx2 = pytest.importorskip("gx2")
    case = new_case(kind, 2, dimension)
    laws = (case.means[0], case.covariances[0], case.means[1], case.covariances[1])
    expected = gx2.norm_err(*laws, gx2.norm_class_opt_bd(*laws, *case.priors), *case.priors, AbsTol=1e-12, RelTol=1e-12)
    result = theory.bayes_error(case.model)
    assert result.value == pytest.approx(expected, abs=1e-8)
    assert result.uncertainty < 1e-8


def test_three_informative_coordinates_match_a_fourier_quadrature(new_case):
    """The integrand of gx2's own inversion decays too slowly here, and it warns that it has not converged."""
    gx2, case = pytest.importorskip("gx2"), new_case("sparse", 2, 40)
    boundary = gx2.norm_class_opt_bd(
        case.means[0], case.covariances[0], case.means[1], case.covariances[1], *case.priors
    )

    def below_zero(label):
        *form, shift = gx2.norm_quad_to_gx2_params(case.means[label], case.covariances[label], boundary)

        def wave(t):
            return gx2.char(t, *form, 0).item() / t

        near = integrate.quad(lambda t: (wave(t) * np.exp(1j * shift * t)).imag, 0, 30, epsabs=1e-11)[0]
        far = integrate.quad(lambda t: wave(t).imag, 30, np.inf, weight="cos", wvar=shift, epsabs=1e-11)[0]
        far += integrate.quad(lambda t: wave(t).real, 30, np.inf, weight="sin", wvar=shift, epsabs=1e-11)[0]
        return 0.5 - (near + far) / np.pi

    expected = case.priors @ [below_zero(0), 1 - below_zero(1)]
    assert theory.bayes_error(case.model).value == pytest.approx(expected, abs=1e-9)


@given(st.floats(0, 6), st.floats(-3, 3), st.floats(0.02, 0.98))
def test_one_dimension_matches_quadrature(gap, log_variance, prior):
    model = GaussianClasses([0, gap], [1, np.exp(log_variance)], [prior, 1 - prior])
    x = np.linspace(-40, 46, 200_001)
    a, b = np.log([[prior], [1 - prior]]) + stats.norm.logpdf(x, [[0], [gap]], [[1], [np.exp(log_variance / 2)]])
    assert theory.bayes_error(model).value == pytest.approx(np.trapezoid(np.exp(np.minimum(a, b)), x), abs=1e-7)
    limit = np.trapezoid(2 * np.exp(a + b - np.logaddexp(a, b)), x)
    assert theory.asymptotic_nn_error(model).value == pytest.approx(limit, abs=1e-10)


@pytest.mark.parametrize("classes", [2, 4])
def test_limits_match_sampling(new_case, kind, classes):
    case = new_case(kind, classes, 7)
    labels, points = case.queries(60_000)
    likelihoods = case.log_likelihoods(points)
    posteriors = special.softmax(likelihoods + np.log(case.priors), axis=1)
    risk, own = 1 - posteriors.max(axis=1), (np.arange(len(labels)), labels)
    quick = {"model": case.model, "tolerance": 1e-3}
    case.agrees(theory.bayes_error(**quick), posteriors.argmax(axis=1) != labels)
    case.agrees(theory.asymptotic_nn_error(**quick), 1 - posteriors[own])
    equal = theory.asymptotic_nn_error(**quick, support_shares=np.full(classes, 1 / classes))
    case.agrees(equal, 1 - special.softmax(likelihoods, axis=1)[own])
    case.agrees(theory.bayes_risk_variance(**quick), (risk - risk.mean()) ** 2)
    case.agrees(theory.variance_bound(**quick), 2 * risk - classes / (classes - 1) * risk**2)


@pytest.mark.parametrize(("length", "tolerance"), [(2.2, {"abs": 1e-4}), (14, {"rel": 0.02, "abs": 0})])
def test_orthogonal_means_in_4096_dimensions_match_a_single_integral(length, tolerance):
    def wrong(z):
        return stats.norm.pdf(z) * -np.expm1(3 * special.log_ndtr(z + length))

    expected = integrate.quad(wrong, -length / 2 - 8, 8, epsabs=0, points=[-length / 2])[0]
    assert theory.bayes_error(GaussianClasses(length * np.eye(4, 4096))).value == pytest.approx(expected, **tolerance)


def test_the_variance_identity_is_an_equality_for_two_classes_and_a_bound_for_more(new_case):
    for classes in (2, 5):
        model = new_case("full", classes, 3).model
        bayes, limit, bound, variance = (
            function(model, tolerance=5e-4).value
            for function in (
                theory.bayes_error,
                theory.asymptotic_nn_error,
                theory.variance_bound,
                theory.bayes_risk_variance,
            )
        )
        lower, upper = theory.cover_hart_bounds(bayes, classes)
        assert lower < limit < upper
        assert bound == pytest.approx(upper - classes / (classes - 1) * variance, abs=1e-3)
        assert abs(bound - limit) < 5e-4 if classes == 2 else bound > limit + 0.01


@given(st.integers(2, 1000), st.floats(0, 1))
def test_the_inverse_bounds_undo_the_ceiling(classes, share):
    bayes = share * (1 - 1 / classes)
    ceiling = theory.cover_hart_bounds(bayes, classes)[1]
    assert theory.bayes_error_bounds(ceiling, classes) == pytest.approx((bayes, ceiling), abs=1e-7)


def test_equal_shots_with_unequal_priors_leave_the_band():
    model = GaussianClasses([-1, 1], priors=[0.95, 0.05])
    limit = theory.asymptotic_nn_error(model, support_shares=[0.5, 0.5]).value
    assert limit == pytest.approx(0.224799755, abs=1e-9)
    assert theory.nn_error(model, 10**6).value == pytest.approx(limit, abs=1e-3)
    assert limit > 2 * theory.cover_hart_bounds(theory.bayes_error(model).value, 2)[1]


def test_nothing_underflows_in_4096_dimensions():
    """Equal means and variances 1 and 9: the rule is a threshold on the squared length."""
    result = theory.bayes_error(GaussianClasses(np.zeros((2, 4096)), [1, 9]))
    threshold, steps = 4096 * np.log(9) * 9 / 8, np.linspace(0, 100, 100_001)
    tails = [stats.chi2.logpdf(threshold + steps, 4096), stats.chi2.logpdf(threshold / 9 - steps, 4096)]
    expected = special.logsumexp([special.logsumexp(tail, b=np.where(steps, 1e-3, 5e-4)) for tail in tails], b=0.5)
    assert expected < -1000
    assert result.log_value == pytest.approx(expected, abs=1e-5)
    assert result.relative_uncertainty < 1e-8


def test_ill_conditioned_covariances_give_the_error_of_their_diagonal_form():
    variances = np.array([[1, 1, 1, 1], [1e-9, 0.5, 2, 1e3]])
    turn, means = stats.ortho_group.rvs(4, random_state=5), np.array([[0, 0, 0, 0], [1, 0.5, 0, 2]])
    turned = GaussianClasses(means @ turn.T, [turn * each @ turn.T for each in variances])
    assert theory.bayes_error(turned).value == pytest.approx(
        theory.bayes_error(GaussianClasses(means, variances)).value, rel=1e-3
    )
