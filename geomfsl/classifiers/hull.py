"""The ridge kernel as a classifier's two steps. The simplex rules, Mahalanobis and MICL share them."""

from geomfsl.arrays import Array, namespace
from geomfsl.classifiers.base import Fitted
from geomfsl.classifiers.batches import Support
from geomfsl.geometry.ridge import rank_tolerance, ridge_whitening


def fit_hull(support: Support, ridge: Array) -> Fitted:
    """Each class's mean and ridge basis, for λ a scalar or (..., ways)."""
    if support.shots == 1:
        return about_mean(support.means)
    return about_mean(support.mean_and_mixtures(ridge_whitening(support.gram, ridge, rank_tolerance(support.means))))


def about_mean(directions: Array) -> Fitted:
    """The directions [mean, basis], and as state their products with the mean, (..., ways, m, 1)."""
    return Fitted(directions, state=namespace(directions).vecdot(directions, directions[..., :1, :])[..., None])


def residual_parts(mean_products: Array, products: Array, norms: Array) -> tuple[Array, Array]:
    """For r = t − mean: ‖r‖², (..., ways, q), and r's products with the basis, (..., ways, m − 1, q)."""
    distances = mean_products[..., 0, :] - 2 * products[..., 0, :] + norms
    return distances, products[..., 1:, :] - mean_products[..., 1:, :]


def squared_heights(mean_products: Array, products: Array, norms: Array) -> Array:
    """h²(λ), (..., ways, q)."""
    distances, along = residual_parts(mean_products, products, norms)
    return distances - namespace(along).einsum("...mq,...mq->...q", along, along)
