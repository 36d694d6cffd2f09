"""Writes each table and figure in every format, beside the JSON that it is made from."""

import json
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from matplotlib import rc_context

from geomfsl.plots.style import style
from geomfsl.shell.files import atomic
from geomfsl.version import __version__
from paper_figures.study import Study
from paper_figures.tables import FORMATS

FORMAT_VERSION = 1
# The settings by which a simulator says how much to sample.
_COUNTS = ("trials", "repeats")


def publish(name: str, module: ModuleType, study: Study, out: Path) -> list[Path]:
    records = module.records(study)
    header = {"format_version": FORMAT_VERSION, "name": name, "version": __version__, "left_out": list(study.skipped)}
    result = json.loads(json.dumps(header | {"records": records}, allow_nan=False))
    return [_write_json(result, out / name), *show(module, result["records"], out / name)]


def publish_simulator(name: str, module: ModuleType, study: Study, out: Path) -> list[Path]:
    settings = module.Settings()
    counts = {count: study.scaled(getattr(settings, count)) for count in _COUNTS if hasattr(settings, count)}
    result = module.simulate(replace(settings, **counts))
    return [_write_json(result, out / name), *show(module, result, out / name)]


def show(module: ModuleType, data: Any, stem: Path) -> list[Path]:
    """Write the module's table and figure of the data, whichever it has."""
    paths = []
    if hasattr(module, "table"):
        table = module.table(data)
        paths += [_write(render(table), stem.with_suffix(ending)) for ending, render in FORMATS.items()]
    if hasattr(module, "figure"):
        with style(), rc_context({"pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
            figure = module.figure(data)
            for ending, metadata in {".png": {}, ".pdf": {"CreationDate": None}}.items():
                paths.append(stem.with_suffix(ending))
                with atomic(paths[-1]) as scratch:
                    figure.savefig(scratch, metadata=metadata)
    return paths


def _write_json(result: dict[str, Any], stem: Path) -> Path:
    return _write(json.dumps(result, indent=2) + "\n", stem.with_suffix(".json"))


def _write(text: str, path: Path) -> Path:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
    return path
