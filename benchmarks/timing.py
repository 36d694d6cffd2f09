"""Timing, and the data that the benchmarks share."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Race:
    """The same job done by geomfsl and by a peer, in seconds."""

    case: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None = None  # the least ratio that we aim for

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds


def seconds(call: Callable[[], object], budget: float = 1.0) -> float:
    """The best wall time of at least two runs, repeated for about `budget` seconds. The first one warms caches."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) + min(times) < budget:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def class_features(classes: int, size: int, *shape: int, dtype: type = np.float32) -> tuple[np.ndarray, np.ndarray]:
    """Rectified, overlapping classes, like a network's features, and their labels."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(classes), size)
    features = rng.standard_normal((classes, size, *shape), np.float32)
    features += 0.3 * rng.standard_normal((classes, 1, *shape), np.float32)
    return np.maximum(features, 0, out=features).reshape(-1, *shape).astype(dtype, copy=False), labels
