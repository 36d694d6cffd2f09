"""What a classifier is. Scores are (..., ways, q), and the highest wins."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from geomfsl.arrays import Array, as_floating, cast, namespace, squared_norms
from geomfsl.classifiers.batches import Queries, Support
from geomfsl.classifiers.conditioning import Conditioning
from geomfsl.errors import InputError

# Queries are scored in batches of at most this many intermediate values.
BATCH_VALUES = 2**22


class Scorer(Protocol):
    """A rule that has seen its support."""

    @property
    def width(self) -> int:
        """Intermediate values for each query."""

    def __call__(self, queries: Queries) -> Array: ...


class Rule(ABC):
    """Anything that scores queries against classes."""

    # Whether moving all points by one vector leaves the scores alone. If so, far-off features are centred first.
    shift_invariant: ClassVar[bool] = False
    # 1 for vectors; 3 for a rule that reads (C, H, W) maps.
    item_axes: ClassVar[int] = 1

    @abstractmethod
    def learn(self, groups: Sequence[Support]) -> Scorer:
        """Take in an episode's classes, grouped by size. Scores list the classes group after group."""

    def scores(self, support: Array, queries: Array) -> Array:
        """(..., ways, shots, d), (..., q, d) -> (..., ways, q). A rule on maps takes (C, H, W) for d."""
        xp, axes = namespace(support), self.item_axes
        item_shape = tuple(support.shape[-axes:])
        batches = zip(support.shape[: -axes - 2][::-1], queries.shape[: -axes - 1][::-1], strict=False)
        broadcasts = all(1 in sizes or sizes[0] == sizes[1] for sizes in batches)
        if support.ndim < axes + 2 or queries.ndim < axes + 1 or queries.shape[-axes:] != item_shape or not broadcasts:
            item = "d" if axes == 1 else "C, H, W"
            raise InputError(
                f"Support must be (..., ways, shots, {item}) and queries (..., q, {item}), "
                f"not {tuple(support.shape)} and {tuple(queries.shape)}. Maps need flattening, or regions."
            )
        support, queries = (
            as_floating(xp.reshape(x, (*x.shape[:-axes], math.prod(item_shape)))) for x in (support, queries)
        )
        dtype = xp.result_type(support, queries)
        rows = xp.reshape(cast(support, dtype), (*support.shape[:-3], -1, support.shape[-1]))
        condition = Conditioning.of(rows, self.shift_invariant)
        scorer = self.learn([Support(xp.reshape(condition(rows), support.shape), item_shape)])
        return score_in_batches(scorer, Queries(condition(cast(queries, dtype))))


class Fitted(NamedTuple):
    directions: Array  # (..., ways, m, d)
    state: Any = None  # whatever else `score` needs


class Classifier(Rule):
    """A rule that reduces each class to a few directions, and scores queries by their products with them."""

    @abstractmethod
    def fit(self, support: Support) -> Fitted: ...

    @abstractmethod
    def score(self, fitted: Fitted, products: Array, norms: Array) -> Array:
        """Products (..., ways, m, q) and the queries' squared lengths (..., 1, q) -> (..., ways, q)."""

    def compare(self, scores: Array) -> Array:
        """The last step, for a rule whose classes cannot be scored apart. It sees the classes of every size."""
        return scores

    def learn(self, groups: Sequence[Support]) -> Scorer:
        return FittedClassifier(self, [self.fit(support) for support in groups])


@dataclass(frozen=True)
class FittedClassifier:
    classifier: Classifier
    groups: list[Fitted]

    @property
    def width(self) -> int:
        return sum(math.prod(fitted.directions.shape[-3:-1]) for fitted in self.groups)

    def __call__(self, queries: Queries) -> Array:
        scores = [
            self.classifier.score(fitted, products_with(fitted, queries), queries.norms) for fitted in self.groups
        ]
        return self.classifier.compare(joined(scores, axis=self.groups[0].directions.ndim - 3))


def products_with(fitted: Fitted, queries: Queries) -> Array:
    """(..., ways, m, q), from one matrix product for all classes."""
    xp = namespace(fitted.directions)
    *batch, ways, m, d = fitted.directions.shape
    products = queries.products(xp.reshape(fitted.directions, (*batch, ways * m, d)))
    return xp.reshape(products, (*products.shape[:-2], ways, m, products.shape[-1]))


def squared_distances(fitted: Fitted, products: Array, norms: Array) -> Array:
    """From each query to each direction taken as a point: (..., ways, m, q)."""
    return squared_norms(fitted.directions)[..., None] - 2 * products + norms[..., None, :]


def joined(parts: Sequence[Array], axis: int) -> Array:
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts, axis=axis)


def score_in_batches(scorer: Scorer, queries: Queries) -> Array:
    *batch, count = queries.shape
    step = max(1, BATCH_VALUES // (scorer.width * math.prod(batch)))
    if step >= count:
        return scorer(queries)
    return joined([scorer(queries.part(slice(start, start + step))) for start in range(0, count, step)], axis=-1)
