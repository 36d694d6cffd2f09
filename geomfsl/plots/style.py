"""The one look of every figure: colour-blind-safe colours, each with its own marker for grey print.

Draw inside `with style():`, or decorate the drawing function with `@style()`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# The palette of Okabe and Ito, with its yellow last because it is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
REFERENCE = "#555555"  # lines that are not a method: bounds, chance, published figures
BAND = "#DDDDDD"  # regions between two reference lines

_SETTINGS: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#EEEEEE",
    "image.cmap": "cividis",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the style without changing the user's own Matplotlib settings."""
    with matplotlib.rc_context(_SETTINGS):
        yield


def series(position: int) -> dict[str, Any]:
    """The colour and marker of a panel's n-th series, as keyword arguments for `plot` or `errorbar`."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}


def new_figure(
    rows: int = 1, columns: int = 1, panel_size: tuple[float, float] = (4.0, 3.2)
) -> tuple[Figure, list[Axes]]:
    """A figure that needs no display, and its panels row by row. The size of one panel is in inches."""
    width, height = panel_size
    figure = Figure(figsize=(width * columns, height * rows), dpi=150, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)
