"""Regenerate the papers' tables and figures from the shipped weights."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from geomfsl.errors import InputError
from geomfsl.shell.console import new_app, note, run
from paper_figures import DEFAULT_EPISODES, NAMES, ON_REQUEST, SIMULATORS

app = new_app()


@app.command(help=__doc__)
def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(NAMES)}. Default: all but {', '.join(ON_REQUEST)}.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            help="The folder that holds omniglot/ and miniimagenet/, or one of those. Nothing is downloaded.",
            show_default="$GEOMFSL_DATA, else the cache",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="Folder for the files.")] = Path("results"),
    episodes: Annotated[
        int, typer.Option(min=2, max=10**6, help="For the main tables. Every other count is scaled with it.")
    ] = DEFAULT_EPISODES,
) -> None:
    if unknown := [name for name in names or () if name not in NAMES]:
        raise InputError(f"There is no table or figure {unknown[0]!r}. Choose from: {', '.join(NAMES)}.")
    from paper_figures.output import publish, publish_simulator  # NumPy and Matplotlib are slow to load
    from paper_figures.study import Missing, Study

    out.mkdir(parents=True, exist_ok=True)  # a bad folder should fail before the work, not after
    study, made = Study(data, episodes), 0
    left_out: dict[str, list[str]] = {}  # by reason
    for name in dict.fromkeys(names or (name for name in NAMES if name not in ON_REQUEST)):
        note(f"Making {name}")
        study.skipped.clear()
        try:
            if name in SIMULATORS:
                paths = publish_simulator(name, import_module(f"simulations.{name}"), study, out)
            else:
                paths = publish(name, import_module(f"paper_figures.{name}"), study, out)
        except Missing as missing:
            for reason in missing.args:
                left_out.setdefault(reason, []).append(name)
            continue
        for title, reason in study.skipped.items():
            left_out.setdefault(reason, []).append(f"the {title} part of {name}")
        print(*paths, sep="\n", flush=True)
        made += 1
    for reason, omitted in left_out.items():
        note(f"\nLeft out: {', '.join(omitted)}.\n{reason}")
    if not made:
        raise typer.Exit(2)


if __name__ == "__main__":
    run(app)
