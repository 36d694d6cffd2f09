"""Which method has the least error, over a grid of two settings."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from geomfsl.plots.errors import Record
from geomfsl.plots.style import BAND, series


def draw_winners(axes: Axes, records: Sequence[Record], x: str, y: str) -> None:
    """Each cell is striped with the methods whose records are marked `best`, and shows the least error."""
    columns, rows, methods = (list(dict.fromkeys(record[key] for record in records)) for key in (x, y, "method"))
    colours = {method: series(position)["color"] for position, method in enumerate(methods)}
    for left, column in enumerate(columns):
        for bottom, row in enumerate(rows):
            best = [record for record in records if (record[x], record[y]) == (column, row) and record["best"]]
            fills = [colours[record["method"]] for record in best] if len(best) < len(methods) else [BAND]
            for index, fill in enumerate(fills):
                width = 0.94 / len(fills)
                axes.add_patch(Rectangle((left - 0.47 + index * width, bottom - 0.47), width, 0.94, facecolor=fill))
            least = min(record["error"] for record in best)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(left, bottom, f"{100 * least:.0f}", ha="center", va="center", fontsize=7, bbox=box)
    axes.set_xticks(range(len(columns)), map(str, columns))
    axes.set_yticks(range(len(rows)), map(str, rows))
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5), xlabel=x, ylabel=y)
    axes.grid(False)
    handles = [Patch(color=colour, label=name) for name, colour in (colours | {"all tie": BAND}).items()]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
