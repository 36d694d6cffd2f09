"""Local regions of feature maps, as vectors."""

import numpy as np
from array_api_compat import device

from geomfsl.arrays import Array, namespace


def local_regions(maps: Array, size: int, tag_scale: Array | None = None) -> Array:
    """Every size×size window, flattened cell by cell: (..., C, H, W) -> (..., windows, size²·C).

    With `tag_scale`, which broadcasts against (...), each cell gains two channels: its row and its column,
    spaced evenly from −tag_scale to +tag_scale.

    >>> local_regions(np.arange(6.0).reshape(1, 2, 3), size=2)
    array([[0., 1., 3., 4.],
           [1., 2., 4., 5.]])
    """
    xp = namespace(maps)
    *batch, channels, height, width = maps.shape
    cells = xp.reshape(maps, (*batch, channels, height * width)).mT
    if tag_scale is not None:
        grid = np.stack(np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij"), axis=-1)
        tags = tag_scale[..., None, None] * xp.asarray(grid.reshape(-1, 2), dtype=maps.dtype, device=device(maps))
        cells = xp.concat([cells, xp.broadcast_to(tags, (*batch, height * width, 2))], axis=-1)
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(height * width).reshape(height, width), (size, size))
    gathered = xp.take(cells, xp.asarray(windows.flatten(), device=device(maps)), axis=-2)
    return xp.reshape(gathered, (*batch, -1, size * size * cells.shape[-1]))
