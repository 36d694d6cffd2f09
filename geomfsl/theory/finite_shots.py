"""The error of 1NN and of the nearest centroid at the number of shots that one really has."""

import numpy as np
from numpy.typing import ArrayLike

from geomfsl.errors import InputError
from geomfsl.theory.distances import log_survival, quantile
from geomfsl.theory.estimate import Array, Estimate, integrate, whole_number
from geomfsl.theory.model import GaussianClasses
from geomfsl.theory.reduction import Mixture, fold
from geomfsl.theory.sampling import sampled_error
from geomfsl.theory.two_centroids import two_centroid_error


def nn_error(model: GaussianClasses, shots: ArrayLike, *, tolerance: float = 1e-3, seed: int = 0) -> Estimate:
    """The 1NN error, averaged over support sets with `shots` samples per class (one number, or M).

    Priors weight the queries only. `method` says which of these was used: an exact integral (two classes,
    one shot), quasi-Monte Carlo (isotropic classes) or sampling. The last two go on until three standard
    errors fit in `tolerance`, or for a few seconds at most: read `uncertainty`.

    >>> round(nn_error(GaussianClasses(np.outer([0, 2], np.eye(16)[0])), shots=1).value, 9)
    0.395249187
    """
    counts = _checked_shots(shots, model.classes)
    if np.all(counts == 1):
        return centroid_error(model, 1, tolerance=tolerance, seed=seed)
    return _nearest_prototype_error(model, counts, np.ones(model.classes), tolerance, seed)


def centroid_error(model: GaussianClasses, shots: ArrayLike, *, tolerance: float = 1e-3, seed: int = 0) -> Estimate:
    """The nearest-centroid error, as `nn_error`. Two classes are exact at any shots and covariances.

    >>> round(centroid_error(GaussianClasses(np.outer([0, 2], np.eye(64)[0])), shots=5).value, 9)
    0.363888969
    """
    counts = _checked_shots(shots, model.classes)
    if model.classes == 2:
        return two_centroid_error(model, counts)
    return _nearest_prototype_error(model, np.ones(model.classes), 1 / counts, tolerance, seed)


def _nearest_prototype_error(
    model: GaussianClasses, counts: Array, spreads: Array, tolerance: float, seed: int
) -> Estimate:
    """Class c has counts[c] prototypes, each drawn from N(μ_c, spreads[c] Σ_c)."""
    if not model.isotropic:
        return sampled_error(model, counts, spreads, tolerance, seed)
    mixture = Mixture(fold(model.means - model.centre, model.covariances), model.priors)
    variances = model.covariances * spreads

    def chance_of_error(uniforms: Array) -> Array:
        """Draw the query and its nearest own prototype; the rivals' distances then integrate out."""
        labels, queries = mixture.draw(uniforms[:, :-1])
        centrality = np.stack([law.squared_distance(queries) for law in mixture.laws], axis=1) / spreads
        rivals = labels[:, None] != np.arange(model.classes)
        nearest_of_all = -np.expm1(np.log1p(-uniforms[:, -1]) / counts[labels])
        reach = variances[labels] * quantile(nearest_of_all, model.dimension, centrality[~rivals])
        farther = np.zeros_like(centrality)
        farther[rivals] = log_survival((reach[:, None] / variances)[rivals], model.dimension, centrality[rivals])
        return -np.expm1(farther @ counts)

    cost = mixture.cost + 4000 + 500 * model.classes
    return integrate(chance_of_error, mixture.width + 2, cost, tolerance, seed)


def _checked_shots(shots: ArrayLike, classes: int) -> Array:
    given = np.asarray(shots, dtype=object)
    if given.shape not in ((), (classes,)):
        raise InputError(f"shots has shape {given.shape}; give one number, or one for each of {classes} classes.")
    return np.array([whole_number(count, "shots") for count in np.broadcast_to(given, classes)], dtype=float)
