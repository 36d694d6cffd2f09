"""What is kept of the episodes as they run. Anything slower to compute waits until it is asked for."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from geomfsl.evaluation.engine import Decisions
from geomfsl.evaluation.episodes import Episodes

# Single decisions are kept for the first episodes, up to this many drawn rows, so that memory stays bounded.
KEPT_ROWS = 2**22


@dataclass
class Tally:
    """A stretch of consecutive episodes."""

    hits: dict[str, list[np.ndarray]] = field(default_factory=dict)  # right answers in each episode
    checksums: dict[str, list[int]] = field(default_factory=dict)  # of all the decisions
    kept: list[Decisions] = field(default_factory=list)
    kept_rows: int = 0

    @classmethod
    def of(cls, decisions: Iterator[Decisions]) -> "Tally":
        tally = cls()
        for episodes, chosen in decisions:
            for name, ways in chosen.items():
                right = is_right(ways).reshape(len(ways), -1)
                tally.hits.setdefault(name, []).append(right.sum(axis=1, dtype=np.uint32))
                checksum = tally.checksums.setdefault(name, [0])
                checksum[0] = zlib.crc32(ways.data, checksum[0])
            tally._keep(episodes, chosen)
        return tally

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> "Tally":
        whole = cls()
        for tally in tallies:
            for name in tally.hits:
                whole.hits.setdefault(name, []).extend(tally.hits[name])
                whole.checksums.setdefault(name, []).extend(tally.checksums[name])
            for episodes, chosen in tally.kept:
                whole._keep(episodes, chosen)
        return whole

    def _keep(self, episodes: Episodes, chosen: dict[str, np.ndarray]) -> None:
        if self.kept_rows < KEPT_ROWS:
            self.kept.append((Episodes(*(part.astype(np.uint32, copy=False) for part in episodes)), chosen))
            self.kept_rows += episodes.support.size + episodes.queries.size


def is_right(chosen: np.ndarray) -> np.ndarray:
    """Whether each query of (episodes, ways, queries) went to its own way."""
    _, ways, queries = chosen.shape
    return chosen == np.arange(ways, dtype=chosen.dtype).repeat(queries).reshape(ways, queries)
