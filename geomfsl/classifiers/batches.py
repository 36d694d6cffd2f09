"""Support and queries as the classifiers see them: batched over episodes, with shared quantities made once."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from geomfsl.arrays import Array, cast, namespace, squared_norms
from geomfsl.geometry.ridge import gram_matrix, scatter_factor


def once(compute: Callable[[Any], Array]) -> Callable[[Any], Array]:
    """Remember a property. `functools.cached_property` holds one lock for all threads before Python 3.12."""

    @wraps(compute)
    def remembered(self: Any) -> Array:
        if compute.__name__ not in vars(self):
            vars(self)[compute.__name__] = compute(self)
        return vars(self)[compute.__name__]

    return remembered


class Support:
    """Classes with the same number of shots."""

    def __init__(self, points: Array, item_shape: tuple[int, ...] = (), episode: "Episode | None" = None) -> None:
        self._points, self._episode = points, episode
        self.shots, self.dimension = points.shape[-2:]
        self.item_shape = item_shape or (self.dimension,)

    @staticmethod
    def grouped(groups: Sequence[Array], item_shape: tuple[int, ...] = ()) -> list["Support"]:
        """One `Support` for each class size of an episode."""
        episode = Episode(groups)
        return [Support(points, item_shape, episode) for points in groups]

    @property
    def points(self) -> Array:
        """(..., ways, shots, d)."""
        return self._points

    @property
    @once
    def means(self) -> Array:
        """(..., ways, 1, d)."""
        return (
            self.points
            if self.shots == 1
            else namespace(self.points).sum(self.points, axis=-2)[..., None, :] / self.shots
        )

    @property
    @once
    def scatter_factor(self) -> Array:
        """(..., ways, min(shots − 1, d), d), whose product with itself is each class's scatter."""
        return scatter_factor(self.points, self.means)

    @property
    @once
    def gram(self) -> Array:
        """The scatter factor's products with its own rows, in float64."""
        return gram_matrix(self.scatter_factor)

    def mean_and_mixtures(self, weights: Array) -> Array:
        """Each class's mean, then the rows of weights @ scatter_factor: (..., ways, 1 + m, d)."""
        mixtures = cast(weights, self.scatter_factor.dtype) @ self.scatter_factor
        return namespace(weights).concat([self.means, cast(mixtures, self.means.dtype)], axis=-2)

    @property
    @once
    def spread(self) -> Array:
        """The features' scale, (..., 1): the mean squared distance of all support points from their mean."""
        return (self._episode or Episode([self.points])).spread


class Episode:
    """The support's points, of all class sizes."""

    def __init__(self, groups: Sequence[Array]) -> None:
        self._groups = groups

    @property
    @once
    def spread(self) -> Array:
        xp, groups = namespace(self._groups[0]), self._groups
        count = sum(points.shape[-3] * points.shape[-2] for points in groups)
        centre = sum(xp.sum(points, axis=(-3, -2), keepdims=True) for points in groups) / count
        spread = sum(xp.sum(squared_norms(points - centre), axis=(-2, -1)) for points in groups) / count
        return xp.where(spread > 0, spread, 1.0)[..., None]


class Queries:
    def __init__(self, points: Array) -> None:
        self._points = points
        self.shape = tuple(points.shape[:-1])

    @property
    def points(self) -> Array:
        """(..., q, d)."""
        return self._points

    @property
    @once
    def norms(self) -> Array:
        """Squared lengths, (..., 1, q)."""
        return squared_norms(self.points)[..., None, :]

    def part(self, which: slice) -> "Queries":
        return Queries(self.points[..., which, :])

    def products(self, directions: Array) -> Array:
        """(..., m, d) -> (..., m, q)."""
        return directions @ self.points.mT
