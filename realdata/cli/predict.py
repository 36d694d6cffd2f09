"""`geomfsl predict`"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geomfsl.errors import InputError
from geomfsl.shell.console import note, plain
from geomfsl.shell.files import atomic
from realdata.cli.inputs import check_output, with_read_options
from realdata.features.options import ReadOptions

if TYPE_CHECKING:
    from geomfsl.prediction.predict import Prediction

FORMULA = re.compile(r"(?![+-][0-9.]+\Z)([\t\r]|\s*[=+@-])")  # a signed number, such as the label -1, is none

OneMethod = Annotated[
    str | None, typer.Option(help="[transform+]classifier.", show_default="fair-centroid, after l2n or cl2n")
]


@with_read_options
def predict(
    support: Annotated[Path, typer.Argument(help="The labelled items: a folder of class folders, or a feature file.")],
    queries: Annotated[Path, typer.Argument(help="The items to label: a folder, one image, or a feature file.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", show_default="standard output")] = None,
    method: OneMethod = None,
    base: Annotated[Path | None, typer.Option(metavar="FILE", help="Features of other classes, for cl2n.")] = None,
    false_alarms: Annotated[float, typer.Option(help="The share of ordinary items that may be flagged.")] = 0.05,
    *,
    reading: ReadOptions,
) -> None:
    """Label new items from a few examples, as a CSV of item, label, confidence and outlier."""
    import geomfsl
    from geomfsl.methods import as_method
    from realdata import load_input

    check_output(out, support, queries, base, reading=reading)
    if out and out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The predictions are a CSV table, so their name should end in .csv, unlike {out}.")
    chosen = None if method is None else as_method(method)  # a slip of the pen shows before the images are embedded
    known = load_input(support, reading)
    labels = known.required_labels()
    new = load_input(queries, reading, like=known)
    found = geomfsl.predict(
        known.features,
        labels,
        new.features,
        known.base if base is None else load_input(base, reading, like=known).features,
        method=chosen,
        false_alarms=false_alarms,
        groups=known.groups,
    )
    rows = _rows(new.items.tolist(), found)
    if out is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_printable, row) for row in rows)
    else:
        with atomic(out) as path, path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(rows)
    note(
        f"{f'Wrote {out}: ' if out else ''}{len(new.items):,} items labelled by {found.method} from {len(labels):,} "
        f"examples of {len(set(labels.tolist())):,} classes. Far from every class: {found.outlier.sum():,}."
    )
    if not found.held_out:
        note("With one example in every class, confidence is a rough guide and only gross outliers are flagged.")


def _rows(items: list[str], found: "Prediction") -> Iterator[tuple[str, ...]]:
    yield "item", "label", "confidence", "outlier"
    for item, label, confidence, far in zip(items, found.labels.tolist(), found.confidence, found.outlier, strict=True):
        yield _inert(item), _inert(label), f"{confidence:.4f}", "true" if far else "false"


def _inert(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it."""
    return f"'{text}" if FORMULA.match(text) else text


def _printable(text: str) -> str:
    return plain(text.encode(errors="backslashreplace").decode())  # a file's name may be any bytes
