"""Transformed features, and the rules that decide on them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, as_floating, namespace, row_blocks, squared_norms
from geomfsl.classifiers import Items, Rule, Support
from geomfsl.classifiers.batches import Layout
from geomfsl.classifiers.conditioning import Conditioning
from geomfsl.classifiers.model import Model, checked_choices, first_best
from geomfsl.evaluation.episodes import Episodes
from geomfsl.evaluation.stored import StoredItems
from geomfsl.labelled import Labelled
from geomfsl.methods import Method
from geomfsl.transforms import RowMap, Transform

# Transformed copies of the features may take this much together. Past it, rows are transformed as they are drawn.
COPY_BYTES = 2**29
CACHED_BYTES = 2**23  # features up to this size stay in a processor's cache
CONDITIONING_ROWS = 256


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
            return StoredItems(self, rows)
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
        chosen, places = self._decide(support[order], layout, queries[order], chunk), np.argsort(order)
        return {name: ways[places] for name, ways in chosen.items()}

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
