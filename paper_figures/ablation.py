"""What the simplex itself contributes: the centroid's loss against the simplex's, each scored by both rules."""

from geomfsl.evaluation.evaluate import evaluate
from geomfsl.evaluation.results import Evaluation, Result
from paper_figures.coordinates import paired
from paper_figures.study import SHOTS, TITLES, Record, Study
from paper_figures.tables import Table, difference_cells, plus_minus, task_name

EPISODES = 2000
TASKS = {"miniimagenet": (5, "l2n"), "omniglot": (20, "un")}  # the ways, and the transform that training used
LOSSES = ("centroid", "simplex")
RULES = ("centroid", "ridge-simplex")


def records(study: Study) -> list[Record]:
    return [record for dataset in study.datasets() for shots in SHOTS for record in _compare(study, dataset, shots)]


def _compare(study: Study, dataset: str, shots: int) -> list[Record]:
    (ways, transform), count = TASKS[dataset], study.scaled(EPISODES)
    results: dict[str, Result] = {}
    for loss in LOSSES:  # the same labels and seed give both networks the same episodes
        data = study.features(dataset, weights=f"ablation-{loss}")
        methods = {f"{loss} loss, {rule} rule": (transform, rule) for rule in RULES}
        results.update(evaluate(data.features, data.labels, methods, ways=ways, shots=shots, episodes=count))
    together, (baseline, *_) = Evaluation(results), results
    return [
        study.source(dataset)
        | result.record()
        | {"gain": None if name == baseline else paired(together, name, baseline)}
        for name, result in results.items()
    ]


def table(records: list[Record]) -> Table:
    rows = [
        [
            TITLES[r["dataset"]],
            task_name(r["ways"], r["shots"]),
            r["method"],
            plus_minus(r),
            *difference_cells(r["gain"]),
        ]
        for r in records
    ]
    return Table(
        "Two networks that continue the paper's weights for the same episodes, one with the centroid's loss (that of "
        "Prototypical Networks) and one with the simplex's. miniImageNet's features have unit length. Accuracy on the "
        f"test classes, in per cent, on the same {records[0]['episodes']:,} episodes. The gain over a task's first row "
        "is paired, and its 95 % interval is for new images of these classes; it does not cover the luck of training.",
        ["Data set", "Task", "Trained with, scored by", "Accuracy", "Gain", "Interval"],
        rows,
    )
