"""Gaussian classes: the model that every result of the theory is about."""

import numpy as np
from numpy.typing import ArrayLike

from geomfsl.errors import InputError
from geomfsl.theory.estimate import Array
from geomfsl.theory.law import Gaussian


class GaussianClasses:
    """M classes N(means[c], covariances[c]) in d dimensions, with the priors of the queries.

    `means` is (M, d), or (M,) for one dimension. `covariances` holds variances, not standard deviations:
    a scalar, (M,) for isotropic classes, (M, d) for diagonals or (M, d, d). It is stored in the smallest
    of the last three shapes that holds it, which decides the method that each function uses.

    >>> GaussianClasses([[0, 0], [2, 0]], covariances=[np.eye(2), 4 * np.eye(2)])
    GaussianClasses(2 isotropic classes, d = 2)
    """

    def __init__(self, means: ArrayLike, covariances: ArrayLike = 1.0, priors: ArrayLike | None = None):
        self.means = _checked_means(means)
        self.classes, self.dimension = self.means.shape
        self.covariances = _checked_covariances(covariances, self.classes, self.dimension)
        self.priors = checked_shares(priors, self.classes, "priors")
        for array in (self.means, self.covariances, self.priors):
            array.flags.writeable = False  # the laws keep factors of them
        self.laws = [Gaussian(*law) for law in zip(self.means, self.covariances, strict=True)]
        for label, law in enumerate(self.laws):
            if not _positive_definite(law):
                raise InputError(
                    f"The covariance of class {label} is not positive definite. Every variance must be above "
                    "zero; to a matrix estimated from too few samples, add a small multiple of the identity."
                )

    @property
    def isotropic(self) -> bool:
        return self.covariances.ndim == 1

    @property
    def shared(self) -> bool:
        """Whether all classes have the same covariance."""
        return all(np.array_equal(covariance, self.covariances[0]) for covariance in self.covariances[1:])

    @property
    def centre(self) -> Array:
        return self.priors @ self.means

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Samples of every class: a shape (..., n) gives an array (..., M, n, d)."""
        count = int(np.prod(shape))
        draws = [(law.mean + law.random_noise(count, rng)).reshape(*shape, -1) for law in self.laws]
        return np.stack(draws, axis=-3)

    def __repr__(self) -> str:
        kind = ("isotropic", "diagonal", "full-covariance")[self.covariances.ndim - 1]
        return f"GaussianClasses({self.classes} {kind} classes, d = {self.dimension})"


def finite_array(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers, in rows of equal length.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite: remove the NaN or infinite values.")
    return array


def checked_shares(values: ArrayLike | None, classes: int, name: str) -> Array:
    if values is None:
        return np.full(classes, 1 / classes)
    shares = finite_array(values, name)
    if shares.shape != (classes,):
        raise InputError(f"{name} has shape {shares.shape}; give one number for each of {classes} classes.")
    if shares.min() <= 0:
        raise InputError(f"{name} must be positive; leave out class {shares.argmin()} if it never occurs.")
    if abs(shares.sum() - 1) > 1e-6:
        raise InputError(f"{name} must sum to one, not {shares.sum():.7g}; divide them by their sum.")
    return shares / shares.sum()


def _checked_means(values: ArrayLike) -> Array:
    means = finite_array(values, "means")
    if means.ndim not in (1, 2) or len(means) < 2 or means.size == 0:
        raise InputError(f"means has shape {means.shape}; give (classes, dimension), for two classes or more.")
    return means.reshape(len(means), -1)


def _checked_covariances(values: ArrayLike, classes: int, dimension: int) -> Array:
    covariances = finite_array(values, "covariances")
    shapes = [(classes,), (classes, dimension), (classes, dimension, dimension)]
    if covariances.ndim == 0:
        return np.full(classes, covariances)
    if covariances.shape not in shapes:
        raise InputError(
            f"covariances has shape {covariances.shape}; for {classes} classes in {dimension} dimensions "
            f"give a scalar, {shapes[0]}, {shapes[1]} or {shapes[2]}. Repeat a shared one for each class."
        )
    if covariances.ndim == 3:
        for label, matrix in enumerate(covariances):
            if np.abs(matrix - matrix.T).max() > 1e-5 * np.abs(matrix).max():  # passes float32 rounding
                raise InputError(f"The covariance of class {label} is not symmetric; give it in full.")
            matrix[:] = (matrix + matrix.T) / 2
        diagonals = np.diagonal(covariances, axis1=1, axis2=2)
        if np.count_nonzero(covariances) == np.count_nonzero(diagonals):
            covariances = diagonals.copy()
    if covariances.ndim == 2 and (covariances == covariances[:, :1]).all():
        return covariances[:, 0].copy()
    return covariances


def _positive_definite(law: Gaussian) -> bool:
    if not law.full:
        return bool(np.all(law.covariance > 0))
    try:
        pivots = np.diag(law.root) ** 2
    except np.linalg.LinAlgError:
        return False
    # Rounding lets the factorisation of some singular matrices finish.
    return bool(np.all(pivots > 10 * law.width * np.finfo(float).eps * np.diag(law.covariance)))
