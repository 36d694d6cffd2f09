import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from realdata.cli import app

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name):
    """The names that the page's Python blocks define, and what its commands print."""
    names, printed = {}, ""
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", (DOCS / name).read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        program, *arguments = shlex.split(code)
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert (program, done.exit_code) == ("geomfsl", 0)
        printed += done.stdout
    return names, printed


def test_the_tutorial(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    names, printed = run_page("tutorial.md")
    stripes, *digits = names["rows"]
    assert (stripes["item"], stripes["outlier"]) == ("stripes.png", "true")
    assert np.mean([row["item"].startswith(f"was-{row['label']}") for row in digits]) > 0.7
    assert [row["label"] for row in names["rows"]] == names["found"].labels.tolist()
    assert all(f"{100 * accuracy:.1f}" in printed for accuracy in names["outlook"].accuracy)
    with Image.open("forecast.png") as plot:
        assert plot.format == "PNG"


def test_the_examples_of_predict_and_forecast():
    names, _ = run_page("predict.md")
    assert names["found"].outlier.tolist() == [False, True]
    assert names["search"].best_score_ > 0.7
    assert run_page("forecast.md")[0]["outlook"].interval.shape == (3, 2)
