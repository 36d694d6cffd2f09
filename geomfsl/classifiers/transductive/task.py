"""What the transductive rules share. A prototype is a mixture of the task's points, and can be kept as weights."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, namespace
from geomfsl.classifiers.base import Rule, Scorer
from geomfsl.classifiers.batches import Items, Layout, Support, once
from geomfsl.errors import InputError

# These rules take many small steps, whose cost is Python's, so they ask for larger batches than suit the cache.
BATCH_FACTOR = 8


class Transductive(Rule):
    transductive = wants_a_query_per_class = True

    @cached_property
    def passes(self) -> int:
        return 1 + getattr(self, "steps", 2)

    @abstractmethod
    def solve(self, support: Items, queries: Items, layout: Layout) -> Array:
        """The queries' scores, (..., ways, q)."""

    def learn(self, support: Support) -> Scorer:
        return _Pending(self, support)

    def require_positive(self, *names: str, or_zero: bool = False) -> None:
        for name in names:
            value = getattr(self, name)
            if not (0 < value < math.inf or (or_zero and value == 0)):
                raise InputError(f"`{name}` of {self.name} must be {'0 or ' * or_zero}positive, not {value!r}.")

    def require_counts(self, *names: str) -> None:
        for name in names:
            if not isinstance(value := getattr(self, name), Integral) or value < 0:
                raise InputError(f"`{name}` of {self.name} must be a whole number, 0 or more, not {value!r}.")


@dataclass(frozen=True)
class _Pending:
    """Nothing can be learnt before the queries come."""

    rule: Transductive
    support: Support

    @property
    def values_per_query(self) -> int:
        """Its line of the Gram matrix, with the usual share of queries, or else a part of its features."""
        return max(4 * len(self.support.classes), math.ceil(self.support.items.dimension / BATCH_FACTOR))

    def __call__(self, queries: Items) -> Array:
        known = self.support.items
        if list(known.shape[:-1]) != list(queries.shape[:-1]):
            batch, xp = np.broadcast_shapes(known.shape[:-1], queries.shape[:-1]), namespace(known.points)
            both = (known.points, queries.points)
            known, queries = (Items(xp.broadcast_to(x, (*batch, *x.shape[-2:]))) for x in both)
        return self.rule.solve(known, queries, self.support.layout)


class Task:
    """The n support points and then the q queries, all at unit length. A mixture is a row of N = n + q weights."""

    def __init__(self, support: Items, queries: Items, layout: Layout, steps: int = 0) -> None:
        """`steps` is how often `products` will be called."""
        self.support, self.queries, self.layout = support, queries, layout
        self.n, self.q = support.shape[-1], queries.shape[-1]
        xp = self.xp = namespace(support.norms)
        self.norms = xp.concat([support.norms, queries.norms], axis=-1)
        self.scales = 1 / xp.sqrt(xp.where(self.norms > 0, self.norms, 1.0))
        self.norms = self.norms * self.scales**2
        size, d, mixtures = self.n + self.q, support.dimension, steps * layout.ways
        self._gram_pays = size * (d / 2 + mixtures) < 3 * d * mixtures
        self.labels = self.constant(np.arange(layout.ways)[:, None] == layout.classes)  # (ways, n)

    def constant(self, values: np.ndarray | list[float]) -> Array:
        return self.xp.asarray(values, dtype=self.norms.dtype, device=device(self.norms))

    @property
    def has_enough_queries(self) -> bool:
        """Fewer queries than classes cannot be shared out, and their mean says nothing of a shift."""
        return self.q >= self.layout.ways

    def joined(self, on_support: Array, on_queries: Array) -> Array:
        """(..., m, n) and (..., m, q) -> (..., m, N)."""
        on_support = self.xp.broadcast_to(on_support, (*on_queries.shape[:-1], self.n))
        return self.xp.concat([on_support, on_queries], axis=-1)

    @property
    @once
    def class_means(self) -> Array:
        """(..., ways, N)."""
        none = self.xp.zeros_like(self.norms[..., self.n :] * self.labels[:, :1])
        return self.joined(self.labels / self.constant(self.layout.sizes[:, None]), none)

    def means_with(self, assignments: Array) -> Array:
        """Each class's mean over its shots and its shares of the queries: (..., ways, q) -> (..., ways, N)."""
        weights = self.joined(self.labels, assignments)
        return weights / self.xp.sum(weights, axis=-1, keepdims=True)

    def vectors(self, mixtures: Array) -> Array:
        """(..., m, N) -> (..., m, d)."""
        weights = mixtures * self.scales
        return self.support.mixtures(weights[..., : self.n]) + self.queries.mixtures(weights[..., self.n :])

    def products(self, mixtures: Array) -> Array:
        """Of each mixture with each point: (..., m, N) -> (..., m, N)."""
        if self._gram_pays:
            return self._gram.products(mixtures)
        vectors = self.vectors(mixtures)
        return self.xp.concat([self.support.products(vectors), self.queries.products(vectors)], axis=-1) * self.scales

    def nearness(self, mixtures: Array) -> Array:
        """−‖x − m‖² + ‖x‖², for each mixture m and point x. The last term is the same for every class."""
        products = self.products(mixtures)
        return 2 * products - self.xp.vecdot(mixtures, products)[..., None]

    @property
    @once
    def points(self) -> Array:
        """(..., N, d)."""
        return self.xp.concat([self.support.points, self.queries.points], axis=-2) * self.scales.mT

    @property
    @once
    def _gram(self) -> Items:
        points = self.xp.concat([self.support.points, self.queries.points], axis=-2)
        return self.support.alike(points @ points.mT * self.scales * self.scales.mT)
