"""How good the answers of `predict` and `forecast` are: python -m benchmarks.quality [NAME ...]"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import typer

import geomfsl
from geomfsl.errors import InputError
from geomfsl.methods import default_method
from geomfsl.prediction.predictor import Predictor
from geomfsl.shell.console import new_app, print_json, print_table, run

Record = dict[str, Any]

DATASETS = ("omniglot", "miniimagenet", "digits", "omniglot-pixels")
UNEQUAL = (1, 2, 5, 10, 15)
QUERIES = 15
BINS = 15
PILOT_CLASSES, PILOT_ITEMS = 20, 10
FORECAST_SHOTS = (1, 2, 5, 10, 20, 50)


@dataclass(frozen=True)
class Classes:
    features: np.ndarray  # (classes, items, d)
    base: np.ndarray | None
    noise: np.ndarray  # the features of pictures of random pixels

    def draw(self, rng: np.random.Generator, sizes: Sequence[int]) -> tuple[np.ndarray, ...]:
        """Support and its labels, queries and theirs, and as many items of other classes."""
        count, items, _ = self.features.shape
        order, queries = rng.permutation(count), min(QUERIES, items - max(sizes))
        drawn = [
            self.features[c, rng.choice(items, n + queries, replace=False)] for c, n in zip(order, sizes, strict=False)
        ]
        labels, asked = np.arange(len(sizes)), len(sizes) * queries
        return (
            np.concatenate([rows[queries:] for rows in drawn]),
            labels.repeat(sizes),
            np.concatenate([rows[:queries] for rows in drawn]),
            labels.repeat(queries),
            self.features[rng.choice(order[len(sizes) :], asked), rng.integers(items, size=asked)],
        )

    def size_patterns(self) -> list[tuple[int, ...]]:
        return [(5,) * 5, UNEQUAL, (1, min(50, self.features.shape[1] - 5)), (1,) * 5]


def load(dataset: str, split: str, weights: str) -> Classes:
    rng = np.random.default_rng(0)
    if dataset == "digits":
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        return Classes(_by_class(pixels, digits), None, rng.uniform(0, 16, (50, 64)))
    if dataset == "omniglot-pixels":
        from realdata.datasets import load_split

        images = load_split("omniglot", split)
        pixels = _by_class(images.pixels, images.labels).astype(np.float32)
        return Classes(pixels, None, rng.uniform(0, 255, (50, pixels.shape[-1])))
    from realdata.datasets.features import split_features
    from realdata.networks.conv4 import extract
    from realdata.networks.weights import load_weights

    found = split_features(dataset, split, weights)
    shape = (50, 28, 28, 1) if dataset == "omniglot" else (50, 84, 84, 3)
    noise = extract(load_weights(dataset, weights).network, rng.integers(256, size=shape, dtype=np.uint8))
    return Classes(_by_class(found.features, found.labels), found.base_mean.ravel(), noise.reshape(50, -1))


def _by_class(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    names, sizes = np.unique(labels, return_counts=True)
    return np.stack([features[labels == name][: sizes.min()].reshape(sizes.min(), -1) for name in names])


def recall(data: Classes, episodes: int = 400) -> Iterator[Record]:
    """Recall by class size, of the default (with and without a base) and of the plain centroid."""
    rules = [(None, None), *[(None, data.base)] * (data.base is not None), ("l2n+centroid", None)]
    for method, base in rules:
        rng, right = np.random.default_rng(0), []
        for _ in range(episodes):
            support, labels, queries, truth, _ = data.draw(rng, UNEQUAL)
            right.append((Predictor(support, labels, method, base).choices(queries) == truth).reshape(len(UNEQUAL), -1))
        recalls = {f"size {n}": float(value) for n, value in zip(UNEQUAL, np.mean(right, axis=(0, 2)), strict=True)}
        yield {"method": method or ("default" if base is None else "default, with base"), **recalls}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(bins))


def confidence(data: Classes, episodes: int = 250) -> Iterator[Record]:
    """The default's calibration, and the share that it flags of its classes' own items, other classes' and noise."""
    for sizes in data.size_patterns():
        rng, confidences, right, flagged = np.random.default_rng(0), [], [], []
        for _ in range(episodes):
            support, labels, queries, truth, strangers = data.draw(rng, sizes)
            predictor = Predictor(support, labels, base=data.base)
            confidences.append(predictor.confidences(queries))
            right.append(predictor.choices(queries) == truth)
            flagged.append([predictor.outliers(items).mean() for items in (queries, strangers, data.noise)])
        own, other, noise = np.mean(flagged, axis=0).tolist()
        yield {
            "sizes": " ".join(map(str, sizes)),
            "accuracy": float(np.mean(right)),
            "confidence": float(np.mean(confidences)),
            "calibration error": calibration_error(np.ravel(confidences), np.ravel(right)),
            "own flagged": own,
            "other classes flagged": other,
            "noise flagged": noise,
        }


def forecast(data: Classes, pilots: int = 40) -> Iterator[Record]:
    """Five-way forecasts from pilots, against `evaluate` on all the items of the pilots' classes."""
    rng, (count, items, _) = np.random.default_rng(0), data.features.shape
    shots = np.unique(np.minimum(FORECAST_SHOTS, items - 1)).tolist()
    method = default_method(data.base is not None)
    errors, covered, margins = [], [], []
    for pilot in range(pilots):
        if pilot == 0 or (count > PILOT_CLASSES and pilot % 4 == 0):
            features = data.features[rng.permutation(count)[:PILOT_CLASSES]]
            labels = np.arange(len(features))
            truth = np.array([_true_accuracy(features, method, data.base, k) for k in shots])
        sample = np.concatenate([rng.choice(rows, PILOT_ITEMS, replace=False) for rows in features])
        found = geomfsl.forecast(sample, labels.repeat(PILOT_ITEMS), base=data.base, shots=shots, seed=pilot)
        low, high = found.interval.T
        errors.append(found.accuracy - truth)
        covered.append((low <= truth) & (truth <= high))
        margins.append((high - low) / 2)
    columns = {
        "error": np.abs(errors),
        "bias": np.array(errors),
        "coverage": np.array(covered),
        "half-width": np.array(margins),
    }
    for position, k in enumerate(shots):
        yield {"shots": str(k), **{name: float(values[:, position].mean()) for name, values in columns.items()}}
    yield {"shots": "all", **{name: float(values.mean()) for name, values in columns.items()}}


def _true_accuracy(features: np.ndarray, method: str, base: np.ndarray | None, shots: int) -> float:
    count, items, dimension = features.shape
    rows, labels, queries = features.reshape(-1, dimension), np.arange(count).repeat(items), min(QUERIES, items - shots)
    results = geomfsl.evaluate(rows, labels, method, base=base, shots=shots, queries=queries, episodes=4000, workers=1)
    return results[method].accuracy


MEASUREMENTS: dict[str, Callable[[Classes], Iterator[Record]]] = {
    "recall": recall,
    "confidence": confidence,
    "forecast": forecast,
}

app = new_app()


@app.command()
def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join([*MEASUREMENTS, *DATASETS])}. Default: all.")
    ] = None,
    split: Annotated[str, typer.Option(help="test, or val for design choices.")] = "test",
    weights: Annotated[str, typer.Option(help="A shipped recipe or a weight file.")] = "paper",
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Measure recall at unequal sizes, calibration, outlier rates and forecast error. Tables are in per cent."""
    asked = set(names or ())
    if unknown := asked - {*MEASUREMENTS, *DATASETS}:
        raise InputError(f"Unknown name {unknown.pop()!r}. Choose from {', '.join([*MEASUREMENTS, *DATASETS])}.")
    records = []
    for dataset in [name for name in DATASETS if name in asked] or DATASETS:
        data = load(dataset, split, weights)
        for name in [name for name in MEASUREMENTS if name in asked] or MEASUREMENTS:
            rows = list(MEASUREMENTS[name](data))
            records += [{"dataset": dataset, "measurement": name, **row} for row in rows]
            if not as_json:
                cells = [[v if isinstance(v, str) else f"{100 * v:.1f}" for v in row.values()] for row in rows]
                print_table(f"{dataset}: {name}", list(rows[0]), cells)
    if as_json:
        print_json(records)


if __name__ == "__main__":
    run(app)
