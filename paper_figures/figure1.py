"""Our drawing of the simplex paper's Figure 1: a real 5-way 3-shot episode, and the simplices that a query makes."""

import numpy as np
from matplotlib.figure import Figure

from geomfsl.arrays import number_labels
from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.geometry import simplex_height
from geomfsl.plots.style import new_figure, series
from paper_figures.study import TITLES, Record, Study

TASK = Task(ways=5, shots=3, queries=1)


def records(study: Study) -> list[Record]:
    """A record for each class of the first episode. The query is of the first class."""
    dataset = study.datasets()[-1]  # Omniglot if it is there, since its classes stay apart in a plane
    study.skipped.clear()
    data = study.features(dataset)
    episodes = Sampler(*number_labels(data.labels, len(data.labels)), TASK, seed=0).take(range(1))
    support_rows, query_row = episodes.support[0], episodes.queries[0, 0, 0]
    rows = data.features.reshape(len(data.labels), -1)
    support, query = rows[support_rows].astype(float), rows[query_row].astype(float)
    centre = support.mean(axis=(0, 1))
    plane = np.linalg.svd(support.reshape(-1, len(centre)) - centre, full_matrices=False).Vh[:2].T
    return [
        study.source(dataset)
        | {
            "label": str(data.labels[own_rows[0]]),
            "support_rows": own_rows.tolist(),
            "query_row": int(query_row),
            "holds_query": bool(data.labels[own_rows[0]] == data.labels[query_row]),
            "vertices": ((vertices - centre) @ plane).tolist(),
            "query": ((query - centre) @ plane).tolist(),
            "height": float(simplex_height(query[None], vertices)[0]),
        }
        for own_rows, vertices in zip(support_rows, support, strict=True)
    ]


def figure(records: list[Record]) -> Figure:
    picture, (plane, bars) = new_figure(1, 2, panel_size=(4.4, 3.4))
    query = records[0]["query"]
    for position, record in enumerate(records):
        look, (x, y) = series(position), np.transpose(record["vertices"])
        for corner in record["vertices"]:
            plane.plot(*np.transpose([query, corner]), color=look["color"], linewidth=0.7, linestyle="--", alpha=0.6)
        plane.fill(x, y, color=look["color"], alpha=0.35)
        plane.plot(x, y, linestyle="none", **look)
        name = record["label"].replace("/character", " ").replace("_", " ") + "\n(the query's)" * record["holds_query"]
        bars.bar_label(bars.barh(name, record["height"], 0.6, color=look["color"]), fmt="%.1f", padding=12)
        bars.plot(record["height"], position, markersize=7, markeredgecolor="white", **look)
    plane.plot(*query, "k*", markersize=11, label="query t")
    plane.set_aspect("equal", adjustable="datalim")
    plane.set(xlabel="first principal axis", ylabel="second principal axis")
    plane.set_title(f"{TITLES[records[0]['dataset']]}: each triangle and t make a tetrahedron")
    plane.legend()
    bars.set(title="The least height wins", xlabel="height over the triangle, in all dimensions:\n3 × volume / area")
    bars.margins(x=0.18)
    bars.invert_yaxis()
    bars.grid(False, axis="y")
    return picture
