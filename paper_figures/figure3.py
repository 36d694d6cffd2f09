"""Our drawing of the simplex paper's Figure 3: the local regions of a real feature map, as vertices."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from geomfsl.geometry.regions import local_regions
from geomfsl.plots.style import new_figure, series
from paper_figures.study import Record, Study

SIZE = 3
# Three of the windows, from corner to corner, and the series whose colour shows on the dark map.
MARKED = {0: 1, 4: 5, 8: 3}


def records(study: Study) -> list[Record]:
    """The first test image and its map."""
    maps, images = study.features("miniimagenet").features, study.images("miniimagenet")
    fields = {"label": str(images.labels[0]), "pixels": images.pixels[0].tolist(), "map": maps[0].tolist()}
    return [study.source("miniimagenet") | fields]


def figure(records: list[Record]) -> Figure:
    maps = np.array(records[0]["map"])
    (channels, side, _), vertices = maps.shape, local_regions(maps, SIZE)
    picture, (photo, cells, vectors) = new_figure(1, 3, panel_size=(3.2, 2.9))
    photo.imshow(np.array(records[0]["pixels"], np.uint8))
    photo.set(title="An image", xticks=[], yticks=[])
    cells.imshow(np.linalg.norm(maps, axis=0))
    cells.set(title=f"Its {channels}×{side}×{side} map: cell lengths", xlabel="column", ylabel="row")
    image = vectors.imshow(vertices, aspect="auto", interpolation="nearest", vmax=np.quantile(vertices, 0.99))
    vectors.set(title=f"Each {SIZE}×{SIZE} region is a vertex", xlabel=f"{SIZE**2} cells × {channels} channels")
    vectors.set(ylabel="region", yticks=range(len(vertices)), xticks=range(0, vertices.shape[1] + 1, SIZE * channels))
    picture.colorbar(image, label="activation", extend="max")
    for window, position in MARKED.items():
        row, column = divmod(window, side - SIZE + 1)
        look = {"fill": False, "edgecolor": series(position)["color"], "linewidth": 2.5, "clip_on": False, "zorder": 3}
        cells.add_patch(Rectangle((column - 0.45, row - 0.45), SIZE - 0.1, SIZE - 0.1, **look))
        vectors.add_patch(Rectangle((-0.5, window - 0.5), vertices.shape[1], 1, **look))
    for axes in (photo, cells, vectors):
        axes.grid(False)
    return picture
