"""Few-shot accuracy of several methods on the same episodes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from geomfsl.arrays import check_features, number_labels
from geomfsl.evaluation.engine import Decisions, Progress, run_episodes
from geomfsl.evaluation.episodes import Sampler, Task, check_count
from geomfsl.evaluation.results import Result
from geomfsl.methods import MethodLike, check_base, default_method, named_methods


def evaluate(
    features: Any,
    labels: Any,
    methods: MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike] | None = None,
    *,
    base: Any = None,
    groups: Any = None,
    ways: int = 5,
    shots: int = 1,
    queries: int = 15,
    episodes: int = 10_000,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Result]:
    """Each method's accuracy over random episodes, which the seed alone fixes."""
    named = named_methods(default_method(base is not None) if methods is None else methods)
    task = Task(ways, shots, queries)
    check_count("episodes", episodes)
    features = check_features(features)
    group_numbers = None if groups is None else number_labels(groups, len(features), "groups")[1]
    sampler = Sampler(*number_labels(labels, len(features)), task, seed, group_numbers)
    runs = list(
        run_episodes(features, check_base(base, features), named, sampler, episodes, _accuracies, workers, progress)
    )
    return {
        name: Result(name, task, seed, np.concatenate([block[name] for run in runs for block in run])) for name in named
    }


def _accuracies(decisions: Iterator[Decisions]) -> list[dict[str, np.ndarray]]:
    return [
        {name: (ways == np.arange(ways.shape[1])[:, None]).mean(axis=(1, 2)) for name, ways in chosen.items()}
        for _, chosen in decisions
    ]
