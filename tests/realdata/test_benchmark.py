import json
from dataclasses import asdict, fields

import numpy as np
import pytest
from typer.testing import CliRunner

from geomfsl import InputError
from realdata.benchmark.rows import SHIPPED_SETTINGS, Row, Setting, load_settings, rows_for
from realdata.cli import app
from realdata.datasets import find_dataset
from realdata.datasets.features import SplitFeatures
from realdata.training.recipes import Recipe, Stage

pytest.importorskip("torch")
from realdata.benchmark import measure, tuning
from realdata.networks.weights import SHIPPED, read_weights


def test_the_simplex_reaches_the_papers_omniglot_figures(omniglot_folder, tmp_path):
    records = json.loads((SHIPPED_SETTINGS / "omniglot-paper.json").read_text())
    (tmp_path / "simplex.json").write_text(json.dumps([record for record in records if record["row"] == "Simplex"]))
    arguments = ["benchmark", "omniglot", "--data", omniglot_folder, "--settings", tmp_path / "simplex.json"]
    done = CliRunner().invoke(app, [*map(str, arguments), "--episodes", "500", "--json"], catch_exceptions=False)
    measured = {(r["method"], r["ways"], r["shots"]): r["accuracy"] for r in json.loads(done.stdout)}
    for task, published in {(5, 1): 0.946, (5, 5): 0.991, (20, 1): 0.857, (20, 5): 0.970}.items():
        assert measured["simplex", *task] > published - 0.003


def test_the_table_marks_what_is_quoted(omniglot_folder):
    arguments = ["benchmark", "omniglot", "--data", str(omniglot_folder), "--episodes", "20"]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    measured, quoted = printed.split("Quoted from other papers")
    assert "[85.7]" in next(line for line in measured.splitlines() if line.startswith("Simplex"))
    assert "Prototypical" in quoted
    assert "Prototypical" not in measured


def test_views_have_their_own_row_which_beats_the_single_view_on_the_same_episodes(omniglot_folder):
    arguments = ["benchmark", "omniglot", "--data", str(omniglot_folder), "--episodes", "100", "--json"]
    both, single = (json.loads(CliRunner().invoke(app, arguments + more).stdout) for more in ([], ["--no-views"]))
    assert [record for record in both if record["row"] != measure.VIEWS_ROW] == single
    found = {r["method"]: r["accuracy"] for r in both if (r["ways"], r["shots"]) == (20, 1)}
    assert found["l2n+ridge-simplex over 9 views"] > found["l2n+ridge-simplex"] + 0.01


def test_lakes_runs_refuse_weights_that_saw_their_alphabets(omniglot_folder):
    with pytest.raises(InputError, match=r"Atlantean.*--weights lake"):
        measure.measure_lake_runs("omniglot", "paper", omniglot_folder)


def test_tuning_refuses_weights_that_saw_the_validation_classes():
    with pytest.raises(InputError, match="--holdout"):
        tuning.tune("omniglot", "paper", None, episodes=10)


def test_the_search_finds_the_settings_that_the_data_call_for():
    """Each class is one pattern, at a random place in the map and under a random gain."""
    rng, labels = np.random.default_rng(0), np.repeat(range(5), 16)
    maps = 0.3 * rng.normal(size=(80, 12, 25))
    maps[np.arange(80), :, rng.integers(25, size=80)] += 2 * rng.normal(size=(5, 12))[labels]
    maps = maps.reshape(80, 12, 5, 5) * rng.lognormal(0, 1, (80, 1, 1, 1))
    row = Row(Setting("1nn"), transforms=("un", "l2n"))
    best, tried = tuning._search(
        row, SplitFeatures(maps, labels, maps.mean(0)), {"ways": 3, "shots": 1, "episodes": 20}
    )
    assert best == Setting("1nn", "l2n", "1x1")
    assert tried[str(best)] == max(tried.values()) > tried["1nn"] + 0.3


def _with_defaults(kind, named):
    return {field.name: field.default for field in fields(kind)} | named


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_shipped_weights_come_from_todays_recipes_and_have_settings(path):
    card = read_weights(path).card
    recipe = find_dataset(card["dataset"]).recipe(card["recipe"]["name"])
    named = card["recipe"] | {"stages": [_with_defaults(Stage, stage) for stage in card["recipe"]["stages"]]}
    assert _with_defaults(Recipe, named) == json.loads(json.dumps(asdict(recipe)))
    assert set(load_settings(recipe.dataset, recipe.name)) == {
        (row, k) for row in rows_for(recipe.name) for k in (1, 5)
    }


def test_training_classes_are_refused_as_test_classes(tmp_path):
    from PIL import Image

    seen = read_weights(SHIPPED / "miniimagenet-paper.safetensors").card["training_groups"][0]
    (tmp_path / "test" / seen).mkdir(parents=True)
    Image.new("RGB", (84, 84)).save(tmp_path / "test" / seen / "0.jpg")
    with pytest.raises(InputError, match=f"trained on 1 of these test classes, such as {seen}"):
        list(measure.measure("miniimagenet", folder=tmp_path))


def test_the_lake_network_errs_no_more_than_people_on_lakes_runs(omniglot_folder):
    if not (omniglot_folder / "all_runs.zip").exists():
        pytest.skip("needs all_runs.zip")
    assert measure.measure_lake_runs("omniglot", "lake", omniglot_folder)["error"] <= 0.045
    assert measure.measure_lake_runs("omniglot", "lake", omniglot_folder, views=True)["error"] <= 0.02
