import csv
import json
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

from geomfsl.errors import InputError
from paper_figures import MODULES
from paper_figures.__main__ import app
from paper_figures.study import Study
from realdata.datasets import omniglot


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    monkeypatch.setattr(omniglot, "download_zip", lambda *_: pytest.fail("it tried to download"))


def make(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_without_data_it_makes_the_drawings_and_says_how_to_get_the_rest(tmp_path):
    result = make(*MODULES, "--data", tmp_path / "nothing", "--out", tmp_path / "out")
    made = {f"figure{number}.{ending}" for number in (2, 4) for ending in ("json", "pdf", "png")}
    assert result.exit_code == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == made
    assert (tmp_path / "out/figure2.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "out/figure4.png").width > 1000
    report = result.stderr.partition("Left out")[2]
    assert all(name in report for name in MODULES if f"{name}.png" not in made)
    assert "geomfsl benchmark omniglot" in report and "mini-imagenet-cache-test.pkl" in report
    assert not (tmp_path / "nothing").exists()


def test_making_nothing_is_a_failure(tmp_path):
    assert make("table2", "--data", tmp_path, "--out", tmp_path).exit_code == 2


def test_half_of_omniglot_is_not_completed_by_a_download(tmp_path):
    (tmp_path / "images_background.zip").touch()
    assert "There is no Omniglot" in make("table3", "--data", tmp_path, "--out", tmp_path).stderr


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match=r"'table9'.*table1.*nn_bounds"):
        make("figure2", "table9", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_data_is_the_folder_of_both_data_sets_or_of_one(tmp_path, monkeypatch):
    (tmp_path / "omniglot").mkdir()
    monkeypatch.setenv("GEOMFSL_DATA", str(tmp_path))
    for data in (None, tmp_path, tmp_path / "omniglot"):
        assert Study(data).folder("omniglot") == tmp_path / "omniglot"


def test_without_torch_it_names_the_extra(tmp_path):
    for name in ("a", "b"):
        (tmp_path / "test" / name).mkdir(parents=True)
        Image.new("RGB", (84, 84)).save(tmp_path / "test" / name / "0.jpg")
    script = (
        "import runpy, sys\n"
        "class NoTorch:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, NoTorch)\n"
        "runpy.run_module('paper_figures', run_name='__main__')"
    )
    arguments = ["table2", "figure4", "--data", tmp_path, "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert "Left out: table2.\nThis needs torch" in done.stderr
    assert (tmp_path / "out/figure4.png").exists()


def test_a_simulator_is_made_with_its_count_scaled(tmp_path):
    from joblib import parallel_config

    with parallel_config(n_jobs=1):
        make("classifiers", "--episodes", 4, "--out", tmp_path)
    assert json.loads((tmp_path / "classifiers.json").read_text())["settings"]["trials"] == 4
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".pdf", ".png"}


def test_omniglot_alone_gives_its_part(omniglot_folder, tmp_path):
    pytest.importorskip("torch")
    result = make("table3", "simpleshot", "--data", omniglot_folder, "--out", tmp_path, "--episodes", 20)
    assert "Left out: the miniImageNet part of simpleshot." in result.stderr
    assert json.loads((tmp_path / "simpleshot.json").read_text())["left_out"] == ["miniImageNet"]
    with (tmp_path / "table3.csv").open(encoding="utf-8") as file:
        simplex = next(row for row in csv.DictReader(file) if row["Method"] == "Simplex")
    assert simplex["20-way 5-shot, quoted"] == "97.0"
    assert 95 < float(simplex["20-way 5-shot"].partition(" ± ")[0]) < 100
