"""What an evaluation returns."""

from dataclasses import dataclass

import numpy as np

from geomfsl.evaluation.episodes import Task
from geomfsl.version import __version__


@dataclass(frozen=True, eq=False)
class Result:
    method: str
    task: Task
    seed: int
    per_episode: np.ndarray
    version: str = __version__

    @property
    def accuracy(self) -> float:
        return float(self.per_episode.mean())
