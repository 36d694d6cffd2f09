"""The simplex paper's Figure 5: the simplex of equation 13 and MICL over ε², above the poles of equation 13."""

import numpy as np
from matplotlib.figure import Figure

from geomfsl.arrays import number_labels
from geomfsl.classifiers import MICL, EpsilonSimplex, Regions
from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.evaluation.results import Evaluation, Result
from geomfsl.geometry import epsilon_poles
from geomfsl.geometry.regions import local_regions
from geomfsl.plots.accuracy import draw_accuracies, draw_shares
from geomfsl.plots.style import new_figure
from paper_figures.study import SHOTS, TITLES, Record, Study, distinct, having
from paper_figures.tables import task_name

EPISODES = {"miniimagenet": 200, "omniglot": 1000}
POLE_EPISODES = 20
# By shots. On miniImageNet they are the sizes that the paper chose, and Omniglot's map is one cell.
SIZES = {"miniimagenet": {1: 2, 5: 3}, "omniglot": {1: 1, 5: 1}}
EPSILON2 = tuple(10.0**power for power in range(-2, 8))
RULES = {"Simplex, equation 13": EpsilonSimplex, "MICL": MICL}


def name_of(rule: str, epsilon2: float) -> str:
    return f"{rule}, ε² = {epsilon2:g}"


def sweep(study: Study, dataset: str, shots: int) -> Evaluation:
    """Both rules on the same regions, summed. They have no tags, so the poles are those of the features."""
    methods = {
        name_of(name, epsilon2): Regions(rule(epsilon2), SIZES[dataset][shots], coordinates=0)
        for name, rule in RULES.items()
        for epsilon2 in EPSILON2
    }
    return study.evaluate(dataset, methods, shots, EPISODES[dataset])


def records(study: Study) -> list[Record]:
    found = []
    for dataset in study.datasets():
        for shots in SHOTS:
            results, size = sweep(study, dataset, shots), SIZES[dataset][shots]
            place = study.source(dataset) | {"shots": shots, "size": size}
            found += [
                place | results[name_of(rule, e)].record() | {"kind": "accuracy", "rule": rule, "epsilon2": e}
                for rule in RULES
                for e in EPSILON2
            ]
            found.append(place | {"kind": "poles"} | _poles(study, dataset, results.ranking[0], size))
    return found


def _poles(study: Study, dataset: str, result: Result, size: int) -> Record:
    """Where the classes of the first episodes have poles: the share of them with one in each quarter decade."""
    data = study.features(dataset)
    assert isinstance(result.task, Task)
    sampler = Sampler(*number_labels(data.labels, len(data.labels)), result.task, result.seed)
    windows = local_regions(data.features[sampler.take(range(POLE_EPISODES)).support].astype(float), size)
    poles = epsilon_poles(windows.reshape(POLE_EPISODES * result.task.ways, -1, windows.shape[-1]))
    edges = np.geomspace(EPSILON2[0], EPSILON2[-1], 4 * (len(EPSILON2) - 1) + 1)
    shares = np.mean([np.histogram(of_class, edges)[0] > 0 for of_class in poles], axis=0)
    return {"classes": len(poles), "edges": edges.tolist(), "shares": shares.tolist()}


def figure(records: list[Record]) -> Figure:
    picture, panels = new_figure(len(distinct(records, "dataset")), len(SHOTS), panel_size=(4.0, 2.9))
    for axes, poles in zip(panels, having(records, kind="poles"), strict=True):
        dataset, shots, size = poles["dataset"], poles["shots"], poles["size"]
        for position, rule in enumerate(RULES):
            curve = having(records, dataset=dataset, shots=shots, rule=rule)
            draw_accuracies(axes, EPSILON2, curve, rule, position, linestyle="-")
        draw_shares(axes, poles["edges"], poles["shares"], "poles of equation 13 (darkest: in every class)")
        regions = f", {size}×{size} regions" if size > 1 else ""
        axes.set(title=f"{TITLES[dataset]}, {task_name(5, shots)}{regions}", xlabel="ε²", xscale="log")
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return picture
