"""Compiled loops that read rows straight from the feature table, so that no gathered copy is written."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from geomfsl.compiled import compiled

BAND_ROWS = 8
CACHE_LINE = 64


def _prefetch_hint(_: Any, address: Any) -> Any:
    """A hint to fetch the line at an address into the second-level cache. It cannot fault."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(call, [builder.inttoptr(arguments[0], pointer), flag(0), flag(2), flag(1)])

    return numba.void(address), emit


_prefetch: Any = intrinsic(_prefetch_hint)


@compiled
def gathered_means(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """table[rows].mean(axis=1), for rows (classes, shots)."""
    classes, shots = rows.shape
    means = np.zeros((classes, table.shape[1]), table.dtype)
    share = table.dtype.type(1 / shots)
    for c in range(classes):
        mean = means[c]
        for shot in range(shots):
            row = table[rows[c, shot]]
            for byte in range(0, min(table.strides[0], 8 * CACHE_LINE), CACHE_LINE):  # the hardware fetches the rest
                _prefetch(np.intp(table.ctypes.data) + rows[min(c + 1, classes - 1), shot] * table.strides[0] + byte)
            for j in range(len(row)):
                mean[j] += share * row[j]
    return means


@compiled
def gathered_gram(table: np.ndarray, rows: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """X @ X.mT in float64, where X = table[rows] − origins, for rows (classes, m) and origins (classes, d)."""
    classes, m = rows.shape
    d = table.shape[1]
    gram, moved = np.empty((classes, m, m)), np.empty((m, d))
    for c in range(classes):
        for a in range(m):
            row, origin, x = table[rows[c, a]], origins[c], moved[a]
            for j in range(d):
                x[j] = row[j] - origin[j]
            for b in range(a + 1):
                total = 0.0
                for j in range(d):
                    total += x[j] * moved[b, j]
                gram[c, a, b] = gram[c, b, a] = total
    return gram


@compiled
def gathered_mixtures(
    table: np.ndarray, rows: np.ndarray, origins: np.ndarray, weights: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """The row `first`, then the rows of weights @ (table[rows] − origins): (classes, 1 + m, d)."""
    classes, m = rows.shape
    d = table.shape[1]
    mixtures, moved = np.empty((classes, 1 + m, d), table.dtype), np.empty(d, table.dtype)
    for c in range(classes):
        for j in range(d):
            mixtures[c, 0, j] = first[c, j]
        mixtures[c].ravel()[d:] = 0  # class by class, so that it is still in cache when it is added to
        for b in range(m):
            row, origin = table[rows[c, b]], origins[c]
            for j in range(d):
                moved[j] = row[j] - origin[j]
            for a in range(m):
                weight, mixture = table.dtype.type(weights[c, a, b]), mixtures[c, 1 + a]
                if weight != 0:
                    for j in range(d):
                        mixture[j] += weight * moved[j]
    return mixtures


@compiled
def gathered_products(table: np.ndarray, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """directions @ table[rows].mT, for rows (episodes, q) and directions (episodes, m, d).

    Tiles of two rows by five directions keep ten sums in registers. A tile at the edge repeats its last line.
    Rows go in bands that stay in cache, and each tile asks memory for its share of the next band.
    """
    episodes, q = rows.shape
    m, d = directions.shape[1:]
    products = np.empty((episodes, m, q), table.dtype)
    zero, order, row_bytes = table.dtype.type(0), rows.ravel(), table.strides[0]
    share = -(-row_bytes // (CACHE_LINE * ((m + 4) // 5))) * CACHE_LINE
    for e in range(episodes):
        w, out = directions[e], products[e]
        for band in range(0, q, BAND_ROWS):
            for k0 in range(0, m, 5):
                k1, k2, k3, k4 = min(k0 + 1, m - 1), min(k0 + 2, m - 1), min(k0 + 3, m - 1), min(k0 + 4, m - 1)
                for a in range(band, min(band + BAND_ROWS, q), 2):
                    b = min(a + 1, q - 1)
                    for later in order[e * q + a + BAND_ROWS : e * q + b + BAND_ROWS + 1]:
                        for byte in range(k0 // 5 * share, min((k0 // 5 + 1) * share, row_bytes), CACHE_LINE):
                            _prefetch(np.intp(table.ctypes.data) + later * row_bytes + byte)
                    ra, rb = rows[e, a], rows[e, b]
                    x0 = x1 = x2 = x3 = x4 = y0 = y1 = y2 = y3 = y4 = zero
                    for j in range(d):
                        x, y = table[ra, j], table[rb, j]
                        w0, w1, w2, w3, w4 = w[k0, j], w[k1, j], w[k2, j], w[k3, j], w[k4, j]
                        x0, x1, x2, x3, x4 = x0 + w0 * x, x1 + w1 * x, x2 + w2 * x, x3 + w3 * x, x4 + w4 * x
                        y0, y1, y2, y3, y4 = y0 + w0 * y, y1 + w1 * y, y2 + w2 * y, y3 + w3 * y, y4 + w4 * y
                    out[k0, a], out[k1, a], out[k2, a], out[k3, a], out[k4, a] = x0, x1, x2, x3, x4
                    out[k0, b], out[k1, b], out[k2, b], out[k3, b], out[k4, b] = y0, y1, y2, y3, y4
    return products
