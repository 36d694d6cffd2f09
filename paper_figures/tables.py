"""A table of text, its three formats, and the cells that the tables share. Cells are in per cent."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from paper_figures.study import Record

_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "–": "--"}
    | {"±": r"$\pm$", "×": r"$\times$", "ε": r"$\epsilon$", "²": r"\textsuperscript{2}", "−": "$-$", "≤": r"$\le$"}
)


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures alone, and so is aligned to the right."""
        return [not re.search(r"[^-−–±.,\[\]\d ]", "".join(column)) for column in zip(*self.rows, strict=True)]


def as_markdown(table: Table) -> str:
    rule = ["--:" if numeric else "---" for numeric in table.numeric]
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (table.header, rule, *table.rows))
    return f"{table.caption}\n\n" + "".join(f"| {line} |\n" for line in lines)


def as_latex(table: Table) -> str:
    """A float that needs the booktabs and adjustbox packages."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.header, *table.rows))
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(table.caption)}}}",
        rf"\begin{{adjustbox}}{{max width=\linewidth}}\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "−", text).translate(_LATEX)


def as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([table.header, *table.rows])
    return text.getvalue()


FORMATS = {".md": as_markdown, ".tex": as_latex, ".csv": as_csv}


def points(fraction: float) -> str:
    """
    >>> points(0.4693), points(-0.00001)
    ('46.93', '0.00')
    """
    return f"{100 * fraction:z.2f}"


def plus_minus(record: Record) -> str:
    low, high = record["interval"]
    return f"{points(record['accuracy'])} ± {points((high - low) / 2)}"


def difference_cells(comparison: Record | None) -> list[str]:
    """A paired difference and its interval for new images."""
    if comparison is None:
        return ["–", "–"]
    return [points(comparison["difference"]), f"[{', '.join(map(points, comparison['new_images_interval']))}]"]


def task_name(ways: int, shots: int) -> str:
    return f"{ways}-way {shots}-shot"
