"""The models that `auto` weighs, and how much each counts before any label is seen."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from geomfsl.classifiers.auto.apart import Columns, OwnHeights
from geomfsl.classifiers.auto.regression import Regression
from geomfsl.classifiers.auto.views import (
    COMPRESSED,
    DIRECTIONS,
    FROM_BASE,
    RAMPED,
    RAW,
    ROOTS,
    SMOOTHED,
    STANDARDISED,
    UNIT_LENGTH,
    Kernel,
    View,
    Viewed,
    gaussian,
    linear,
    wide_gaussian,
)
from geomfsl.classifiers.batches import Layout
from geomfsl.folds import Folds

EMBEDDING, ONE_UNIT, MIXED_UNITS = range(3)
EMBEDDING_DIMENSION = 128
# Columns are in mixed units if the logarithms of their sizes deviate by more than this. Those of rectified embeddings
# deviate widely, so they get the larger limit.
MIXED_DEVIATION, RECTIFIED_DEVIATION = 1.1, 2.5
DIRECTIONS_DIMENSION = 32  # in fewer, an item's length is more and more of what it has to say
FAIR_SHOTS, FAIRNESS = 5, 4
MANY_CLASSES = 22  # past it, a linear regression on the labels begins to lose some classes among the others
CLUSTERING_BY_DIMENSION = (20, 64), (0.05, 1)  # a narrow table's classes are seldom clusters
LEAST_PRIOR = 0.01


class FittedMember(Protocol):
    def scores(self, queries: Viewed) -> np.ndarray:
        """(tasks, q, ways)."""

    def held_out(self, support: Viewed, folds: Folds) -> np.ndarray:
        """(tasks, folds, size, ways)."""


@dataclass(frozen=True)
class Model:
    fit: Callable[[Viewed, Layout], FittedMember]
    boundary: str
    size_fair: bool = True


def _boundary(kernel: Kernel) -> str:
    return "straight boundary" if kernel is linear else "curved boundary"


def labels(kernel: Kernel, ridge: float) -> Model:
    return Model(partial(Regression.fit, kernel=kernel, ridge=ridge, pooled=False), _boundary(kernel), size_fair=False)


def pooled(kernel: Kernel, ridge: float) -> Model:
    return Model(partial(Regression.fit, kernel=kernel, ridge=ridge, pooled=True), _boundary(kernel))


def own(kernel: Kernel, ridge: float) -> Model:
    return Model(partial(OwnHeights.fit, kernel=kernel, ridge=ridge), "each class's own shape", size_fair=False)


COLUMNS = Model(Columns.fit, "each column on its own")


class Member(NamedTuple):
    view: View
    model: Model
    priors: tuple[float, float, float]  # by the kind of the features
    classes: str = "any"  # how many it suits


# fmt: off
MEMBERS = [  # view,      model,                       embedding, one unit, mixed units
    Member(DIRECTIONS,   labels(wide_gaussian, 0.03), (0.38,  0.26,  0), "few"),
    Member(DIRECTIONS,   labels(gaussian, 0.1),       (0.15,  0.2,   0), "many"),
    Member(DIRECTIONS,   pooled(linear, 1),           (0.05,  0.03,  0)),
    Member(DIRECTIONS,   own(linear, 1.5),            (0.1,   0,     0)),
    Member(DIRECTIONS,   own(linear, 0.03),           (0,     0.18,  0)),
    Member(ROOTS,        labels(linear, 0.1),         (0.25,  0,     0), "few"),
    Member(ROOTS,        pooled(wide_gaussian, 0.5),  (0.05,  0,     0)),
    Member(RAW,          labels(linear, 0.4),         (0.22,  0,     0), "few"),
    Member(RAW,          pooled(gaussian, 0.3),       (0.007, 0.18,  0)),
    Member(RAW,          pooled(gaussian, 0.03),      (0,     0.16,  0.012)),
    Member(STANDARDISED, pooled(linear, 0.003),       (0,     0.04,  0.02)),
    Member(STANDARDISED, pooled(linear, 1.5),         (0,     0.06,  0)),
    Member(STANDARDISED, labels(gaussian, 0.1),       (0,     0.08,  0.012)),
    Member(STANDARDISED, COLUMNS,                     (0,     0.025, 0.18)),
    Member(COMPRESSED,   COLUMNS,                     (0,     0,     0.08)),
    Member(COMPRESSED,   labels(linear, 5),           (0,     0,     0.2), "few"),
    Member(COMPRESSED,   pooled(linear, 0.03),        (0,     0,     0.04)),
    Member(RAMPED,       pooled(linear, 0.3),         (0,     0,     0.2)),
    Member(RAMPED,       pooled(wide_gaussian, 0.1),  (0,     0,     0.1)),
    Member(RAMPED,       own(wide_gaussian, 0.1),     (0,     0,     0.16)),
    # Only with base features,
    Member(FROM_BASE,    pooled(linear, 3),           (6,     2,     0.1)),
    Member(FROM_BASE,    labels(linear, 3),           (2.5,   0.5,   0), "few"),
    # and only with a pool.
    Member(SMOOTHED,     labels(linear, 0.2),         (2,     0.6,   1), "few"),
    Member(SMOOTHED,     pooled(wide_gaussian, 0.3),  (0.6,   0.3,   1)),
]
# fmt: on


def kinds_of(support: np.ndarray) -> np.ndarray:
    """Whether each support, (tasks, n, d), looks like an embedding or a table, and in one unit or several."""
    lows, highs = support.min(axis=1), support.max(axis=1)
    sizes = np.maximum(highs, -lows)
    used = sizes > 0
    logs, columns = np.log(np.where(used, sizes, np.inf)), np.maximum(used.sum(axis=1, keepdims=True), 1)
    # The least twentieth are raised, since networks leave some dimensions all but dead.
    logs = np.where(used, np.maximum(logs, np.take_along_axis(np.sort(logs, axis=1), columns // 20, axis=1)), 0)
    deviation = np.sqrt(np.sum(used * (logs - logs.sum(axis=1, keepdims=True) / columns) ** 2 / columns, axis=1))
    if support.shape[-1] < EMBEDDING_DIMENSION:
        return np.where(deviation > MIXED_DEVIATION, MIXED_UNITS, ONE_UNIT)
    ranges = np.square(highs - lows, dtype=float)
    swamped = np.sort(ranges, axis=1)[:, -EMBEDDING_DIMENSION // 32 :].sum(axis=1) > 0.8 * ranges.sum(axis=1)
    limit = np.where(lows.min(axis=1) >= 0, RECTIFIED_DEVIATION, MIXED_DEVIATION)
    return np.where(swamped | (deviation > limit), MIXED_UNITS, EMBEDDING)


def plain_view(points: np.ndarray, wide: View = UNIT_LENGTH) -> View:
    """The one view in which distances between items like these, (n, d), mean most."""
    if kinds_of(points[None])[0] == MIXED_UNITS:
        return COMPRESSED
    return RAW if points.shape[-1] < DIRECTIONS_DIMENSION else wide


def priors(support: np.ndarray, sizes: np.ndarray, given: Collection[str], pool_relevance: np.ndarray) -> np.ndarray:
    """(tasks, members), with zero for a member that is not worth fitting.

    Held-out items cannot show that a member starves a class of one, so unequal sizes count against such members.
    They count for less beside a pool, in whose clusters one example stands for many.
    """
    recovered = sizes / (sizes + FAIR_SHOTS)  # roughly the share of a class's mean that a regression recovers
    evenness = (recovered.min() / recovered.max()) ** (1 if "pool" in given else FAIRNESS)
    few = 1 / (1 + (len(sizes) / MANY_CLASSES) ** 4)
    fits = {"any": 1, "few": few, "many": 1 - few}
    breadth = min(1, support.shape[-1] / DIRECTIONS_DIMENSION) ** 2
    clustering = np.interp(support.shape[-1], *CLUSTERING_BY_DIMENSION)
    suits = {DIRECTIONS: breadth, FROM_BASE: breadth * ("base" in given), SMOOTHED: clustering}
    table = [
        np.multiply(by_kind, (model.size_fair or evenness) * fits[classes] * suits.get(view, 1))
        for view, model, by_kind, classes in MEMBERS
    ]
    shares = np.transpose(table)[kinds_of(support)]
    shares[:, [member.view is SMOOTHED for member in MEMBERS]] *= pool_relevance[:, None] ** 2
    shares /= shares.sum(axis=1, keepdims=True)
    return shares * (shares > LEAST_PRIOR)
