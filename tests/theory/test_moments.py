import itertools

import numpy as np
import pytest

import geomfsl
from geomfsl import theory
from geomfsl.errors import InputError
from geomfsl.theory.moments import CentroidDistances, ClassMoments, centroid_error_from_moments, gaussian_twin


def population(classes, dimension, separation, seed=0, offset=0.0):
    """A function that draws (classes, n, d) from fixed Gaussians, each with its own covariance."""
    rng = np.random.default_rng(seed)
    means = offset + separation * rng.standard_normal((classes, 1, dimension)) / np.sqrt(2 * dimension)
    roots = rng.standard_normal((classes, dimension, dimension)) / np.sqrt(dimension)
    roots *= rng.uniform(0.95, 1.05, (classes, 1, 1))
    return lambda n: means + rng.standard_normal((classes, n, dimension)) @ roots


def labelled(samples):
    return samples.reshape(-1, samples.shape[-1]), np.repeat(np.arange(len(samples)), samples.shape[1])


def margins(distances, own, rivals):
    """The means and covariances of each rival's distance less the own class's."""
    variances = distances.shot_variances[own]
    covariance = distances.query_covariances(own, np.array([rivals]))[0] + np.diag(variances[rivals]) + variances[own]
    return distances.expected[own, rivals] - distances.expected[own, own], covariance


@pytest.mark.parametrize("shots", [1, 3])
@pytest.mark.parametrize("transform", ["un", "l2n"])
def test_the_margins_have_the_moments_of_sampled_ones(transform, shots):
    draw, count = population(3, 5, separation=2.5, offset=0.7), 150_000
    samples = draw(count * (shots + 1))
    moments = ClassMoments.of(*labelled(samples[:, :count]), transform)
    if transform == "l2n":
        samples /= np.linalg.norm(samples, axis=-1, keepdims=True)
    centroids = samples[:, count:].reshape(3, count, shots, -1).mean(axis=2)
    distances = ((samples[1, :count] - centroids) ** 2).sum(axis=-1)
    sampled = distances[[2, 0]] - distances[1]

    mean, covariance = margins(CentroidDistances(moments, shots), 1, [2, 0])
    assert np.all(abs(mean - sampled.mean(axis=1)) < 4 * sampled.std(axis=1) / np.sqrt(count))
    np.testing.assert_allclose(covariance, np.cov(sampled), rtol=0.03)


@pytest.mark.parametrize("shots", [1, 2, 3])
def test_the_shots_term_has_the_moments_of_every_episode_enumerated(shots):
    rng = np.random.default_rng(0)
    atoms = rng.exponential(size=(2, 5, 3)) ** 2  # two skewed classes of five equally likely points
    distances = CentroidDistances(ClassMoments.of(*labelled(np.tile(atoms, (1, 400, 1)))), shots)
    means = atoms.mean(axis=1)
    for own, c in itertools.product(range(2), repeat=2):
        w = np.mean(list(itertools.product(atoms[c], repeat=shots)), axis=1) - means[c]
        terms = (w**2).sum(axis=1) - 2 * (atoms[own] - means[c]) @ w.T
        assert distances.shot_variances[own, c] == pytest.approx(terms.var(), rel=0.01)
        assert distances.shot_third_moments[own, c] == pytest.approx(np.mean((terms - terms.mean()) ** 3), rel=0.01)


def test_skewed_classes_are_predicted_better_than_by_their_gaussian_twin():
    rng = np.random.default_rng(0)
    samples = rng.lognormal(sigma=0.3, size=(6, 400, 1)) * population(6, 200, separation=14)(400).clip(min=0)
    features, labels = labelled(samples)
    measured, twin = (
        geomfsl.evaluate(x, labels, "centroid", shots=1, episodes=3000)["centroid"].accuracy
        for x in (features, gaussian_twin(features, labels))
    )
    predicted = 1 - centroid_error_from_moments(ClassMoments.of(features, labels), subsets=4000).value
    assert abs(predicted - measured) < 0.02 < abs(twin - measured)


def test_eight_gaussian_samples_a_class_give_the_moments_without_bias():
    draw = population(3, 24, separation=3)

    def estimate(n):
        return margins(CentroidDistances(ClassMoments.of(*labelled(draw(n))), 3), 0, [1, 2])

    mean, covariance = estimate(40_000)
    means, covariances = zip(*(estimate(8) for _ in range(1500)), strict=True)
    np.testing.assert_allclose(np.mean(means, axis=0), mean, rtol=0.04)  # the plug-in is two thirds too large
    np.testing.assert_allclose(np.mean(covariances, axis=0), covariance, rtol=0.06)


@pytest.mark.parametrize("transform", ["un", "l2n", "cl2n"])
def test_the_predicted_error_is_the_measured_one_in_high_dimension(transform):
    features, labels = labelled(population(6, 640, separation=9, offset=0.6)(150))
    base, method = np.full(640, 0.6), f"{transform}+centroid"
    moments = ClassMoments.of(features, labels, transform, base)
    for shots in (1, 5):
        measured = geomfsl.evaluate(features, labels, method, base=base, shots=shots, episodes=3000)[method]
        predicted = centroid_error_from_moments(moments, 5, shots, subsets=4000)
        assert predicted.value == pytest.approx(1 - measured.accuracy, abs=0.01)


def test_classes_of_unequal_size_in_any_order_give_the_exact_error():
    rng, means = np.random.default_rng(0), 7 * np.eye(3, 512)
    labels = rng.permutation(np.repeat([0, 1, 2], [600, 1000, 2000]))
    moments = ClassMoments.of(1e6 + means[labels] + rng.standard_normal((3600, 512)), labels)
    exact = theory.centroid_error(theory.GaussianClasses(means), shots=1).value
    assert centroid_error_from_moments(moments, ways=3, subsets=3000).value == pytest.approx(exact, abs=0.01)


def test_the_uncertainty_is_the_spread_over_seeds():
    moments = ClassMoments.of(*labelled(population(10, 8, separation=3)(30)))
    estimates = [centroid_error_from_moments(moments, subsets=100, seed=seed) for seed in range(60)]
    spread = np.std([estimate.value for estimate in estimates])
    assert np.mean([estimate.uncertainty for estimate in estimates]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("scale", [1e-58, 1e58])
def test_the_error_does_not_depend_on_the_scale(scale):
    features, labels = labelled(population(5, 8, separation=3)(30))
    errors = [centroid_error_from_moments(ClassMoments.of(x, labels), subsets=50) for x in (features, scale * features)]
    assert errors[0].value == pytest.approx(errors[1].value, abs=1e-3)


def test_constant_features_are_at_chance():
    moments = ClassMoments.of(np.full((50, 3), 0.1), np.repeat(range(4), [3, 7, 10, 30]))
    assert centroid_error_from_moments(moments, ways=4, subsets=8).value == 0.75


def test_the_twin_keeps_each_mean_and_covariance_and_loses_the_skew():
    from scipy.stats import skew

    features, labels = np.random.default_rng(0).exponential(size=(600, 2, 3)), np.arange(600) % 2
    twin = gaussian_twin(features, labels)
    assert twin.shape == features.shape
    for label in (0, 1):
        real, drawn = (x[labels == label].reshape(300, 6) for x in (features, twin))
        np.testing.assert_allclose(drawn.mean(axis=0), real.mean(axis=0))
        np.testing.assert_allclose(np.cov(drawn.T), np.cov(real.T), atol=1e-12)
        assert abs(skew(drawn)).max() < 0.5 < 1.2 < skew(real).min()


def test_small_twins_have_the_accuracy_of_the_gaussian_classes():
    rng, means, labels = np.random.default_rng(0), 2 * np.eye(2, 32), np.repeat([0, 1], 6)
    right = []
    for seed in range(1500):
        twin = gaussian_twin(means[labels] + rng.standard_normal((12, 32)), labels, seed).reshape(2, 6, 1, 32)
        distances = ((twin[:, 3:] - twin[:, :3, 0].mean(axis=1)) ** 2).sum(axis=-1)
        right.append(np.mean(distances.argmin(axis=-1) == [[0], [1]]))
    exact = theory.centroid_error(theory.GaussianClasses(means), shots=3).value
    assert 1 - np.mean(right) == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: ClassMoments.of(x[:5], y[:5]), "has 1 items"),
        (lambda x, y: gaussian_twin(x[:5], y[:5]), "has 1 items"),
        (lambda x, y: ClassMoments.of(x, y, "l3n"), "Unknown transform"),
        (lambda x, y: ClassMoments.of(x, y, "cl2n"), "needs base"),
        (lambda x, y: ClassMoments.of(x * np.nan, y), "NaN"),
        (lambda x, y: centroid_error_from_moments(ClassMoments.of(x, y), ways=4), "ways"),
        (lambda x, y: centroid_error_from_moments(ClassMoments.of(x, y), ways=2, shots=0), "shots"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(*labelled(population(3, 4, separation=1)(4)))
