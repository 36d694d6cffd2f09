"""Our drawing of the simplex paper's Figure 2: an isometric embedding keeps a simplex's content."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from geomfsl.geometry import simplex_content
from geomfsl.plots.style import REFERENCE, new_figure, series
from paper_figures.study import Record, Study

SIMPLICES = {"length": [[0.0], [2.0]], "area": [[0.0, 0.0], [2.0, 0.0], [0.5, 1.5]]}
# For each dimension, a rotation and a shift of the first axes of space.
MOTIONS = {
    1: (Rotation.identity(), [0.5, 0.0, 0.0]),
    2: (Rotation.from_euler("z", 30, degrees=True), [0.8, 0.4, 0.0]),
    3: (Rotation.from_euler("xyz", [55, -25, 35], degrees=True), [0.6, 0.7, 0.6]),
}


def records(study: Study) -> list[Record]:
    found = []
    for measure, vertices in SIMPLICES.items():
        own_dimension = len(vertices[0])
        for dimension in range(own_dimension, 4):
            rotation, shift = MOTIONS[dimension]
            moved = (rotation.apply(np.pad(vertices, [(0, 0), (0, 3 - own_dimension)])) + shift)[:, :dimension]
            content = float(simplex_content(moved))
            found.append({"measure": measure, "dimension": dimension, "vertices": moved.tolist(), "content": content})
    return found


def figure(records: list[Record]) -> Figure:
    picture, panels = new_figure(len(SIMPLICES), len(MOTIONS), panel_size=(2.7, 2.5))
    grid = panels[0].get_gridspec()
    assert grid is not None
    picture.clear()
    picture.text(1 / 6, 1 / 4, "A triangle needs\ntwo dimensions", ha="center", color=REFERENCE)
    for record in records:
        row, dimension = list(SIMPLICES).index(record["measure"]), record["dimension"]
        axes: Any = picture.add_subplot(grid[row, dimension - 1], projection="3d" if dimension == 3 else None)
        outline = np.transpose([*record["vertices"], record["vertices"][0]])
        if dimension == 1:
            outline = np.vstack([outline, np.zeros_like(outline)])
            axes.spines["left"].set_visible(False)
            axes.spines["bottom"].set_position("zero")
            axes.grid(False)
        axes.plot(*outline, linewidth=2, markersize=6, zorder=3, **series(row))
        axes.set(xlim=(0, 3), ylim=(0, 3), xticks=range(4), yticks=range(4))
        if dimension == 1:
            axes.set(ylim=(-1.5, 1.5), yticks=[])
        if dimension == 3:
            axes.plot(*outline[:2], 0, color=series(row)["color"], alpha=0.25)  # its shadow on the floor
            axes.set(zlim=(0, 3), zticks=range(4))
        axes.set_aspect("equal")
        axes.set_title(f"In $\\mathbb{{R}}^{dimension}$: {record['measure']} {record['content']:.3f}")
    return picture
