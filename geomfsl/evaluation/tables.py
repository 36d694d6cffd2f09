"""Transformed features, and episodes as views of their rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, as_floating, namespace, row_blocks, squared_norms
from geomfsl.classifiers import Queries, Rule, Support
from geomfsl.classifiers.batches import once
from geomfsl.classifiers.conditioning import Conditioning
from geomfsl.geometry.ridge import contrast_origin
from geomfsl.methods import Method
from geomfsl.transforms import RowMap, Transform

# Transformed copies of the features may take this much together. Past it, rows are transformed as they are drawn.
COPY_BYTES = 2**29
CONDITIONING_ROWS = 256
# With more directions than this, a gathered copy pays for itself in a faster matrix product.
MOST_FUSED_DIRECTIONS = 40
MOST_FUSED_SHOTS = 10


@dataclass(eq=False)
class Table:
    """The features under one transform, with the rules that read them."""

    features: Array  # (N, *item_shape), as given
    transform: RowMap
    condition: Conditioning
    rules: dict[str, Rule]
    compiled: bool
    rows: Array = None  # (N, d), transformed
    norms: Array = None

    def prepared(self, items: Array) -> Array:
        return self.condition(self.transform(items.reshape(len(items), -1)))

    def store(self, budget: int) -> int:
        """Transform every row now if the copy fits in `budget` bytes. Returns the bytes taken."""
        xp, count = namespace(self.features), len(self.features)
        first = self.prepared(self.features[:1])
        size = 0
        untouched = xp is np and self.transform is as_floating and np.may_share_memory(first, self.features)
        if untouched and self.features.flags.c_contiguous:
            self.rows = np.asarray(self.features).reshape(count, -1)
        elif (size := count * first.nbytes) <= budget:
            self.rows = xp.empty((count, first.shape[1]), dtype=first.dtype, device=device(first))
            for block in row_blocks(self.features):
                self.rows[block] = self.prepared(self.features[block])
        else:
            return 0
        self.norms = squared_norms(self.rows)
        return size

    def episodes(self, support: np.ndarray, queries: np.ndarray) -> tuple[Support, Queries]:
        """From rows (episodes, ways, shots) and (episodes, q)."""
        item_shape = tuple(self.features.shape[1:])
        if self.rows is not None:
            return _StoredSupport(self, support, item_shape), _StoredQueries(self, queries)
        points = [self.prepared(self.features[rows.ravel()]).reshape(*rows.shape, -1) for rows in (support, queries)]
        return Support(points[0], item_shape), Queries(points[1])


def build_tables(
    features: Array, base: Array | None, methods: Mapping[str, Method], draws: int, compiled: bool
) -> list[Table]:
    """One table for all the methods that can share it. `draws` is how many rows the episodes will read."""
    by_transform: list[tuple[Transform, dict[str, Rule]]] = []
    for name, method in methods.items():
        rules = next((rules for transform, rules in by_transform if transform == method.transform), None)
        if rules is None:
            by_transform.append((method.transform, rules := {}))
        rules[name] = method.classifier

    sample = features[:: max(1, len(features) // CONDITIONING_ROWS)]
    sample = as_floating(sample.reshape(len(sample), -1))
    tables = []
    for transform, rules in by_transform:
        row_map = transform.fit(base)
        transformed = row_map(sample)
        centring = Conditioning.of(transformed, shift_invariant=True)
        if not centring.changes_points:
            tables.append(Table(features, row_map, centring, rules, compiled))
            continue
        for invariant in (True, False):
            if some := {name: rule for name, rule in rules.items() if rule.shift_invariant == invariant}:
                tables.append(Table(features, row_map, Conditioning.of(transformed, invariant), some, compiled))
    budget = COPY_BYTES
    for table in tables if draws > len(features) else ():
        budget -= table.store(budget)
    return tables


class _StoredSupport(Support):
    def __init__(self, table: Table, rows: np.ndarray, item_shape: tuple[int, ...]) -> None:
        self._table, self._rows, self._episode = table, rows, None
        self.shots, self.dimension, self.item_shape = rows.shape[-1], table.rows.shape[1], item_shape

    @property
    @once
    def points(self) -> Array:
        return self._table.rows[self._rows]

    @property
    @once
    def means(self) -> Array:
        if not self._table.compiled or self.shots == 1:
            return super().means
        from geomfsl.evaluation.kernels import gathered_means

        means = gathered_means(self._table.rows, np.ascontiguousarray(self._rows).reshape(-1, self.shots))
        return means.reshape(*self._rows.shape[:-1], 1, self.dimension)

    @property
    @once
    def gram(self) -> Array:
        if not self._fuses_contrasts:
            return super().gram
        from geomfsl.evaluation.kernels import gathered_gram

        return gathered_gram(*self._contrasts).reshape(*self._rows.shape[:-1], self.shots - 1, -1)

    def mean_and_mixtures(self, weights: Array) -> Array:
        if not self._fuses_contrasts:
            return super().mean_and_mixtures(weights)
        from geomfsl.evaluation.kernels import gathered_mixtures

        weights, means = weights.reshape(-1, *weights.shape[-2:]), self.means.reshape(-1, self.dimension)
        return gathered_mixtures(*self._contrasts, weights, means).reshape(*self._rows.shape, -1)

    @property
    def _fuses_contrasts(self) -> bool:
        return self._table.compiled and 1 < self.shots <= min(MOST_FUSED_SHOTS, self.dimension)

    @property
    @once
    def _contrasts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scatter factor, as the table's rows less an origin for each class."""
        table, rows = self._table.rows, self._rows.reshape(-1, self.shots)
        origins = contrast_origin(table[rows[:, 0]], self.means.reshape(len(rows), -1), self.shots)
        return table, np.ascontiguousarray(rows[:, 1:]), origins


class _StoredQueries(Queries):
    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self._table, self._rows, self.shape = table, rows, rows.shape

    @property
    @once
    def points(self) -> Array:
        return self._table.rows[self._rows]

    @property
    @once
    def norms(self) -> Array:
        return self._table.norms[self._rows][..., None, :]

    def part(self, which: slice) -> Queries:
        return _StoredQueries(self._table, self._rows[..., which])

    def products(self, directions: Array) -> Array:
        table = self._table
        if not table.compiled or directions.shape[-2] > MOST_FUSED_DIRECTIONS or directions.dtype != table.rows.dtype:
            return super().products(directions)
        from geomfsl.evaluation.kernels import gathered_products

        return gathered_products(table.rows, np.ascontiguousarray(self._rows), np.ascontiguousarray(directions))
