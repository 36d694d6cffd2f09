"""What the row and column tags of the simplex paper's section 3 add to the accuracy on miniImageNet."""

from dataclasses import replace

from geomfsl.classifiers import Regions
from geomfsl.evaluation.results import Evaluation
from paper_figures.study import SHOTS, Record, Study
from paper_figures.tables import Table, difference_cells, plus_minus, task_name

EPISODES = 800
STRENGTHS = (0.0, 1.0, 3.0, 10.0)


def simplex_regions(study: Study, dataset: str, shots: int) -> Regions:
    """The benchmark's simplex. The whole map is one region."""
    rule = study.setting(dataset, "Simplex", shots).method().classifier
    return rule if isinstance(rule, Regions) else Regions(rule, study.features(dataset).features.shape[-1])


def paired(results: Evaluation, first: str, second: str) -> Record:
    """first − second, with intervals for this one pair."""
    return Evaluation({name: results[name] for name in (first, second)}).compare(first, second).record()


def records(study: Study) -> list[Record]:
    source, found = study.source("miniimagenet"), []
    for shots in SHOTS:
        regions = simplex_regions(study, "miniimagenet", shots)
        methods = {f"coordinates={strength:g}": replace(regions, coordinates=strength) for strength in STRENGTHS}
        results = study.evaluate("miniimagenet", methods, shots, EPISODES)
        for strength, name in zip(STRENGTHS, methods, strict=True):
            fields = {
                "setting": str(study.setting("miniimagenet", "Simplex", shots)),
                "strength": strength,
                "gain": paired(results, name, "coordinates=0") if strength else None,
            }
            found.append(source | results[name].record() | fields)
    return found


def table(records: list[Record]) -> Table:
    rows = []
    for record in records:
        cells = difference_cells(record["gain"])
        task = task_name(record["ways"], record["shots"])
        rows.append([task, record["setting"], f"{record['strength']:g}", plus_minus(record), *cells])
    return Table(
        "The simplex with coordinate tags on miniImageNet's test classes, in per cent, on the same "
        f"{records[0]['episodes']:,} episodes. A tag runs from −strength to strength times a channel's typical "
        "deviation. The gain over no tags is paired, and its 95 % interval is for new images of these classes.",
        ["Task", "Method", "Strength", "Accuracy", "Gain", "Interval"],
        rows,
    )
