"""A class's mean and ridge basis. The simplex rules, Mahalanobis and MICL are built on it."""

from dataclasses import dataclass

from geomfsl.arrays import Array, as_float64, namespace
from geomfsl.classifiers.batches import Items, Shots
from geomfsl.classifiers.classwise import products_with
from geomfsl.geometry.ridge import identity_like, rank_tolerance


@dataclass(frozen=True)
class Hull:
    directions: Array  # the mean, then the basis: (..., ways, m, d)
    mean_products: Array  # theirs with the mean, (..., ways, m, 1)

    @staticmethod
    def of(directions: Array) -> "Hull":
        return Hull(directions, namespace(directions).vecdot(directions, directions[..., :1, :])[..., None])

    @staticmethod
    def fit(support: Shots, ridge: Array) -> "Hull":
        """For λ a scalar or (..., ways)."""
        return Hull.of(support.means if support.shots == 1 else support.mean_and_basis(ridge))

    def residual_parts(self, products: Array, norms: Array) -> tuple[Array, Array]:
        """For r = t − mean: ‖r‖², (..., ways, q), and r's products with the basis, (..., ways, m − 1, q)."""
        distances = self.mean_products[..., 0, :] - 2 * products[..., 0, :] + norms
        return distances, products[..., 1:, :] - self.mean_products[..., 1:, :]

    def squared_heights(self, products: Array, norms: Array) -> Array:
        """h²(λ), (..., ways, q)."""
        distances, along = self.residual_parts(products, norms)
        return distances - namespace(along).einsum("...mq,...mq->...q", along, along)

    def log_joint_heights(self, queries: Items, together: int) -> Array:
        """log det of the residuals' Gram matrix for each run of queries: (..., ways, q / together)."""
        xp, points = namespace(queries.points), queries.points
        points = xp.reshape(points, (*points.shape[:-2], -1, together, points.shape[-1]))
        own_gram = (points @ points.mT)[..., None, :, :, :]  # (..., 1, runs, together, together)
        shifted = products_with(self.directions, queries) - self.mean_products
        shifted = xp.moveaxis(xp.reshape(shifted, (*shifted.shape[:-1], -1, together)), -2, -3)
        with_mean, along = shifted[..., :1, :], shifted[..., 1:, :]
        about_mean = own_gram - with_mean - with_mean.mT - self.mean_products[..., :1, :, None]
        # Repeated queries, as the windows of an empty map are, would give every class zero volume.
        floor = rank_tolerance(points) * as_float64(xp.linalg.trace(xp.abs(about_mean)))[..., None, None] + 1e-300
        gram = as_float64(about_mean - along.mT @ along)
        return xp.linalg.slogdet(gram + floor * identity_like(gram))[1]
