"""What the simplex itself contributes: the centroid's loss against the simplex's, each scored by both rules."""

from geomfsl.evaluation.evaluate import evaluate
from geomfsl.evaluation.results import Evaluation, Result
from paper_figures.coordinates import paired
from paper_figures.study import SHOTS, Record, Study
from paper_figures.tables import Table, difference_cells, plus_minus, task_name

EPISODES = 2000
WAYS = 20
LOSSES = ("centroid", "simplex")
RULES = ("centroid", "ridge-simplex")


def records(study: Study) -> list[Record]:
    networks = {loss: study.features("omniglot", weights=f"ablation-{loss}") for loss in LOSSES}
    found, count = [], study.scaled(EPISODES)
    for shots in SHOTS:
        results: dict[str, Result] = {}
        for loss, data in networks.items():  # the same labels and seed give both networks the same episodes
            methods = {f"{loss} loss, {rule} rule": rule for rule in RULES}
            results.update(evaluate(data.features, data.labels, methods, ways=WAYS, shots=shots, episodes=count))
        together, (baseline, *_) = Evaluation(results), results
        for name, result in results.items():
            gain = None if name == baseline else paired(together, name, baseline)
            found.append(study.source("omniglot") | result.record() | {"gain": gain})
    return found


def table(records: list[Record]) -> Table:
    rows = []
    for record in records:
        cells = difference_cells(record["gain"])
        rows.append([task_name(record["ways"], record["shots"]), record["method"], plus_minus(record), *cells])
    return Table(
        "Two networks that continue the paper's Omniglot weights for the same episodes, one with the centroid's loss "
        "(that of Prototypical Networks) and one with the simplex's. Accuracy on the test classes, in per cent, on the "
        f"same {records[0]['episodes']:,} episodes. The gain over the first row is paired, and its 95 % interval is "
        "for new images of these classes; it does not cover the luck of training.",
        ["Task", "Trained with, scored by", "Accuracy", "Gain", "Interval"],
        rows,
    )
