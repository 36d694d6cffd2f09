import numpy as np
import pytest
from scipy import stats

from geomfsl import theory
from geomfsl.theory import GaussianClasses, distances, estimate


def mistakes(case, shots, episodes=20_000):
    """Of 1NN and of the centroid, with a new support set for every query."""
    labels, queries = case.queries(episodes)
    supports = [case.draw(label, episodes, count) for label, count in enumerate(shots)]
    nearest = [np.linalg.norm(support - queries[:, None], axis=2).min(axis=1) for support in supports]
    central = [np.linalg.norm(support.mean(axis=1) - queries, axis=1) for support in supports]
    return np.argmin(nearest, axis=0) != labels, np.argmin(central, axis=0) != labels


@pytest.mark.parametrize("shots", [[1, 1], [5, 2], [1, 4, 2]])
def test_errors_match_sampling_and_name_their_method(new_case, kind, shots):
    case = new_case(kind, len(shots), 6)
    nearest, central = (rule(case.model, shots, tolerance=4e-3) for rule in (theory.nn_error, theory.centroid_error))
    for result, outcomes in zip((nearest, central), mistakes(case, shots), strict=True):
        case.agrees(result, outcomes)
    general = "quasi-Monte Carlo" if kind == "isotropic" else "sampling"
    assert central.method == ("exact" if len(shots) == 2 else general)
    assert nearest.method == ("exact" if shots == [1, 1] else general)


def test_the_saddle_point_range_matches_sampling(new_case):
    case, shots = new_case("isotropic", 3, 210), [2, 1, 2]
    for rule, outcomes in zip((theory.nn_error, theory.centroid_error), mistakes(case, shots, 16_000), strict=True):
        case.agrees(rule(case.model, shots), outcomes)


@pytest.mark.parametrize(
    ("dimension", "distance", "shots", "expected"),
    [(16, 2, 1, 0.395249187), (64, 2, 1, 0.443941913), (64, 2, 5, 0.363888969), (1600, 6, 5, 0.255095373)],
)
def test_reference_values(dimension, distance, shots, expected):
    result = theory.centroid_error(GaussianClasses(np.outer([0, distance], np.eye(1, dimension))), shots)
    assert result.value == pytest.approx(expected, abs=1e-9)
    assert result.uncertainty < 1e-8


@pytest.mark.parametrize(("dimension", "shots"), [(3, 7), (4096, 300), (4096, 10**6)])
def test_quasi_monte_carlo_matches_the_exact_pair_when_a_third_class_is_far_off(dimension, shots):
    means, variances = np.eye(3, dimension) * [[1], [2], [1e3]], [1, 1.2, 1]
    pair = theory.centroid_error(GaussianClasses(means[:2], variances[:2]), shots)
    three = theory.centroid_error(GaussianClasses(means, variances), shots)
    assert three.uncertainty < 1e-3 / 3
    assert abs(three.value - 2 / 3 * pair.value) < 4 * three.uncertainty


def test_a_million_shots_reach_the_asymptote_only_in_low_dimension():
    low, high = (GaussianClasses(2 * np.eye(3, dimension)) for dimension in (3, 4096))
    limit = theory.asymptotic_nn_error(high, tolerance=1e-3).value
    assert theory.nn_error(low, 10**6).value == pytest.approx(limit, abs=2e-3)
    assert theory.nn_error(high, 10**6).value > limit + 0.2


def test_sampling_in_chunks_matches_the_isotropic_method():
    means = np.array([[0, 0], [1.5, 0.5]])
    sampled = theory.nn_error(GaussianClasses(means, [[1, 1 + 1e-9]] * 2), [1500, 200], tolerance=0.015)
    assert sampled.method == "sampling"
    assert abs(sampled.value - theory.nn_error(GaussianClasses(means), [1500, 200]).value) < 4 * sampled.uncertainty


@pytest.mark.parametrize(("freedom", "centrality"), [(1, 199.0), (150, 60.0), (4096, 0.0), (4096, 3e4)])
def test_the_saddle_point_law_matches_scipy(freedom, centrality):
    chances = np.array([1e-9, 1e-6, 0.01, 0.5, 0.99])
    exact, centralities = stats.ncx2.ppf(chances, freedom, centrality), np.full(5, centrality)
    assert -np.expm1(distances.log_survival(exact, freedom, centralities)) == pytest.approx(chances, rel=5e-4, abs=0)
    assert distances.quantile(chances, freedom, centralities) == pytest.approx(exact, rel=1e-4)


def test_the_uncertainty_is_the_real_spread_and_a_seed_repeats(new_case):
    model = new_case("isotropic", 3, 300).model
    results = [theory.nn_error(model, 3, tolerance=0.01, seed=seed) for seed in range(16)]
    assert 0.5 < np.std([r.value for r in results], ddof=1) / np.mean([r.uncertainty for r in results]) < 1.6
    assert theory.nn_error(model, 3, tolerance=0.01, seed=0) == results[0]


def test_a_tolerance_out_of_reach_shows_in_the_uncertainty(new_case, monkeypatch):
    monkeypatch.setattr(estimate, "BUDGET", 2e7)
    for kind in ("isotropic", "full"):
        assert theory.nn_error(new_case(kind, 3, 4).model, 2, tolerance=1e-9).uncertainty > 1e-5


@pytest.mark.parametrize("labels", [[0, 1], [2, 0, 1, 1, 0, 2, 2]])
def test_a_given_support_set_matches_sampling(new_case, kind, labels):
    case = new_case(kind, max(labels) + 1, 5)
    support = np.array([case.draw(label) for label in labels])
    result = theory.support_error(case.model, support, labels, tolerance=3e-3)
    for label, error in enumerate(result.per_class):
        nearest = np.linalg.norm(case.draw(label, 30_000, 1) - support, axis=2).argmin(axis=1)
        case.agrees(error, np.take(labels, nearest) != label)
    assert result.overall.value == pytest.approx(case.priors @ [error.value for error in result.per_class])


def test_a_class_without_support_is_always_wrong_and_of_equal_points_the_first_wins():
    model = GaussianClasses([0, 1, 2])
    for support, expected in (([[0], [1]], [stats.norm.cdf(-0.5)] * 2 + [1]), ([[0], [0]], [0, 1, 1])):
        assert [error.value for error in theory.support_error(model, support, [0, 1]).per_class] == pytest.approx(
            expected
        )
