"""`geomfsl.evaluate`, per episode: 5-way, 5-shot, 15 queries, with sampling and set-up included."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import geomfsl
from benchmarks import peers
from benchmarks.timing import Race, class_features, seconds
from geomfsl.evaluation.episodes import Episodes, Sampler, Task
from geomfsl.shell.console import note

TASK = Task(ways=5, shots=5, queries=15)
EPISODES = 10_000
# (classes, items, dimension): the targets for the centroid and the simplex, as multiples of EasyFSL.
SHAPES = {(20, 600, 1600): (30, 13), (20, 600, 640): (55, 25), (423, 20, 64): (150, 70)}
NINE = [f"{transform}+{rule}" for transform in ("un", "l2n", "cl2n") for rule in ("1nn", "centroid", "simplex")]


def races() -> Iterator[Race]:
    if not peers.has_easyfsl():
        note("EasyFSL is left out. To add it: pip install --no-deps easyfsl==1.5.0 tqdm")
    for shape, targets in SHAPES.items():
        features, labels = class_features(*shape)
        name = "{} × {}, d = {}".format(*shape)
        centroid, simplex = (_ours(features, labels, method) for method in ("centroid", "simplex"))
        if peers.has_easyfsl():
            easyfsl = seconds(partial(peers.easyfsl_accuracy, features, labels, TASK, 500), budget=3) / 500
            yield Race(f"centroid, {name}", "EasyFSL", centroid, easyfsl, targets[0])
            yield Race(f"simplex, {name}", "EasyFSL", simplex, easyfsl, targets[1])
        drawn = _drawn(labels, 2000)
        by_chunk = [seconds(partial(peers.batched_torch_accuracy, features, drawn, 4**i), 0) for i in range(1, 5)]
        yield Race(f"centroid, {name}", "batched torch", centroid, min(by_chunk) / 2000, 2)
        yield Race(f"centroid, {name}", "memory bandwidth", centroid, _reading_time(features))
        loop = seconds(partial(peers.determinant_accuracy, features, _drawn(labels, 20))) / 20
        yield Race(f"simplex, {name}", "determinant loop", simplex, loop, 50)

    maps, labels = class_features(20, 600, 64, 5, 5)
    loop = seconds(partial(peers.determinant_accuracy, maps, _drawn(labels, 2), regions=3)) / 2
    yield Race("simplex@3x3, 64×5×5 maps", "determinant loop", _ours(maps, labels, "simplex@3x3", 500), loop, 50)
    features, labels = class_features(20, 600, 640)
    apart = sum(_ours(features, labels, method) for method in NINE)
    yield Race("nine methods together, d = 640", "the nine one by one", _ours(features, labels, NINE), apart, 2)
    features, labels = class_features(423, 20, 64)
    rows = np.arange(len(labels))
    for name, groups, queries in (("pairs", rows // 2, 14), ("one item of every class", rows % 20, 15)):
        grouped, free = (_ours(features, labels, "centroid", groups=each, queries=queries) for each in (groups, None))
        yield Race(f"centroid, d = 64, groups of {name}", "no groups", grouped, free, 0.5)


def _ours(features: np.ndarray, labels: np.ndarray, methods: Any, episodes: int = EPISODES, **more: Any) -> float:
    options = {"base": features[:100], "episodes": episodes, **vars(TASK), **more}
    return seconds(partial(geomfsl.evaluate, features, labels, methods, **options)) / episodes


def _drawn(labels: np.ndarray, count: int) -> Episodes:
    return Sampler(np.unique(labels), labels, TASK, seed=0).take(range(count))


def _reading_time(features: np.ndarray) -> float:
    """One episode's rows at the rate at which all cores stream through this table: the limit for any evaluator."""
    cores, passes = os.cpu_count() or 1, math.ceil(5e8 / features.nbytes)

    def stream(part: np.ndarray) -> None:
        for _ in range(passes):
            part.max()

    with ThreadPoolExecutor(cores) as pool:
        whole = seconds(lambda: list(pool.map(stream, np.array_split(features.view(np.int32), cores)))) / passes
    return whole * TASK.ways * (TASK.shots + TASK.queries) / len(features)
