"""Support and queries as row numbers of a table, which compiled loops read in place."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from geomfsl.arrays import Array
from geomfsl.classifiers import Items, Shots
from geomfsl.classifiers.batches import once
from geomfsl.geometry.ridge import rank_tolerance, scatter_factor, with_ridge

if TYPE_CHECKING:
    from geomfsl.evaluation.tables import Table

# With more directions than this, a gathered copy pays for itself in a faster matrix product.
MOST_FUSED_DIRECTIONS = 40
MOST_FUSED_SHOTS = 10
MOST_FUSED_GRAM = 100


class _TableRows:
    """Gathered only if a rule asks for the points themselves."""

    _table: "Table"
    _rows: np.ndarray

    @property
    @once
    def points(self) -> Array:
        return self._table.rows[self._rows]


class _StoredShots(_TableRows, Shots):
    def __init__(self, table: "Table", rows: np.ndarray, support: Items) -> None:
        self._table, self._rows, self._support = table, rows, support
        self.shots, self.dimension = rows.shape[-1], support.dimension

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
        by_class = weights.reshape(-1, *weights.shape[-2:])
        mixtures = gathered_mixtures(self._table.rows, self._by_class, by_class, as_edges=True)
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
        if not _fuses(directions, self.points):
            return super().products(directions)
        table = np.ascontiguousarray(self.points).reshape(-1, self.dimension)
        return _fused_products(table, np.arange(len(table)).reshape(self.shape), directions)


class StoredItems(_TableRows, Items):
    def __init__(self, table: "Table", rows: np.ndarray) -> None:
        self._table, self._rows, self.shape, self.dimension = table, rows, list(rows.shape), table.rows.shape[1]

    @property
    @once
    def norms(self) -> Array:
        return self._table.norms[self._rows][..., None, :]

    def part(self, which: slice) -> Items:
        return StoredItems(self._table, self._rows[..., which])

    def alike(self, points: Array) -> Items:
        return _CompiledItems(points) if self._table.compiled else Items(points)

    def shots(self, positions: np.ndarray | slice, shots: int) -> Shots:
        return _StoredShots(self._table, self._rows[..., positions].reshape(*self.shape[:-1], -1, shots), self)

    def products(self, directions: Array) -> Array:
        if not (self._table.compiled and _fuses(directions, self._table.rows)):
            return super().products(directions)
        return _fused_products(self._table.rows, self._rows, directions)

    def gram_lines(self, which: slice) -> Array:
        if not self._table.compiled or self.shape[-1] > MOST_FUSED_GRAM or self.part(which).shape != self.shape:
            return super().gram_lines(which)
        from geomfsl.evaluation.kernels import gathered_gram

        return gathered_gram(self._table.rows, np.ascontiguousarray(self._rows))

    def mixtures(self, weights: Array) -> Array:
        if not (self._table.compiled and _fuses(weights, self._table.rows)) or self.shape[-1] == 1:
            return super().mixtures(weights)
        from geomfsl.evaluation.class_kernels import gathered_mixtures

        weights = np.broadcast_to(weights, (*self.shape[:-1], *weights.shape[-2:])).copy()
        return gathered_mixtures(self._table.rows, np.ascontiguousarray(self._rows), weights, as_edges=False)


def _fuses(lines: np.ndarray, points: np.ndarray) -> bool:
    return lines.shape[-2] <= MOST_FUSED_DIRECTIONS and lines.dtype == points.dtype


def _fused_products(table: np.ndarray, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    from geomfsl.evaluation.kernels import gathered_products

    return gathered_products(table, np.ascontiguousarray(rows), np.ascontiguousarray(directions))
