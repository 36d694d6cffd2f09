"""An evaluation as pictures: accuracies, paired differences, and the recall of each class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from geomfsl.evaluation.results import Comparison, Evaluation, Result
from geomfsl.plots.style import COLOURS, REFERENCE

RECALL_BINS = np.linspace(0, 100, 41)


def draw_accuracies(axes: Axes, results: Evaluation) -> None:
    """A row for each method, best first."""
    ranking = results.ranking
    _draw_intervals(axes, [result.method for result in ranking], [result.accuracy for result in ranking], ranking)
    axes.set_xlabel("accuracy, %")


def draw_differences(axes: Axes, results: Evaluation) -> None:
    """Each method's paired difference from the best, in the rows of `draw_accuracies`."""
    pairs = [results.compare(result.method, results.ranking[0].method) for result in results.ranking]
    axes.axvline(0, color=REFERENCE, linewidth=0.8)
    _draw_intervals(axes, [pair.first for pair in pairs], [pair.difference for pair in pairs], pairs)
    axes.set_xlabel("difference from the best, points")


def draw_recall(axes: Axes, result: Result) -> None:
    """How many classes have each recall."""
    axes.hist(100 * np.array(list(result.recall.values())), RECALL_BINS.tolist(), color=COLOURS[0], rwidth=0.9)
    axes.axvline(100 / result.task.ways, color=REFERENCE, linestyle="--", label="chance")
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="recall, %", ylabel="classes", xlim=(0, 100))


def _draw_intervals(
    axes: Axes, names: list[str], estimates: list[float], sources: Sequence[Result | Comparison]
) -> None:
    rows = np.arange(len(names))
    wide = 100 * np.array([source.new_images_interval for source in sources])
    narrow = 100 * np.array([source.interval for source in sources])
    axes.hlines(rows, *wide.T, color=COLOURS[0], label="95 % for new images")
    axes.hlines(rows, *narrow.T, color=COLOURS[5], linewidth=7, label="95 % over episodes")
    axes.plot(100 * np.array(estimates), rows, "o", color=COLOURS[0])
    axes.set_yticks(rows, names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
