"""Compiled loops that read rows straight from the feature table, so that no gathered copy is written."""

from typing import Any

import numpy as np

from geomfsl.compiled import compiled

Five = tuple[Any, Any, Any, Any, Any]

# 25 running sums need the 32 vector registers of AVX-512 or ARM. With 16 there is room for 10.
_EXTENSIONS = np.show_config("dicts").get("SIMD Extensions", {})
_SIMD = {*_EXTENSIONS.get("baseline", ()), *_EXTENSIONS.get("found", ())}
TILE_LINES = 5 if _SIMD & {"X86_V4", "AVX512F", "ASIMD"} else 2


@compiled
def gathered_products(table: np.ndarray, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """directions @ table[rows].mT, for rows (episodes, q) and directions (episodes, m, d)."""
    episodes, q = rows.shape
    m = directions.shape[1]
    products, every = np.empty((episodes, m, q), table.dtype), np.arange(m)
    for e in range(episodes):
        _products(directions[e], every, table, rows[e], products[e])
    return products


@compiled
def gathered_gram(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """table[rows] @ table[rows].mT, for rows (episodes, n)."""
    episodes, n = rows.shape
    gram, strip = np.empty((episodes, n, n), table.dtype), np.empty((n, 5), table.dtype)
    for e in range(episodes):
        for start in range(0, n, 5):
            stop = min(start + 5, n)
            _products(table, rows[e, :stop], table, rows[e, start:stop], strip)
            for i in range(stop):
                for j in range(start, stop):
                    gram[e, i, j] = gram[e, j, i] = strip[i, j - start]
    return gram


@compiled
def span_coordinates(
    table: np.ndarray, rows: np.ndarray, count: int, first: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """For rows (episodes, n), their coordinates (episodes, 1 + count, n) in an orthonormal basis, by Cholesky.

    The basis is the direction along which each of the table's rows has the coordinate `first`, then what each of an
    episode's first `count` rows adds. Also gives each episode's least pivot, as a share of its row's squared length.
    A row whose share is under `least` adds nothing.
    """
    episodes, n = rows.shape
    coordinates, pivots = np.empty((episodes, 1 + count, n), table.dtype), np.ones(episodes)
    for e in range(episodes):
        out = coordinates[e]
        _products(table, rows[e, :count], table, rows[e], out[1:])
        for j in range(n):
            out[0, j] = first[rows[e, j]]
        for i in range(count):
            line, length = out[1 + i], out[1 + i, i]
            for k in range(1 + i):
                earlier, weight = out[k], out[k, i]
                for j in range(n):
                    line[j] -= weight * earlier[j]
            share = line[i] / length if length > 0 else 0.0
            pivots[e] = min(pivots[e], share)
            scale = table.dtype.type(1 / np.sqrt(line[i]) if share >= least else 0)
            for j in range(n):
                line[j] *= scale
    return coordinates, pivots


@compiled
def _products(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out = left[left_rows] @ right[rows].T.

    A tile keeps its sums in registers, and five rows streaming from memory. One at the edge repeats its last line.
    """
    zero = right.dtype.type(0)
    for start in range(0, len(rows), 5):
        columns = a0, a1, a2, a3, a4 = five_from(start, len(rows))
        r0, r1, r2, r3, r4 = rows[a0], rows[a1], rows[a2], rows[a3], rows[a4]
        for k in range(0, len(left_rows), TILE_LINES):
            k0, k1, k2, k3, k4 = five_from(k, len(left_rows))
            l0, l1, l2, l3, l4 = left_rows[k0], left_rows[k1], left_rows[k2], left_rows[k3], left_rows[k4]
            s0 = s1 = s2 = s3 = s4 = (zero, zero, zero, zero, zero)
            for j in range(right.shape[1]):
                x = right[r0, j], right[r1, j], right[r2, j], right[r3, j], right[r4, j]
                s0, s1 = added(s0, left[l0, j], x), added(s1, left[l1, j], x)
                if TILE_LINES == 5:
                    s2, s3, s4 = added(s2, left[l2, j], x), added(s3, left[l3, j], x), added(s4, left[l4, j], x)
            _store(out, k0, columns, s0)
            _store(out, k1, columns, s1)
            if TILE_LINES == 5:
                _store(out, k2, columns, s2)
                _store(out, k3, columns, s3)
                _store(out, k4, columns, s4)


@compiled
def five_from(start: int, count: int) -> Five:
    """Unsigned, which spares each use a test for a negative index."""
    first, last, one = np.uintp(start), np.uintp(count - 1), np.uintp(1)
    second = min(first + one, last)
    third = min(second + one, last)
    fourth = min(third + one, last)
    return first, second, third, fourth, min(fourth + one, last)


@compiled
def _store(out: np.ndarray, line: int, at: Five, sums: Five) -> None:
    out[line, at[0]], out[line, at[1]], out[line, at[2]], out[line, at[3]], out[line, at[4]] = sums


@compiled
def added(sums: Five, weight: float, x: Five) -> Five:
    a, b, c, d, e = sums
    return a + weight * x[0], b + weight * x[1], c + weight * x[2], d + weight * x[3], e + weight * x[4]
