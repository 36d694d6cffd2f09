"""One product of the raw features for several methods at once.

An episode's support and the base mean span few dimensions. Coordinates in that span follow from the raw inner products,
and centring and scaling act on them as on the features. Rules that read only inner products with the support, and the
queries' lengths, then run unchanged on these short vectors.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geomfsl.arrays import Array, row_blocks, squared_norms, to_numpy
from geomfsl.classifiers import (
    KNN,
    Centroid,
    Cosine,
    FairCentroid,
    Items,
    NearestNeighbour,
    RidgeSimplex,
    Simplex,
    Support,
)
from geomfsl.classifiers.batches import Layout
from geomfsl.classifiers.model import Model, best_classes
from geomfsl.evaluation.episodes import Episodes
from geomfsl.evaluation.stored import MOST_FUSED_DIRECTIONS
from geomfsl.evaluation.tables import Table, build_tables, chunks
from geomfsl.labelled import Labelled
from geomfsl.methods import Method, as_method
from geomfsl.transforms import CL2N, L2N, Center, Unchanged, column_means

# Exactly these, since a subclass may read the coordinates themselves.
RULES = (Centroid, FairCentroid, Cosine, NearestNeighbour, KNN, Simplex, RidgeSimplex)
CENTRES_AND_SCALES = {Unchanged: (False, False), Center: (True, False), L2N: (False, True), CL2N: (True, True)}
# Below these, the shared product costs more than it saves.
FEWEST_METHODS, DIMENSIONS_PER_SHOT = 4, 8
# A shot with less than this share of its squared length outside the others' span would lose digits.
# Its episode runs on the features themselves.
LEAST_PIVOT = 1e-3
TRIAL_EPISODES, MOST_RERUN, MOST_FLIPS = 20, 0.1, 1e-4


@dataclass(eq=False)
class _View:
    """A transform, as a shift of the first coordinate and two numbers for each row."""

    table: Table
    shift: float
    scales: np.ndarray | None
    norms: np.ndarray


class _Queries(Items):
    """Their parts outside the span show only in their lengths."""

    def __init__(self, points: np.ndarray, norms: np.ndarray) -> None:
        super().__init__(points)
        self._norms = norms

    @property
    def norms(self) -> Array:
        return self._norms[..., None, :]

    def part(self, which: slice) -> Items:
        return _Queries(self.points[..., which, :], self._norms[..., which])


class Spans:
    """Decides for its methods as their tables would."""

    def __init__(self, raw: Table, tables: list[Table], methods: Mapping[str, Method]) -> None:
        self.data, self._rows = raw.data, raw.rows
        self.rules = {name: rule for table in tables for name, rule in table.rules.items()}
        mean = np.zeros(raw.data.dimension) if raw.data.base is None else to_numpy(column_means(raw.data.base))
        length, mean = float(np.linalg.norm(mean)), mean.astype(raw.rows.dtype)
        self._along_mean = raw.rows @ (mean / (length or 1))
        centred = np.concatenate([squared_norms(raw.rows[block] - mean) for block in row_blocks(raw.rows)])
        self._views = []
        for table in tables:
            centres, scales = CENTRES_AND_SCALES[type(methods[next(iter(table.rules))].transform)]
            norms = centred if centres else raw.norms
            factors = 1 / np.sqrt(np.where(norms > 0, norms, 1)) if scales else None
            self._views.append(_View(table, length * centres, factors, np.sign(norms) if scales else norms))

    @staticmethod
    def if_faster(data: Labelled, methods: Mapping[str, Method], first: Episodes) -> "Spans | None":
        """For those of the methods that can share a product."""
        methods = {
            name: method
            for name, method in methods.items()
            if type(method.classifier) in RULES and type(method.transform) in CENTRES_AND_SCALES
        }
        most_shots = min(MOST_FUSED_DIRECTIONS, data.dimension // DIMENSIONS_PER_SHOT)
        if len(methods) < FEWEST_METHODS or np.diff(first.edges[1]).max() > most_shots:
            return None
        (raw,) = build_tables(data, {"": as_method("centroid")}, draws=len(data.classes) + 1, compiled=True)
        tables = build_tables(data, methods, draws=0, compiled=False)
        if raw.rows is None or any(table.condition.changes_points for table in (raw, *tables)):
            return None
        spans = Spans(raw, tables, methods)
        return spans if spans._passes(first.part(0, TRIAL_EPISODES)) else None

    def _passes(self, trial: Episodes) -> bool:
        """Features of low rank would run most episodes twice. Coarse ones have ties that rounding would break."""
        pivots, flips = [], []
        for which, layout, support, count in trial.batches():
            queries = trial.query_rows[trial.edges[2, which, None] + np.arange(count)]
            pivots.append(self._coordinates(support, queries)[1])
            together = self.decide(support, layout, queries, len(which))
            flips += [ways != together[name] for name, ways in self._apart(support, layout, queries).items()]
        reruns = np.mean(np.concatenate(pivots) < LEAST_PIVOT)
        return bool(reruns <= MOST_RERUN and np.concatenate(flips, axis=None).mean() <= MOST_FLIPS)

    def chunk_rows(self, first: Episodes, values: int) -> int:
        return values // int(first.edges[1, 1])

    def decide(self, support: np.ndarray, layout: Layout, queries: np.ndarray, chunk: int) -> dict[str, np.ndarray]:
        chosen = {name: np.empty(queries.shape, np.min_scalar_type(layout.ways)) for name in self.rules}
        count, pivots = support.shape[1], np.empty(len(support))
        for part in chunks(len(support), chunk):
            coordinates, pivots[part] = self._coordinates(support[part], queries[part])
            rows = np.hstack([support[part], queries[part]])
            for view in self._views:
                moved = coordinates.copy() if view.scales is None else coordinates * view.scales[rows][:, None]
                moved[:, 0] -= view.shift * (1 if view.scales is None else view.scales[rows])
                known = Support(Items(np.ascontiguousarray(moved[..., :count].mT)), layout)
                asked = _Queries(moved[..., count:].mT, view.norms[queries[part]])
                for name, rule in view.table.rules.items():
                    chosen[name][part] = best_classes(Model.learn(rule, known)(asked), name)
        if (unsure := pivots < LEAST_PIVOT).any():
            for name, ways in self._apart(support[unsure], layout, queries[unsure]).items():
                chosen[name][unsure] = ways
        return chosen

    def _apart(self, support: np.ndarray, layout: Layout, queries: np.ndarray) -> dict[str, np.ndarray]:
        by_table = (view.table.decide(support, layout, queries, TRIAL_EPISODES) for view in self._views)
        return {name: ways for chosen in by_table for name, ways in chosen.items()}

    def _coordinates(self, support: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from geomfsl.evaluation.kernels import span_coordinates

        return span_coordinates(
            self._rows, np.hstack([support, queries]), support.shape[1], self._along_mean, LEAST_PIVOT
        )
