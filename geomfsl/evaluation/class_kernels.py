"""Compiled loops over a class's shots, taken as edges from the first, so that a copy's edge is exactly zero."""

import numpy as np

from geomfsl.compiled import compiled
from geomfsl.evaluation.kernels import Five, added, five_from


@compiled
def gathered_mixtures(table: np.ndarray, rows: np.ndarray, weights: np.ndarray, as_edges: bool) -> np.ndarray:
    """weights @ table[rows], for (classes, m, n) and (classes, n). With `as_edges`, later rows are less the first."""
    (classes, m, n), d, zero = weights.shape, table.shape[1], table.dtype.type(0)
    mixtures, share = np.empty((classes, m, d), table.dtype), table.dtype.type(as_edges)
    for c in range(classes):
        for start in range(1, n, 4):
            some = _first_and_four(rows[c], start)
            for a in range(m):
                own, w0 = weights[c, a, 0], weights[c, a, start]
                w1 = weights[c, a, start + 1] if start + 1 < n else zero
                w2 = weights[c, a, start + 2] if start + 2 < n else zero
                w3 = weights[c, a, start + 3] if start + 3 < n else zero
                for j in range(d):
                    first, e0, e1, e2, e3 = _first_and_edges(table, some, j, share)
                    so_far = own * first if start == 1 else mixtures[c, a, j]
                    mixtures[c, a, j] = so_far + w0 * e0 + w1 * e1 + w2 * e2 + w3 * e3
    return mixtures


@compiled
def gathered_edge_gram(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The edges' products with each other in float64, (classes, n − 1, n − 1), for rows (classes, n)."""
    classes, m = len(rows), rows.shape[1] - 1
    gram, zeros, one = np.empty((classes, m, m)), (0.0, 0.0, 0.0, 0.0, 0.0), table.dtype.type(1)
    for c in range(classes):
        for a in range(0, m, 4):
            lines = _first_and_four(rows[c], 1 + a)
            for b in range(0, a + 1, 4):
                columns = _first_and_four(rows[c], 1 + b)
                s0 = s1 = s2 = s3 = zeros
                for j in range(table.shape[1]):
                    x = _widened(_first_and_edges(table, lines, j, one))
                    y = x if a == b else _widened(_first_and_edges(table, columns, j, one))
                    s0, s1, s2, s3 = added(s0, x[1], y), added(s1, x[2], y), added(s2, x[3], y), added(s3, x[4], y)
                for i in range(min(4, m - a)):
                    sums = (s0[1:], s1[1:], s2[1:], s3[1:])[i]
                    for k in range(min(4, m - b)):
                        gram[c, a + i, b + k] = gram[c, b + k, a + i] = sums[k]
    return gram


@compiled
def cholesky_solutions(matrices: np.ndarray, common: np.ndarray) -> np.ndarray:
    """L⁻¹ @ common for each LLᵀ of matrices (count, m, m), which are too small to repay a call to LAPACK."""
    count, m, _ = matrices.shape
    solutions, both = np.empty_like(matrices), np.empty((m, 2 * m))
    for c in range(count):
        for i in range(m):
            for j in range(m):
                both[i, j], both[i, m + j] = matrices[c, i, j], common[i, j]
            for k in range(i):
                for j in range(i, 2 * m):
                    both[i, j] -= both[k, i] * both[k, j]
            scale = 1 / np.sqrt(both[i, i])
            for j in range(i, 2 * m):
                both[i, j] *= scale
            for j in range(m):
                solutions[c, i, j] = both[i, m + j]
    return solutions


@compiled
def _first_and_four(rows: np.ndarray, start: int) -> Five:
    a, b, c, d, _ = five_from(start, len(rows))
    return np.uintp(rows[0]), np.uintp(rows[a]), np.uintp(rows[b]), np.uintp(rows[c]), np.uintp(rows[d])


@compiled
def _first_and_edges(table: np.ndarray, rows: Five, j: int, share: float) -> Five:
    first = table[rows[0], j]
    x = share * first
    return first, table[rows[1], j] - x, table[rows[2], j] - x, table[rows[3], j] - x, table[rows[4], j] - x


@compiled
def _widened(x: Five) -> Five:
    return np.float64(x[0]), np.float64(x[1]), np.float64(x[2]), np.float64(x[3]), np.float64(x[4])
