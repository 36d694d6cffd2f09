"""The README's figures, measured again on fewer episodes."""

from functools import partial
from pathlib import Path

import pytest

import geomfsl
from realdata.benchmark.rows import load_settings
from realdata.benchmark.views import over_views
from realdata.datasets import find_dataset, load_split
from realdata.datasets.features import split_features

pytest.importorskip("torch")

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
OUR_COPY = "73a941bcd4e43be277d4"


@pytest.fixture(scope="module")
def folder(miniimagenet_folder):
    if load_split("miniimagenet", "test", miniimagenet_folder).checksum() != OUR_COPY:
        pytest.skip("the figures are for another copy of miniImageNet")
    return miniimagenet_folder


@pytest.mark.parametrize(
    ("weights", "row", "figures", "episodes"),
    [
        ("paper", "SimpleShot CL2N", "49.3 / 66.3", 2000),
        ("paper", "Simplex", "48.4 / 66.6", 1000),
        ("paper", "Ridge simplex", "50.9 / 67.65", 1000),
        ("tuned", "Ridge simplex", "54.6 / 71.3", 1000),
    ],
)
def test_each_figure_lies_in_the_interval_measured_now(folder, weights, row, figures, episodes):
    assert figures in README
    test = split_features("miniimagenet", "test", weights, folder)
    for shots, figure in zip((1, 5), figures.split(" / "), strict=True):
        methods = {row: load_settings("miniimagenet", weights)[row, shots].method()}
        found = geomfsl.evaluate(
            test.features, test.labels, methods, base=test.base_mean, shots=shots, episodes=episodes
        )
        low, high = found[row].interval
        assert low < float(figure) / 100 < high


@pytest.mark.parametrize(
    ("dataset", "views", "ways", "figures", "episodes"),
    [
        ("omniglot", False, 5, "99.1 / 99.8", 1000),
        ("omniglot", False, 20, "97.0 / 99.3", 500),
        ("omniglot", True, 5, "99.3 / 99.8", 1000),
        ("omniglot", True, 20, "97.7 / 99.4", 500),
        ("miniimagenet", True, 5, "55.7 / 72.5", 300),
    ],
)
def test_so_do_the_tuned_networks_other_figures(request, dataset, views, ways, figures, episodes):
    assert figures in README
    folder = request.getfixturevalue("omniglot_folder" if dataset == "omniglot" else "folder")
    features = partial(split_features, dataset, "test", "tuned", folder, dataset == "omniglot")
    test, warped = features(), [features(view).features for view in find_dataset(dataset).views if views]
    for shots, figure in zip((1, 5), figures.split(" / "), strict=True):
        method = load_settings(dataset, "tuned")["Ridge simplex", shots].method()
        rows, rule = over_views(method, [test.features, *warped], test.base_mean)
        found = geomfsl.evaluate(rows, test.labels, {"it": rule}, ways=ways, shots=shots, episodes=episodes)
        low, high = found["it"].interval
        assert low < float(figure) / 100 < high
