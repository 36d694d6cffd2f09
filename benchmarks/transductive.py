"""The published baselines against EasyFSL and scikit-learn.

`python -m benchmarks transductive` times them, per episode, and `python -m benchmarks.transductive` compares answers.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from sklearn.linear_model import LogisticRegression

import geomfsl
from benchmarks import peers
from benchmarks.episodes import SHAPES, TASK, _drawn
from benchmarks.timing import Race, class_features, seconds
from geomfsl.errors import InputError
from geomfsl.methods import as_method
from geomfsl.shell.console import new_app, note, print_table, run
from geomfsl.transforms import unit_length
from realdata import load_features
from realdata.datasets.features import split_features

# EasyFSL's class, the target ratio, and how many episodes we and it run.
PEERS = {
    "bd-cspn": ("BDCSPN", 10, 10_000, 500),
    "laplacian-shot": ("LaplacianShot", 10, 5000, 300),
    "tim": ("TIM", 30, 2000, 40),
    "pt-map": ("PTMAP", 100, 2000, 10),
}
NETWORKS = (("miniimagenet", "paper"), ("miniimagenet", "base"), ("omniglot", "paper"))
INSTALL = "pip install --no-deps easyfsl==1.5.0 tqdm"

app = new_app()


def races() -> Iterator[Race]:
    if not peers.has_easyfsl():
        note(f"EasyFSL is left out. To add it: {INSTALL}")
    for shape in SHAPES:
        features, labels = class_features(*shape)
        features, case = unit_length(features), f"d = {shape[2]}"
        loop = seconds(partial(peers.logistic_accuracy, features, _drawn(labels, 200))) / 200
        yield Race(f"logistic, {case}", "scikit-learn", _ours(features, labels, "logistic", 5000), loop, 20)
        for method, (peer, target, ours, theirs) in PEERS.items() if peers.has_easyfsl() else ():
            easyfsl = seconds(partial(peers.easyfsl_accuracy, features, labels, TASK, theirs, peer)) / theirs
            yield Race(f"{method}, {case}", "EasyFSL", _ours(features, labels, method, ours), easyfsl, target)


def _ours(features: np.ndarray, labels: np.ndarray, method: str, episodes: int) -> float:
    return seconds(partial(geomfsl.evaluate, features, labels, method, episodes=episodes, **vars(TASK))) / episodes


@app.command()
def main(
    files: Annotated[list[Path] | None, typer.Argument(help="Default: the papers' test classes.")] = None,
    episodes: Annotated[int, typer.Option(min=2)] = 200,
) -> None:
    """Our accuracy and EasyFSL's on the same episodes of unit-length features, and `logistic`'s agreement."""
    if not peers.has_easyfsl():
        raise InputError(f"This needs EasyFSL: {INSTALL}")
    methods: dict[str, Any] = {name: name for name in PEERS}
    methods |= {peer: peers.easyfsl_method(peer) for peer, *_ in PEERS.values()}
    rows = []
    for name, features, labels in _feature_sets(files):
        for shots in (1, 5):
            found = geomfsl.evaluate(features, labels, methods, shots=shots, episodes=episodes)
            pairs = [f"{100 * found[m].accuracy:.1f} / {100 * found[p].accuracy:.1f}" for m, (p, *_) in PEERS.items()]
            rows.append([name, shots, *pairs, f"{100 * agreement(features, labels, shots, episodes):.2f}"])
    print_table("5-way accuracy in %, geomfsl / EasyFSL", ["Features", "Shots", *PEERS, "logistic agrees"], rows)


def agreement(features: np.ndarray, labels: np.ndarray, shots: int, episodes: int) -> float:
    """The share of queries to which `logistic` and scikit-learn give the same class."""
    same = []

    def both(support: np.ndarray, known: np.ndarray, queries: np.ndarray) -> np.ndarray:
        theirs, names = LogisticRegression().fit(support, known).predict(queries), np.unique(known)
        by_class = np.stack([support[known == name] for name in names])
        same.append(names[as_method("logistic").classifier.scores(by_class, queries).argmax(axis=0)] == theirs)
        return theirs

    geomfsl.evaluate(features, labels, both, shots=shots, episodes=episodes)
    return float(np.mean(same))


def _feature_sets(files: list[Path] | None) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    def unit(features: np.ndarray) -> np.ndarray:
        return unit_length(features.reshape(len(features), -1).astype(np.float32))

    for path in files or ():
        found = load_features(path)
        yield path.stem, unit(found.features), found.required_labels()
    for dataset, weights in () if files else NETWORKS:
        test = split_features(dataset, "test", weights, rotations=dataset == "omniglot")
        yield f"{dataset}-{weights}, l2n", unit(test.features), test.labels
        yield f"{dataset}-{weights}, cl2n", unit(test.features - test.base_mean), test.labels


if __name__ == "__main__":
    run(app)
