"""Transformed features, and episodes as views of their rows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, as_floating, namespace, row_blocks, squared_norms
from geomfsl.classifiers import Items, Rule, Shots, Support
from geomfsl.classifiers.batches import Layout, once
from geomfsl.classifiers.conditioning import Conditioning
from geomfsl.classifiers.model import Model, checked_choices, first_best
from geomfsl.evaluation.episodes import Episodes
from geomfsl.geometry.ridge import rank_tolerance, scatter_factor, with_ridge
from geomfsl.labelled import Labelled
from geomfsl.methods import Method
from geomfsl.transforms import RowMap, Transform

# Transformed copies of the features may take this much together. Past it, rows are transformed as they are drawn.
COPY_BYTES = 2**29
CACHED_BYTES = 2**23  # features up to this size stay in a processor's cache
CONDITIONING_ROWS = 256
# With more directions than this, a gathered copy pays for itself in a faster matrix product.
MOST_FUSED_DIRECTIONS = 40
MOST_FUSED_SHOTS = 10
MOST_FUSED_GRAM = 100


@dataclass(eq=False)
class Table:
    """The features under one transform, with the rules that read them."""

    data: Labelled
    transform: RowMap
    condition: Conditioning
    rules: dict[str, Rule]
    compiled: bool
    base: np.ndarray | None
    rows: Array = None  # (N, d), transformed
    norms: Array = None

    def prepared(self, items: Array) -> Array:
        return self.condition(self.transform(items.reshape(len(items), -1)))

    def store(self, budget: int) -> int:
        """Transform every row now if the copy fits in `budget` bytes. Returns the bytes taken."""
        xp, count = namespace(self.data.features), len(self.data.features)
        first = self.prepared(self.data.features[:1])
        size = 0
        untouched = xp is np and self.transform is as_floating and np.may_share_memory(first, self.data.features)
        if untouched and self.data.features.flags.c_contiguous:
            self.rows = np.asarray(self.data.features).reshape(count, -1)
        elif (size := count * first.nbytes) <= budget:
            self.rows = xp.empty((count, first.shape[1]), dtype=first.dtype, device=device(first))
            for block in row_blocks(self.data.features):
                self.rows[block] = self.prepared(self.data.features[block])
        else:
            return 0
        self.norms = squared_norms(self.rows)
        return size

    def items(self, rows: np.ndarray) -> Items:
        """From rows (episodes, n)."""
        if self.rows is not None:
            return _StoredItems(self, rows)
        return Items(self.prepared(self.data.features[rows.ravel()]).reshape(*rows.shape, -1))

    def support(self, rows: np.ndarray, layout: Layout) -> Support:
        data = self.data
        names = data.names[data.classes[rows[..., layout.firsts]]]
        return Support(
            self.items(rows),
            layout,
            data.item_shape,
            names,
            None if data.groups is None else data.groups[rows],
            self.base,
            columns=data.columns,
        )

    def chunk_rows(self, first: Episodes, values: int) -> int:
        """How many drawn rows fill so many values. Fitting an episode also lets a rule refuse before threads start."""
        _, layout, rows, queries = next(first.part(0, 1).batches())
        support = self.support(rows, layout)
        per_query = max(Model.learn(rule, support).values_per_query for rule in self.rules.values())
        gathered = rows.size + (0 if self.compiled and self.rows is not None else queries)
        return values * (rows.size + queries) // (gathered * self.data.dimension + per_query * queries)

    def decide(self, support: np.ndarray, layout: Layout, queries: np.ndarray, chunk: int) -> dict[str, np.ndarray]:
        """Each rule's choice for each query, from rows (episodes, n) and (episodes, q)."""
        if not self.compiled or self.data.features.nbytes <= CACHED_BYTES:
            return self._decide(support, layout, queries, chunk)
        # Episodes of the same classes run one after another, while those classes' rows are in the cache.
        order = np.lexsort(self.data.classes[support[:, layout.firsts]].T[::-1])
        chosen = self._decide(support[order], layout, queries[order], chunk)
        return {name: ways[np.argsort(order)] for name, ways in chosen.items()}

    def _decide(self, support: np.ndarray, layout: Layout, queries: np.ndarray, chunk: int) -> dict[str, np.ndarray]:
        chosen: dict[str, list[Array]] = {name: [] for name in self.rules}
        for part in chunks(len(queries), chunk):
            known, asked = self.support(support[part], layout), self.items(queries[part])
            for name, rule in self.rules.items():
                chosen[name].append(first_best(Model.learn(rule, known)(asked)))
        xp, dtype = namespace(self.data.features), np.min_scalar_type(layout.ways)
        return {
            name: checked_choices(xp.concat(parts), layout.ways, name).astype(dtype) for name, parts in chosen.items()
        }


def chunks(count: int, most: int) -> Iterator[slice]:
    """As few and as even as can be."""
    size = math.ceil(count / math.ceil(count / most))
    return (slice(start, start + size) for start in range(0, count, size))


def build_tables(data: Labelled, methods: Mapping[str, Method], draws: int, compiled: bool) -> list[Table]:
    """One table for all the methods that can share it. `draws` is how many rows the episodes will read."""
    by_transform: list[tuple[Transform, dict[str, Rule]]] = []
    for name, method in methods.items():
        rules = next((rules for transform, rules in by_transform if transform == method.transform), None)
        if rules is None:
            by_transform.append((method.transform, rules := {}))
        rules[name] = method.classifier

    sample = data.features[:: max(1, len(data.classes) // CONDITIONING_ROWS)]
    sample = as_floating(sample.reshape(len(sample), -1))
    tables = []
    for transform, rules in by_transform:
        row_map = transform.fit(data.base)
        transformed = row_map(sample)
        is_far = Conditioning.of(transformed, shift_invariant=True).changes_points
        by_need: dict[bool | None, dict[str, Rule]] = {}
        for name, rule in rules.items():
            by_need.setdefault(rule.shift_invariant if is_far and rule.uses_products else None, {})[name] = rule
        for invariant, some in by_need.items():
            condition = Conditioning() if invariant is None else Conditioning.of(transformed, invariant)
            tables.append(Table(data, row_map, condition, some, compiled, data.base_mean(transform)))
    budget = COPY_BYTES
    for table in tables if draws > len(data.classes) else ():
        budget -= table.store(budget)
    return tables


class _StoredShots(Shots):
    def __init__(self, table: Table, rows: np.ndarray, support: Items) -> None:
        self._table, self._rows, self._support = table, rows, support
        self.shots, self.dimension = rows.shape[-1], support.dimension

    @property
    @once
    def points(self) -> Array:
        return self._table.rows[self._rows]

    @property
    @once
    def means(self) -> Array:
        if not self._table.compiled or self.shots == 1:
            return super().means
        return self._mixtures(np.zeros((*self._rows.shape[:-1], 0, self.shots - 1)))

    @property
    @once
    def gram(self) -> Array:
        if not self._fuses_contrasts:
            return super().gram
        from geomfsl.evaluation.class_kernels import gathered_edge_gram

        contrasts, of_edges = _contrasts(self.shots), gathered_edge_gram(self._table.rows, self._by_class)
        gram = _times(_times(of_edges, contrasts.T).mT, contrasts.T)
        return gram.reshape(*self._rows.shape[:-1], *contrasts.shape)

    def mean_and_basis(self, ridge: Array) -> Array:
        if not self._fuses_contrasts:
            return super().mean_and_basis(ridge)
        from geomfsl.evaluation.class_kernels import cholesky_solutions

        contrasts, gram = _contrasts(self.shots), with_ridge(self.gram, ridge, rank_tolerance(self._table.rows))
        return self._mixtures(cholesky_solutions(gram.reshape(-1, *contrasts.shape), contrasts).reshape(gram.shape))

    def _mixtures(self, of_edges: np.ndarray) -> np.ndarray:
        """Each class's mean, then these mixtures, (..., ways, m, shots − 1), of the edges from its first shot."""
        from geomfsl.evaluation.class_kernels import gathered_mixtures

        weights = np.zeros((*of_edges.shape[:-2], 1 + of_edges.shape[-2], self.shots), self._table.rows.dtype)
        weights[..., 0, :], weights[..., 0, 0], weights[..., 1:, 1:] = 1 / self.shots, 1, of_edges
        mixtures = gathered_mixtures(self._table.rows, self._by_class, weights.reshape(-1, *weights.shape[-2:]))
        return mixtures.reshape(*weights.shape[:-1], self.dimension)

    @property
    def _fuses_contrasts(self) -> bool:
        return self._table.compiled and 1 < self.shots <= min(MOST_FUSED_SHOTS, self.dimension)

    @property
    def _by_class(self) -> np.ndarray:
        return np.ascontiguousarray(self._rows).reshape(-1, self.shots)


@cache
def _contrasts(shots: int) -> np.ndarray:
    """The matrix that takes the edges from a class's first shot to its scatter factor."""
    vertices = np.eye(shots)[:, 1:]
    return scatter_factor(vertices, vertices.mean(axis=0, keepdims=True))


def _times(matrices: np.ndarray, common: np.ndarray) -> np.ndarray:
    """In one product, rather than one for each small matrix."""
    return (matrices.reshape(-1, len(common)) @ common).reshape(matrices.shape)


class _CompiledItems(Items):
    """For small products, in which BLAS would spend most of its time rearranging the points."""

    def alike(self, points: Array) -> Items:
        return _CompiledItems(points)

    def products(self, directions: Array) -> Array:
        if directions.shape[-2] > MOST_FUSED_DIRECTIONS or directions.dtype != self.points.dtype:
            return super().products(directions)
        from geomfsl.evaluation.kernels import gathered_products

        table = np.ascontiguousarray(self.points).reshape(-1, self.dimension)
        return gathered_products(table, np.arange(len(table)).reshape(self.shape), np.ascontiguousarray(directions))


class _StoredItems(Items):
    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self._table, self._rows, self.shape, self.dimension = table, rows, list(rows.shape), table.rows.shape[1]

    @property
    @once
    def points(self) -> Array:
        return self._table.rows[self._rows]

    @property
    @once
    def norms(self) -> Array:
        return self._table.norms[self._rows][..., None, :]

    def part(self, which: slice) -> Items:
        return _StoredItems(self._table, self._rows[..., which])

    def alike(self, points: Array) -> Items:
        return _CompiledItems(points) if self._table.compiled else Items(points)

    def shots(self, positions: np.ndarray | slice, shots: int) -> Shots:
        return _StoredShots(self._table, self._rows[..., positions].reshape(*self.shape[:-1], -1, shots), self)

    def products(self, directions: Array) -> Array:
        if not self._fuses(directions):
            return super().products(directions)
        from geomfsl.evaluation.kernels import gathered_products

        return gathered_products(self._table.rows, np.ascontiguousarray(self._rows), np.ascontiguousarray(directions))

    def gram_lines(self, which: slice) -> Array:
        if not self._table.compiled or self.shape[-1] > MOST_FUSED_GRAM or self.part(which).shape != self.shape:
            return super().gram_lines(which)
        from geomfsl.evaluation.kernels import gathered_gram

        return gathered_gram(self._table.rows, np.ascontiguousarray(self._rows))

    def mixtures(self, weights: Array) -> Array:
        if not self._fuses(weights) or self.shape[-1] == 1:
            return super().mixtures(weights)
        from geomfsl.evaluation.class_kernels import gathered_mixtures

        of_first_and_edges = np.broadcast_to(weights, (*self.shape[:-1], *weights.shape[-2:])).copy()
        of_first_and_edges[..., 0] = weights.sum(axis=-1)
        return gathered_mixtures(self._table.rows, np.ascontiguousarray(self._rows), of_first_and_edges)

    def _fuses(self, lines: Array) -> bool:
        table = self._table
        return table.compiled and lines.shape[-2] <= MOST_FUSED_DIRECTIONS and lines.dtype == table.rows.dtype
