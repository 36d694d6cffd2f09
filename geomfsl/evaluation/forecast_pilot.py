"""Accuracy at the shots that a pilot can supply, with little noise beyond the pilot's own.

Two things keep the noise down. The items of a class take turns as support, so each counts equally often. And one wide
episode stands for all the narrower ones inside it: a query whose class beats b of the W − 1 others is right in
C(b, M − 1) of the C(W − 1, M − 1) M-way episodes.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np

from geomfsl.arrays import Array, to_numpy
from geomfsl.classifiers import Classifier, Regions, Rule
from geomfsl.classifiers.base import score_in_batches
from geomfsl.errors import InputError
from geomfsl.evaluation.engine import CPU_CHUNK_VALUES
from geomfsl.evaluation.tables import build_tables
from geomfsl.methods import Method

WIDE = 24  # classes in a wide episode
MOST_TURNS = 24
EPISODE_QUERIES = 240
CLASS_DRAWS = 400  # at least this many support sets go into one measurement


class Pilot:
    def __init__(self, features: Array, base: Array | None, method: Method, classes: int, ways: int) -> None:
        (self._table,) = build_tables(features, base, {"": method}, draws=sys.maxsize, compiled=False)
        self._method, self._dimension = method, math.prod(features.shape[1:])
        self._width = max(ways, min(classes, WIDE)) if _scores_classes_apart(method.classifier) else ways
        subsets = math.comb(self._width - 1, ways - 1)
        self._chance_right = np.array([math.comb(beaten, ways - 1) / subsets for beaten in range(self._width)])

    def measure(self, members: Sequence[np.ndarray], shots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The accuracy at each number of shots, using only the given rows of each class."""
        smallest = min(map(len, members))
        turns = min(smallest, MOST_TURNS)
        queries = math.ceil(EPISODE_QUERIES / max(self._width, WIDE))
        length = min(smallest, shots.max() + queries)
        rounds = math.ceil(CLASS_DRAWS / (self._width * turns))
        rows = np.concatenate([self._round(members, turns, length, rng) for _ in range(rounds)])
        return np.array([self._accuracy(rows[..., :k], rows[..., k : k + queries]) for k in shots])

    def _round(self, members: Sequence[np.ndarray], turns: int, length: int, rng: np.random.Generator) -> np.ndarray:
        """(turns, width, length): windows that move once around each shuffled class."""
        chosen = np.sort([rng.permutation(len(members))[: self._width] for _ in range(turns)])
        shuffled = {label: rng.permutation(members[label]) for label in np.unique(chosen)}
        window = np.arange(length)
        return np.array(
            [
                [shuffled[c].take(turn * len(shuffled[c]) // turns + window, mode="wrap") for c in classes]
                for turn, classes in enumerate(chosen)
            ]
        )

    def _accuracy(self, support: np.ndarray, queries: np.ndarray) -> float:
        episodes, width, count = queries.shape
        truth = np.repeat(np.arange(width), count)
        wins_ties = truth < np.arange(width)[:, None]
        step = max(1, CPU_CHUNK_VALUES // (width * (support.shape[-1] + count) * self._dimension))
        total = 0.0
        for part in (slice(start, start + step) for start in range(0, episodes, step)):
            shots, asked = self._table.episodes(support[part], queries[part].reshape(-1, len(truth)))
            scores = to_numpy(score_in_batches(self._method.classifier.learn([shots]), asked))
            if np.isnan(scores.max()):
                raise InputError(f"The method {self._method} gave a NaN score.")
            own = scores[:, truth, np.arange(len(truth))][:, None]
            total += self._chance_right[np.where(wins_ties, own >= scores, own > scores).sum(axis=1)].sum()
        return total / queries.size


def _scores_classes_apart(rule: Rule) -> bool:
    """Whether two classes keep their order when others join them, as they do not in a vote."""
    if isinstance(rule, Regions):
        return _scores_classes_apart(rule.classifier)
    return isinstance(rule, Classifier) and type(rule).compare is Classifier.compare
