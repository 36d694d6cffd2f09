"""Running the points of an experiment in parallel. Each has its own seed, so the workers change no number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from geomfsl.shell.console import track
from geomfsl.theory.estimate import whole_number

Point = Callable[..., Any]


def sweep(points: Sequence[Point], seed: int, description: str) -> list[Any]:
    """Call each point as `point(seed=its own)`: on all cores, or as `joblib.parallel_config` says."""
    whole_number(seed, "seed", least=0, most=2**64)
    seeds = np.random.SeedSequence(seed).generate_state(len(points)).tolist()
    parallel = Parallel(n_jobs=get_active_backend()[1] or -1, batch_size=1, return_as="generator")
    results = parallel(delayed(_run)(point, own) for point, own in zip(points, seeds, strict=True))
    return list(track(results, description, total=len(points)))


def _run(point: Point, seed: int) -> Any:
    with threadpool_limits(1):  # BLAS rounds differently with more threads
        return point(seed=seed)
