"""A rule fitted to one labelled set whose classes may differ in size."""

from dataclasses import dataclass

import numpy as np

from geomfsl.arrays import Array, as_floating, cast, row_blocks
from geomfsl.classifiers.base import Rule, Scorer, joined, score_in_batches
from geomfsl.classifiers.batches import Queries, Support
from geomfsl.classifiers.conditioning import Conditioning


@dataclass(frozen=True)
class Model:
    scorer: Scorer
    condition: Conditioning
    class_rows: np.ndarray  # where each class stands among the scorer's, which are grouped by size
    dtype: object

    @staticmethod
    def fit(rule: Rule, points: Array, classes: np.ndarray, item_shape: tuple[int, ...] = ()) -> "Model":
        """From (N, d) points and their classes, numbered from 0 with none left out."""
        points = as_floating(points)
        condition = Conditioning.of(points, rule.shift_invariant)
        sizes = np.bincount(classes)
        rows = np.lexsort((classes, sizes[classes]))
        groups = [condition(points[rows[sizes[classes[rows]] == size].reshape(-1, size)]) for size in np.unique(sizes)]
        class_rows = np.argsort(np.argsort(sizes, kind="stable"))
        return Model(rule.learn(Support.grouped(groups, item_shape)), condition, class_rows, points.dtype)

    def scores(self, queries: Array) -> Array:
        """(q, d) -> (classes, q)."""
        batches = (Queries(self.condition(cast(queries[rows], self.dtype))) for rows in row_blocks(queries))
        return joined([score_in_batches(self.scorer, batch) for batch in batches], axis=-1)[self.class_rows]
