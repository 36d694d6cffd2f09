"""Views as vertices: warped copies of a shot join its simplex, and a query's scores add over its own."""

import math
from dataclasses import dataclass

import numpy as np

from geomfsl.arrays import Array, namespace
from geomfsl.classifiers.base import Rule, Scorer
from geomfsl.classifiers.batches import Items, Layout, Support
from geomfsl.classifiers.regions import INHERITED
from geomfsl.methods import Method


@dataclass(frozen=True)
class Views(Rule):
    """Any rule, on items that list the features of `count` views one after another."""

    classifier: Rule
    count: int
    view_shape: tuple[int, ...]

    def __post_init__(self) -> None:
        vars(self).update({declared: getattr(self.classifier, declared) for declared in INHERITED})

    def learn(self, support: Support) -> Scorer:
        vertices = Support(self.apart(support.items), Layout(support.classes.repeat(self.count)), self.view_shape)
        return _FittedViews(self, self.classifier.learn(vertices))

    def apart(self, items: Items) -> Items:
        """(..., n, count·d) -> (..., n·count, d)."""
        return Items(namespace(items.points).reshape(items.points, (*items.shape[:-1], -1, math.prod(self.view_shape))))


@dataclass(frozen=True)
class _FittedViews:
    rule: Views
    scorer: Scorer

    @property
    def values_per_query(self) -> int:
        return self.rule.count * getattr(self.scorer, "values_per_query", math.prod(self.rule.view_shape))

    def __call__(self, queries: Items) -> Array:
        scores = self.scorer(self.rule.apart(queries))
        xp = namespace(scores)
        return xp.sum(xp.reshape(scores, (*scores.shape[:-1], -1, self.rule.count)), axis=-1)


def over_views(method: Method, views: list[np.ndarray], base_mean: np.ndarray) -> tuple[np.ndarray, Views]:
    """Each item's views in one row, and the rule that reads such rows.

    They are transformed one by one, then moved together onto their transformed mean. Unit vectors would otherwise
    average to a short one wherever they disagree, and its class would draw the others' queries.
    """
    transform, raw = method.transform.fit(base_mean.reshape(1, -1)), [maps.reshape(len(maps), -1) for maps in views]
    rows = np.stack(list(map(transform, raw)), axis=1)
    rows += (transform(np.mean(raw, axis=0)) - rows.mean(axis=1))[:, None]
    return rows.reshape(len(rows), -1), Views(method.classifier, len(views), base_mean.shape)
