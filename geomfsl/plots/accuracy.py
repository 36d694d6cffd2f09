"""Accuracies with their intervals. Records hold fractions; axes show per cent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from geomfsl.plots.errors import Record
from geomfsl.plots.style import REFERENCE, series

_DARKEST = 0.3


def draw_accuracies(
    axes: Axes, x: ArrayLike, records: Sequence[Record], label: str, position: int, **look: Any
) -> None:
    """Each record's `accuracy` and `interval`, as the panel's series number `position`."""
    low, middle, high = 100 * np.array([[r["interval"][0], r["accuracy"], r["interval"][1]] for r in records]).T
    look = {**series(position), "linestyle": "none", "elinewidth": 1, **look}
    axes.errorbar(x, middle, [middle - low, high - middle], label=label, **look)
    axes.set_ylabel("accuracy, %")


def draw_shares(axes: Axes, edges: Sequence[float], shares: Sequence[float], label: str) -> None:
    """Shade the background between each two edges in proportion to its share."""
    for left, right, share in zip(edges[:-1], edges[1:], shares, strict=True):
        axes.axvspan(left, right, color=to_rgba(REFERENCE, _DARKEST * share), linewidth=0, zorder=0)
    axes.fill([], [], color=to_rgba(REFERENCE, _DARKEST), linewidth=0, label=label)
