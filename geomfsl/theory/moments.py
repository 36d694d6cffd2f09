"""Few-shot error predicted from real classes' means and covariances.

A query x = μ_y + z goes to the nearest of the centroids μ_c + w_c, each the mean of k shots. With δ_c = μ_y − μ_c,

    ‖x − centroid‖² − ‖z‖² = ‖δ_c‖² + 2 δ_c·z − 2 δ_c·w_c − 2 z·w_c + ‖w_c‖².

The means and covariances of these distances follow from those of the classes, but for one term: how a sample's
squared length varies. That is zero after a scaling to unit length, and is taken to be a Gaussian's otherwise.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import helmert

from geomfsl.arrays import check_features, number_labels, squared_norms, to_numpy
from geomfsl.errors import InputError
from geomfsl.methods import check_base
from geomfsl.theory.estimate import Array, Estimate, generator, whole_number
from geomfsl.transforms import TRANSFORMS

UNIT_LENGTH = ("l2n", "cl2n")
FEWEST_SAMPLES = 3
MOST_CLASSES = 4096
MOST_DIMENSIONS = 16_384
MOST_TWIN_SAMPLES = 5000
_DRAWS_PER_SUBSET = 64
_BLOCK_VALUES = 2**23


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """Each class's sample mean, and a factor F of its sample covariance FᵀF."""

    means: Array  # (classes, d)
    factors: list[Array]  # each (samples, d)
    overlaps: Array  # tr(Σ_a Σ_b), (classes, classes)
    unit_length: bool

    @classmethod
    def of(cls, features: Any, labels: Any, transform: str = "un", base: Any = None) -> "ClassMoments":
        """The moments of the features after the transform, with the classes in order of first appearance."""
        if transform not in TRANSFORMS:
            raise InputError(f"Unknown transform {transform!r}. Choose from: {', '.join(TRANSFORMS)}.")
        features = check_features(to_numpy(features))
        row_map = TRANSFORMS[transform].fit(check_base(base, features))
        rows, members = features.reshape(len(features), -1), _members(labels, len(features))
        if len(members) > MOST_CLASSES or rows.shape[1] > MOST_DIMENSIONS:
            raise InputError(f"The limits are {MOST_CLASSES:,} classes and {MOST_DIMENSIONS:,} dimensions.")
        means, factors = [], []
        for member in members:
            samples = row_map(rows[member].astype(float))
            means.append(samples.mean(axis=0))
            factors.append((samples - means[-1]) / math.sqrt(len(samples) - 1))
        return cls(np.array(means), factors, _overlaps(factors), transform in UNIT_LENGTH)


def _members(labels: Any, rows: int) -> list[np.ndarray]:
    names, classes = number_labels(labels, rows)
    sizes = np.bincount(classes)
    if sizes.min() < FEWEST_SAMPLES:
        raise InputError(
            f"Class {str(names[sizes.argmin()])!r} has {sizes.min()} items, and its moments need {FEWEST_SAMPLES}. "
            "Leave it out."
        )
    return np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])


def _overlaps(factors: list[Array]) -> Array:
    """tr(Σ_a Σ_b) without bias, from a few rows of every covariance at a time."""
    classes, dimension = len(factors), factors[0].shape[1]
    step, overlaps = max(1, _BLOCK_VALUES // (classes * dimension)), np.zeros((classes, classes))
    for start in range(0, dimension, step):
        rows = np.array([(factor[:, start : start + step].T @ factor).ravel() for factor in factors])
        overlaps += rows @ rows.T
    # A sample covariance overlaps with its own noise. This is the Wishart correction.
    n, traces = np.array([len(factor) for factor in factors]), _traces(factors)
    np.fill_diagonal(overlaps, (n - 1) ** 2 / ((n - 2) * (n + 1)) * (overlaps.diagonal() - traces**2 / (n - 1)))
    return overlaps


def _traces(factors: list[Array]) -> Array:
    return np.array([np.vdot(factor, factor) for factor in factors])


class CentroidDistances:
    """The moments of a query's squared distances to the centroids of k shots, less the ‖z‖² that they share.

    A sample mean is off by noise of covariance Σ/n, so every square of one is too large. The corrections leave no
    bias on Gaussian classes. On others they leave none in the means, and one of order 1/n in the covariances.
    """

    def __init__(self, moments: ClassMoments, shots: int) -> None:
        k, means, factors = whole_number(shots, "shots"), moments.means, moments.factors
        sizes, traces = np.array([len(factor) for factor in factors]), _traces(factors)
        rivals, squares = 1 - np.eye(len(means)), moments.overlaps.diagonal()
        self._centred, self._factors = means - means.mean(axis=0), factors
        self._noise = moments.overlaps / sizes  # [a, b]: what the noise of mean b adds to a square under Σ_a

        # The tables are indexed [query's class, centroid's class].
        gram = self._centred @ self._centred.T - np.diag(traces / sizes)
        self._expected = gram.diagonal()[:, None] - 2 * gram + gram.diagonal() + traces / k

        # At unit length a sample's ‖w‖² is a constant less 2μ·w, which joins the linear term.
        pull = 1 - 1 / k if moments.unit_length else 1.0
        linear = np.array([squared_norms((means - pull * m) @ f.T) for m, f in zip(means, factors, strict=True)]).T
        own_noise = self._noise.diagonal()
        linear -= rivals * (self._noise.T + pull**2 * own_noise) + np.diag((1 - pull) ** 2 * own_noise)
        self._from_shots = 4 * (linear + moments.overlaps) / k + 2 * squares * (k - moments.unit_length) / k**3

    def of_query(self, own: int, rivals: np.ndarray) -> tuple[Array, Array]:
        """For rivals (subsets, ways − 1): means (subsets, ways) and covariances, with the query's class first."""
        classes = np.insert(rivals, 0, own, axis=1)
        along = ((self._centred[own] - self._centred) @ self._factors[own].T)[classes]
        from_query = along @ along.mT
        from_query[:, 1:, 1:] -= self._noise[own, own] + _diagonal(self._noise[own, rivals])
        return self._expected[own, classes], 4 * from_query + _diagonal(self._from_shots[own, classes])


def _diagonal(values: Array) -> Array:
    return values[..., None] * np.eye(values.shape[-1])


def centroid_error_from_moments(
    moments: ClassMoments, ways: int = 5, shots: int = 1, subsets: int = 20_000, seed: int = 0
) -> Estimate:
    """The nearest centroid's error over random sets of `ways` classes, if a query's distances were jointly normal.

    They nearly are when the variance is spread over many directions: on Gaussian classes with a hundred, the error
    comes out about 0.01 too high at one shot. `uncertainty` is the standard error of the average over subsets. It
    covers neither that approximation nor the sampling of the moments.

    >>> rng, labels = np.random.default_rng(0), np.repeat([0, 1], 2000)
    >>> features = rng.standard_normal((4000, 64)) + 2 * np.eye(1, 64) * labels[:, None]
    >>> round(centroid_error_from_moments(ClassMoments.of(features, labels), ways=2, shots=5).value, 2)
    0.36
    """
    classes, rng = len(moments.means), generator(seed)
    ways = whole_number(ways, "ways", least=2, most=classes)
    per_class = max(2, math.ceil(whole_number(subsets, "subsets", most=10**7) / classes))
    distances = CentroidDistances(moments, shots)
    errors = np.empty((classes, per_class))
    for own, factor in enumerate(moments.factors):
        others = np.delete(np.arange(classes), own)
        step = max(1, _BLOCK_VALUES // (classes + ways * (ways + len(factor) + _DRAWS_PER_SUBSET)))
        for block in np.split(errors[own], range(step, per_class, step)):
            rivals = rng.permuted(np.tile(others, (len(block), 1)), axis=1)[:, : ways - 1]
            block[:] = _first_not_least(*distances.of_query(own, rivals), rng)
    uncertainty = math.sqrt(errors.var(axis=1, ddof=1).mean() / errors.size)
    return Estimate.of(errors.mean(), uncertainty, "normal approximation")


def _first_not_least(means: Array, covariances: Array, rng: np.random.Generator) -> Array:
    variances, axes = np.linalg.eigh(covariances)  # the corrections can leave a variance just below zero
    noise = rng.standard_normal((*means.shape, _DRAWS_PER_SUBSET))
    drawn = means[..., None] + axes @ (np.sqrt(variances.clip(min=0))[..., None] * noise)
    least = drawn == drawn.min(axis=1, keepdims=True)
    return 1 - np.mean(least[:, 0] / least.sum(axis=1), axis=-1)


def gaussian_twin(features: Any, labels: Any, seed: int = 0) -> np.ndarray:
    """Gaussian features in which each class has exactly the sample mean and covariance of the real one.

    It is a draw from a Gaussian class given those two statistics. So any rule's accuracy on the twin is an unbiased
    estimate of its accuracy on Gaussian classes, whereas draws from the fitted Gaussians would lie too far apart.
    """
    features, rng = check_features(to_numpy(features)), generator(seed)
    rows = features.reshape(len(features), -1)
    twin = np.empty(rows.shape, np.result_type(rows, np.float32))
    for member in _members(labels, len(rows)):
        if (n := len(member)) > MOST_TWIN_SAMPLES:
            raise InputError(f"A class has {n:,} items, and the limit is {MOST_TWIN_SAMPLES:,}. Take a sample of it.")
        frame, triangle = np.linalg.qr(rng.standard_normal((n - 1, n - 1)))
        rotation = frame * np.sign(triangle.diagonal())  # uniform among the orthogonal matrices
        mean, contrasts = rows[member].mean(axis=0, dtype=float), helmert(n)
        twin[member] = mean + (contrasts.T @ rotation @ contrasts) @ (rows[member] - mean)
    return twin.reshape(features.shape)
