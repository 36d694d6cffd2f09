import json
import sys

import numpy as np
import pytest
from joblib import parallel_config
from scipy.spatial.distance import pdist

from geomfsl import InputError, __version__
from geomfsl.shell.console import run
from simulations import chernoff, classifiers, nn_bounds, transforms
from simulations.command import select
from simulations.episodes import summary
from simulations.populations import spaced_means


@pytest.fixture(autouse=True)
def one_process():
    with parallel_config(n_jobs=1):
        yield


def command(module, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["simulator", "--workers", "1", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        run(module.app)
    return stop.value.code


def saved(module, monkeypatch, folder, arguments):
    assert command(module, monkeypatch, "--out", folder, *arguments.split()) == 0
    name = module.__name__.removeprefix("simulations.")
    result = json.loads((folder / f"{name}.json").read_text())
    assert (result["format_version"], result["version"], result["simulation"]) == (1, __version__, name)
    assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return result


def test_nn_bounds_starts_above_the_band_and_enters_it_only_in_low_dimension(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(nn_bounds, "_BEYOND_SAMPLING", ())
    result = saved(nn_bounds, monkeypatch, tmp_path, "--shots 1 --shots 40 --trials 300 --seed 3")
    assert result["seed"] == 3
    for exact in select(result, kind="exact"):
        where = {"dimension": exact["dimension"], "transform": "un"}
        (measured,) = select(result, kind="measured", shots=exact["shots"], **where)
        (limits,) = select(result, kind="limits", **where)
        assert abs(measured["error"] - exact["error"]) < 4 * measured["standard_error"]
        assert (measured["error"] < limits["cover_hart"][1]) == ((exact["dimension"], exact["shots"]) == (2, 40))
    assert [decay["slope"] for decay in select(result, kind="decay")] == pytest.approx([9 / 8] * 2, rel=0.01)
    assert "Bayes error (floor)" in capsys.readouterr().out


def test_the_fitted_slopes_match_the_exponents(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(chernoff, "TRANSFORMS", ["un", "whiten", "l2n"])
    decays = select(saved(chernoff, monkeypatch, tmp_path, "--separation 5 --dimension 4"), kind="decay")
    for decay in decays:
        assert abs(decay["slope"] - decay["exponent"]) < 2 * (decay["interval"][1] - decay["slope"]) < 0.03
    plain, whitened, scaled = (decay["exponent"] for decay in decays)
    assert scaled < plain == pytest.approx(whitened)
    assert "Bhattacharyya" in capsys.readouterr().out


def test_the_five_parts_show_what_they_claim(monkeypatch, tmp_path, capsys):
    result = saved(transforms, monkeypatch, tmp_path, "--dimension 64 --separation 3.5 --trials 120")

    def errors(**fields):
        return np.array([record["error"] for record in select(result, kind="measured", **fields)])

    assert errors(part=1, transform="un").tolist() == errors(part=1, transform="center").tolist()
    assert min(record["bayes_error"] for record in select(result, kind="information")) == pytest.approx(0.0668072)
    assert np.all(errors(part=3, method="l2n+1nn") < errors(part=3, method="un+1nn"))
    assert errors(part=4, offset=5, transform="cl2n") < errors(part=4, offset=5, transform="un") < 0.4
    assert errors(part=4, offset=5, case="parallel") > 0.45
    for case, best in (("about the origin", 1), ("about the centre", 2)):
        assert errors(part=5, case=case, scale_spread=0.4).argmin() == best
    assert "5. Scaling removes hubs" in capsys.readouterr().out


def test_the_simplex_wins_at_low_rank_and_the_centroid_at_full_rank(monkeypatch, tmp_path, capsys):
    result = saved(classifiers, monkeypatch, tmp_path, "--rank 1 --rank 64 --shots 1 --shots 5 --trials 100 --json")
    assert json.loads(capsys.readouterr().out) == result["records"]
    assert all(record["best"] for record in select(result, shots=1))
    assert [record["method"] for record in select(result, rank=1, shots=5, best=True)] == ["simplex"]
    assert (
        {"centroid"}
        <= {r["method"] for r in select(result, rank=64, shots=5, best=True)}
        <= {"centroid", "ridge-simplex"}
    )
    classifiers.print_tables(result)
    assert capsys.readouterr().out.count("* ") > 10


@pytest.mark.parametrize(
    ("module", "arguments", "message"),
    [
        (nn_bounds, "--classes 1", "classes must be"),
        (nn_bounds, "--shots 0", "shots must be"),
        (nn_bounds, "--shots 100000000", "too much to draw"),
        (nn_bounds, "--separation nan", "separation must be"),
        (nn_bounds, "--sparsity 0", "sparsity must be"),
        (nn_bounds, "--seed -1", "seed must be"),
        (chernoff, "--variance-ratio 0", "variance ratio"),
        (transforms, "--trials 1", "trials must be"),
        (classifiers, "--dimension 8", "at most 8 shots"),
        (classifiers, "--rank 65", "rank must be"),
    ],
)
def test_bad_options_end_with_a_message(module, arguments, message, monkeypatch, tmp_path, capsys):
    assert command(module, monkeypatch, "--out", tmp_path, *arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_options_default_to_the_settings(monkeypatch, tmp_path):
    monkeypatch.setattr(classifiers, "_measure", lambda *_, seed: np.zeros((4, 2)))
    result = saved(classifiers, monkeypatch, tmp_path, "")
    assert result == classifiers.simulate(classifiers.Settings())


def test_empty_settings_are_refused():
    for settings in (nn_bounds.Settings(shots=()), nn_bounds.Settings(dimensions=())):
        with pytest.raises(InputError):
            nn_bounds.simulate(settings)


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("sparsity", [1, 2, 6, 7, None])
def test_means_keep_their_separation_and_sparsity(classes, sparsity):
    means = spaced_means(classes, 10, 2.5, sparsity, offset=4) - 4
    assert pdist(means).min() == pytest.approx(2.5)
    assert means.mean(axis=0) == pytest.approx(0, abs=1e-12)
    assert not means[:, sparsity or 10 :].any()
    if (sparsity or 10) >= classes:
        assert pdist(means) == pytest.approx(2.5)
        assert means.sum(axis=1) == pytest.approx(0, abs=1e-12)


def test_the_interval_covers_the_truth_though_queries_share_their_support():
    rng = np.random.default_rng(0)
    runs = rng.binomial(40, rng.beta(2, 6, (600, 100))) / 40
    intervals = np.array([summary(errors, "1nn", 2, 1)["interval"] for errors in runs])
    assert np.mean((intervals[:, 0] < 0.25) & (intervals[:, 1] > 0.25)) == pytest.approx(0.95, abs=0.025)
    assert summary(np.zeros(100), "1nn", 2, 1)["interval"][1] > 0.03
