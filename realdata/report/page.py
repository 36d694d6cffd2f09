"""One HTML page that needs no other file, script or network."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from matplotlib.figure import Figure

from geomfsl.evaluation.results import FORMAT_VERSION, Evaluation, Result
from geomfsl.plots.evaluation import draw_accuracies, draw_differences, draw_recall
from geomfsl.plots.style import new_figure, style
from geomfsl.shell.console import plain
from realdata.report import tables

MOST_CLASSES = 10_000
OPEN_ROWS = 25  # longer tables start folded
CONFUSED_PAIRS = 10


@style()
def html_report(results: Evaluation, source: str, notes: Sequence[str] = ()) -> str:
    """The page for an evaluation of the data called `source`. `notes` join the evaluation's own."""
    best = results.ranking[0]
    return Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).substitute(
        source=_text(source),
        setting=_text(tables.setting(results)),
        conclusion=_elements("p", tables.conclusion(results)),
        notes=_elements("li", [*notes, *results.notes]),
        ranking=_table(tables.ranking(results)),
        ranking_plot=_image(_ranking_figure(results), "The ranking above, with its intervals as bars"),
        pairs=_table(tables.all_pairs(results), folded=True),
        recall_plot=_image(_recall_figure(best), "A histogram of the recall of the classes"),
        recall=_table(tables.recall(best, MOST_CLASSES), folded=len(best.recall) > OPEN_ROWS),
        confusions=_table(tables.confusions(best, CONFUSED_PAIRS)),
        version=_text(best.version),
        format_version=FORMAT_VERSION,
    )


def _ranking_figure(results: Evaluation) -> Figure:
    compared = len(results) > 1
    figure, panels = new_figure(1, 1 + compared, panel_size=(8.4 / (1 + compared), 1.1 + 0.24 * len(results)))
    draw_accuracies(panels[0], results)
    figure.legend(loc="outside lower center", ncols=2)
    if compared:
        draw_differences(panels[1], results)
        panels[1].tick_params(labelleft=False)
    return figure


def _recall_figure(result: Result) -> Figure:
    figure, (axes,) = new_figure(panel_size=(8.4, 2.0))
    draw_recall(axes, result)
    axes.legend()
    return figure


def _image(figure: Figure, description: str) -> str:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=200, metadata={"Software": None})
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def _table(table: tables.Table, folded: bool = False) -> str:
    if not table.rows:
        return ""
    rows = "\n".join(f"<tr>{_elements('td', row)}</tr>" for row in table.rows)
    return (
        f"<details{'' if folded else ' open'}><summary>{_text(table.title)}</summary>\n"
        f"<table><thead><tr>{_elements('th', table.header)}</tr></thead><tbody>\n{rows}\n</tbody></table></details>"
    )


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)


def _text(text: str) -> str:
    return escape(plain(text))
