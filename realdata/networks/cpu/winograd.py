"""3×3 convolution by Winograd's F(4×4, 3×3), fused with the ReLU before it and the pooling after it.

A 4×4 tile of outputs is Aᵀ[(G w Gᵀ) ⊙ (Bᵀ d B)]A for its 6×6 inputs d (Lavin and Gray 2016): 36 products where the
definition has 144. Maps are (N, H, W, C) with C a multiple of `LANES`, and tiles are numbered in that order.
"""

from typing import Any

import numpy as np
from numba import njit

from geomfsl.compiled import compiled
from realdata.networks.cpu.lanes import LANES, if_greater, load, repeat, store

G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]], np.float32) / 24
FILTERS = 64
GROUP = 24  # tiles to a product: few enough to stay in cache, and a multiple of 4
_SLOTS = 37  # one more than a tile needs, so that tiles fall in different cache sets

# These never allocate, so they can do without reference counts, which cost more than their arithmetic.
_inner: Any = njit(forceinline=True, _nrt=False, error_model="numpy")  # type: ignore[call-overload]


@_inner
def _times_b_transposed(d: Any) -> Any:
    p, q, r, s = d[4] - 4 * d[2], d[3] - 4 * d[1], d[4] - d[2], d[3] - d[1]
    return 4 * d[0] - 5 * d[2] + d[4], p + q, p - q, r + 2 * s, r - 2 * s, 4 * d[1] - 5 * d[3] + d[5]


@_inner
def _times_b(v: Any) -> Any:
    p, q, r, s = v[1] + v[2], v[1] - v[2], v[3] + v[4], v[3] - v[4]
    return 4 * v[0], 4 * (v[5] - q) - 2 * s, -5 * v[0] - 4 * p - r, q + 2 * s - 5 * v[5], v[0] + p + r, v[5]


@_inner
def _times_a_transposed(m: Any) -> Any:
    p, q, r, s = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return m[0] + p + r, q + 2 * s, p + 4 * r, q + 8 * s + m[5]


@_inner
def _times_a(y: Any) -> Any:
    p, q, r, s = y[0] + y[2], y[1] + y[3], y[0] + 4 * y[2], y[1] + 4 * y[3]
    return y[0], p + q, p - q, r + 2 * s, r - 2 * s, y[3]


@_inner
def _four(tiles: Any, t: int, at: int, step: int, c: int) -> Any:
    first, second = load(tiles, (t, at, c)), load(tiles, (t, at + step, c))
    return first, second, load(tiles, (t, at + 2 * step, c)), load(tiles, (t, at + 3 * step, c))


@_inner
def _six(tiles: Any, t: int, at: int, step: int, c: int) -> Any:
    return (*_four(tiles, t, at, step, c), load(tiles, (t, at + 4 * step, c)), load(tiles, (t, at + 5 * step, c)))


@_inner
def _put(tiles: Any, t: int, at: int, step: int, c: int, values: Any) -> None:
    for k in range(len(values)):
        store(tiles, (t, at + k * step, c), values[k])


@_inner
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """The image, row and column of a tile's first output."""
    across, down = (width + 3) // 4, (height + 3) // 4
    return tile // (across * down), tile // across % down * 4, tile % across * 4


@_inner
def _product(left: Any, right: Any, out: Any, rows: int, depth: int, add: bool) -> None:
    """out[:rows] = left[:rows, :depth] @ right[:depth], on strided views. `rows` is rounded up to a multiple of 4."""
    for c in range(0, FILTERS, LANES):
        for r in range(0, rows, 4):
            s0 = s1 = s2 = s3 = repeat(0)
            if add:
                s0, s1, s2, s3 = load(out, (r, c)), load(out, (r + 1, c)), load(out, (r + 2, c)), load(out, (r + 3, c))
            r0, r1, r2, r3 = np.uintp(r), np.uintp(r + 1), np.uintp(r + 2), np.uintp(r + 3)
            for k in range(np.uintp(depth)):
                row = load(right, (k, c))
                s0, s1 = s0 + left[r0, k] * row, s1 + left[r1, k] * row
                s2, s3 = s2 + left[r2, k] * row, s3 + left[r3, k] * row
            store(out, (r, c), s0)
            store(out, (r + 1, c), s1)
            store(out, (r + 2, c), s2)
            store(out, (r + 3, c), s3)


@_inner
def _transform_input(maps: Any, affine: Any, tile: int, out: Any, t: int) -> None:
    """out[t] = Bᵀ d B, where d is max(scale × maps + shift, floor) inside the image and zero outside."""
    _, height, width, channels = maps.shape
    n, top, left = _corner(tile, height, width)
    for i in range(6):
        for j in range(6):
            y, x = top + i - 1, left + j - 1
            inside = 0 <= y < height and 0 <= x < width
            for c in range(0, channels, LANES):
                value = repeat(0)
                if inside:
                    value = load(affine, (0, c)) * load(maps, (n, y, x, c)) + load(affine, (1, c))
                    value = if_greater(load(affine, (2, c)), value, load(affine, (2, c)), value)
                store(out, (t, 6 * i + j, c), value)
    for c in range(0, channels, LANES):
        for j in range(6):
            _put(out, t, j, 6, c, _times_b_transposed(_six(out, t, j, 6, c)))
        for i in range(6):
            _put(out, t, 6 * i, 1, c, _times_b_transposed(_six(out, t, 6 * i, 1, c)))


@_inner
def _larger(a: Any, b: Any) -> Any:
    return if_greater(a, b, a, b)  # a NaN just past the last window reaches only b, and must stay


@_inner
def _largest(window: Any) -> Any:
    return _larger(_larger(window[0], window[1]), _larger(window[2], window[3]))


@compiled
def forward(maps: Any, affine: Any, filters: Any, pooled: Any, outputs: Any) -> Any:
    """Fill `pooled`, and `outputs` (tiles, 16, 64) unless it has one tile. Returns their sum and sum of squares.

    `filters` is G w Gᵀ as (36, C, 64).
    """
    count, height, width, channels = maps.shape
    inputs, products = _tiles(channels), _tiles(FILTERS)
    sums, partial = np.zeros((2, FILTERS)), np.zeros((2, FILTERS), np.float32)
    tiles = count * ((height + 3) // 4) * ((width + 3) // 4)
    for first in range(0, tiles, GROUP):
        size = min(GROUP, tiles - first)
        for t in range(size):
            _transform_input(maps, affine, first + t, inputs, t)
        for k in range(36):
            _product(inputs[:, k], filters[k], products[:, k], size, filters.shape[1], False)
        for t in range(size):
            n, top, left = _corner(first + t, height, width)
            o = min(first + t, len(outputs) - 1)
            for c in range(0, FILTERS, LANES):
                for j in range(6):
                    _put(products, t, j, 6, c, _times_a_transposed(_six(products, t, j, 6, c)))
                total, squares = load(partial, (0, c)), load(partial, (1, c))
                for i in range(min(4, height - top)):
                    row = _times_a_transposed(_six(products, t, 6 * i, 1, c))
                    _put(outputs, o, 4 * i, 1, c, row)
                    for j in range(4):
                        if left + j < width:
                            total, squares = total + row[j], squares + row[j] * row[j]
                store(partial, (0, c), total)
                store(partial, (1, c), squares)
                for i in range(min(2, (height - top) // 2)):
                    for j in range(min(2, (width - left) // 2)):
                        window = _window(outputs, o, 8 * i + 2 * j, c)
                        store(pooled, (n, top // 2 + i, left // 2 + j, c), _largest(window))
        sums += partial  # float32 would lose the variance over a whole batch
        partial[:] = 0
    return sums


@_inner
def _window(outputs: Any, t: int, at: int, c: int) -> Any:
    first, second = load(outputs, (t, at, c)), load(outputs, (t, at + 1, c))
    return first, second, load(outputs, (t, at + 4, c)), load(outputs, (t, at + 5, c))


@compiled
def _tiles(channels: int) -> Any:
    """Zeros for a group of tiles, starting on a cache line."""
    room = np.zeros(GROUP * _SLOTS * channels + LANES, np.float32)
    start = -(np.int64(room.ctypes.data) // 4) % LANES
    return room[start : start + GROUP * _SLOTS * channels].reshape(GROUP, _SLOTS, channels)


@_inner
def _transform_gradient(maps: Any, outputs: Any, d_pooled: Any, d_sums: Any, tile: int, out: Any, t: int) -> None:
    """out[t] = A g Aᵀ, where g reaches the tile's outputs through the two sums and through each window's maximum."""
    _, height, width, _ = maps.shape
    n, top, left = _corner(tile, height, width)
    zero = repeat(0)
    for c in range(0, FILTERS, LANES):
        for i in range(4):
            for j in range(4):
                value = zero
                if top + i < height and left + j < width:
                    value = load(d_sums, (0, c)) + 2 * load(d_sums, (1, c)) * load(outputs, (tile, 4 * i + j, c))
                store(out, (t, 6 * i + j, c), value)
        for i in range(min(2, (height - top) // 2)):
            for j in range(min(2, (width - left) // 2)):
                window = _window(outputs, tile, 8 * i + 2 * j, c)
                largest = _largest(window)
                unclaimed = load(d_pooled, (n, top // 2 + i, left // 2 + j, c))
                for k in range(4):  # of equal values the first takes it all, as in torch
                    share = if_greater(largest, window[k], zero, unclaimed)
                    unclaimed = unclaimed - share
                    at = (t, 12 * i + 2 * j + k // 2 * 6 + k % 2, c)
                    store(out, at, load(out, at) + share)
        for j in range(4):
            _put(out, t, j, 6, c, _times_a(_four(out, t, j, 6, c)))
        for i in range(6):
            _put(out, t, 6 * i, 1, c, _times_a(_four(out, t, 6 * i, 1, c)))


@_inner
def _add_input_gradient(maps: Any, affine: Any, tile: int, d_inputs: Any, t: int, d_maps: Any, d_affine: Any) -> None:
    """The reverse of `_transform_input`. Tiles overlap, so it adds."""
    _, height, width, _ = maps.shape
    n, top, left = _corner(tile, height, width)
    for c in range(0, FILTERS, LANES):
        for j in range(6):
            _put(d_inputs, t, j, 6, c, _times_b(_six(d_inputs, t, j, 6, c)))
        for i in range(6):
            _put(d_inputs, t, 6 * i, 1, c, _times_b(_six(d_inputs, t, 6 * i, 1, c)))
        scale, shift, floor = load(affine, (0, c)), load(affine, (1, c)), load(affine, (2, c))
        d_scale, d_shift = load(d_affine, (0, c)), load(d_affine, (1, c))
        for i in range(max(0, 1 - top), min(6, height + 1 - top)):
            for j in range(max(0, 1 - left), min(6, width + 1 - left)):
                at = (n, top + i - 1, left + j - 1, c)
                value = load(maps, at)
                gradient = if_greater(scale * value + shift, floor, load(d_inputs, (t, 6 * i + j, c)), repeat(0))
                d_scale, d_shift = d_scale + gradient * value, d_shift + gradient
                store(d_maps, at, load(d_maps, at) + scale * gradient)
        store(d_affine, (0, c), d_scale)
        store(d_affine, (1, c), d_shift)


@compiled
def backward(maps: Any, affine: Any, filters: Any, outputs: Any, d_pooled: Any, d_sums: Any, d_maps: Any) -> Any:
    """Add to `d_maps`, and return the gradients of `affine` and of `forward`'s filters.

    Here `filters` is transposed, (36, 64, C). An empty `d_maps` asks for the filters' gradient alone.
    """
    channels = maps.shape[3]
    inputs, d_products = _tiles(channels), _tiles(FILTERS)
    d_affine, d_filters = np.zeros_like(affine), np.zeros((36, channels, FILTERS), np.float32)
    for first in range(0, len(outputs), GROUP):
        size = min(GROUP, len(outputs) - first)
        for t in range(size):
            _transform_input(maps, affine, first + t, inputs, t)
            _transform_gradient(maps, outputs, d_pooled, d_sums, first + t, d_products, t)
        for k in range(36):
            _product(inputs[:, k].T, d_products[:, k], d_filters[k], filters.shape[2], size, True)
            if len(d_maps):  # the inputs have been used, so their gradients can take their place
                _product(d_products[:, k], filters[k], inputs[:, k], size, FILTERS, False)
        if len(d_maps):
            for t in range(size):
                _add_input_gradient(maps, affine, first + t, inputs, t, d_maps, d_affine)
    return d_affine, d_filters[:, : filters.shape[2]]
