"""Support and queries as rules see them: batched over episodes, with shared quantities made once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from geomfsl.arrays import Array, cast, namespace, squared_norms
from geomfsl.geometry.ridge import gram_matrix, rank_tolerance, ridge_whitening, scatter_factor


def once(compute: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Remember a property. `functools.cached_property` holds one lock for all threads before Python 3.12."""

    @wraps(compute)
    def remembered(self: Any) -> Any:
        if compute.__name__ not in vars(self):
            vars(self)[compute.__name__] = compute(self)
        return vars(self)[compute.__name__]

    return remembered


class Items:
    """The queries of a task, or its support without the classes."""

    def __init__(self, points: Array) -> None:
        self._points = points
        *self.shape, self.dimension = points.shape

    @property
    def points(self) -> Array:
        """(..., n, d)."""
        return self._points

    @property
    @once
    def norms(self) -> Array:
        """Squared lengths, (..., 1, n)."""
        return squared_norms(self.points)[..., None, :]

    @property
    @once
    def spread(self) -> Array:
        """The features' scale, (..., 1): the mean squared distance of the points from their mean."""
        xp, points = namespace(self.points), self.points
        spread = xp.mean(squared_norms(points - xp.mean(points, axis=-2, keepdims=True)), axis=-1, keepdims=True)
        return xp.where(spread > 0, spread, 1.0)

    def part(self, which: slice) -> "Items":
        return Items(self.points[..., which, :])

    def alike(self, points: Array) -> "Items":
        """Other points of the same episodes. Where these have a compiled product, so do they."""
        return Items(points)

    def products(self, directions: Array) -> Array:
        """(..., m, d) -> (..., m, n)."""
        return directions @ self.points.mT

    def gram_lines(self, which: slice) -> Array:
        """The products of some of the points with them all, (..., m, n)."""
        return self.points[..., which, :] @ self.points.mT

    def mixtures(self, weights: Array) -> Array:
        """(..., m, n) -> (..., m, d)."""
        return weights @ self.points

    def shots(self, positions: np.ndarray | slice, shots: int) -> "Shots":
        """The items at these positions, as classes of one size."""
        points = self.points[..., positions, :]
        return Shots(namespace(points).reshape(points, (*self.shape[:-1], -1, shots, self.dimension)), self)


class Shots:
    """The classes of a support that have the same number of shots."""

    def __init__(self, points: Array, support: Items) -> None:
        self._points, self._support = points, support
        self.shots, self.dimension = points.shape[-2:]

    @property
    def points(self) -> Array:
        """(..., ways, shots, d)."""
        return self._points

    @property
    def spread(self) -> Array:
        """That of the whole support."""
        return self._support.spread

    @property
    @once
    def means(self) -> Array:
        """(..., ways, 1, d)."""
        points = self.points
        return points if self.shots == 1 else namespace(points).sum(points, axis=-2)[..., None, :] / self.shots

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

    def mean_and_basis(self, ridge: Array) -> Array:
        """Each class's mean, then the rows B for which h²(λ) = ‖r‖² − ‖Br‖²: (..., ways, 1 + m, d)."""
        whitening = ridge_whitening(self.gram, ridge, rank_tolerance(self.means))
        basis = cast(whitening, self.scatter_factor.dtype) @ self.scatter_factor
        return namespace(basis).concat([self.means, cast(basis, self.means.dtype)], axis=-2)


class Layout:
    """The class of each support item, numbered from 0 with none left out. The episodes of a batch share it."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes, self.sizes = classes, np.bincount(classes)
        self.ways = len(self.sizes)

    @property
    @once
    def firsts(self) -> np.ndarray:
        """The position of each class's first item."""
        return np.unique(self.classes, return_index=True)[1]

    @property
    @once
    def one_hot(self) -> np.ndarray:
        """(n, ways)."""
        return (self.classes[:, None] == np.arange(self.ways)).astype(float)

    @staticmethod
    @lru_cache(64)
    def balanced(ways: int, shots: int) -> "Layout":
        return Layout(np.arange(ways).repeat(shots))

    @property
    @once
    def by_size(self) -> dict[int, np.ndarray | slice]:
        """For each class size, least first, the positions of those classes' items, class after class."""
        item_sizes = self.sizes[self.classes]
        if np.ptp(self.sizes) == 0 and (np.diff(self.classes) >= 0).all():
            return {int(self.sizes[0]): slice(None)}
        order = np.lexsort((self.classes, item_sizes))
        return {size: order[item_sizes[order] == size] for size in np.unique(self.sizes).tolist()}

    def in_class_order(self, by_size: list[Array], axis: int) -> Array:
        """Join arrays that list the classes as `by_size` does."""
        if len(by_size) == 1:
            return by_size[0]
        places = np.argsort(np.argsort(self.sizes, kind="stable"))
        return namespace(by_size[0]).concat(by_size, axis=axis)[(slice(None),) * axis + (places,)]


@dataclass(eq=False)
class Support:
    """All the labelled items of a task, in any order and at any class sizes."""

    items: Items
    layout: Layout
    item_shape: tuple[int, ...] = ()  # (C, H, W), if the points are flattened maps
    names: np.ndarray | None = None  # (..., ways): the user's labels
    groups: np.ndarray | None = None  # (..., n): the items of one group are not independent
    base: np.ndarray | None = None  # (d,): the mean of the base features, if the points are not transformed
    pool: np.ndarray | None = None  # (..., m, d): unlabelled items
    columns: list[Any] | None = None  # a data frame's names for the d features

    @property
    def points(self) -> Array:
        """(..., n, d)."""
        return self.items.points

    @property
    def classes(self) -> np.ndarray:
        """(n,)."""
        return self.layout.classes

    def select(self, rows: np.ndarray) -> "Support":
        """Some of the items. They must include every class."""
        groups = None if self.groups is None else self.groups[..., rows]
        return replace(self, items=Items(self.points[..., rows, :]), layout=Layout(self.classes[rows]), groups=groups)

    @property
    @once
    def by_size(self) -> list[Shots]:
        return [self.items.shots(positions, size) for size, positions in self.layout.by_size.items()]
