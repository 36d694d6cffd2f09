"""What is kept of the episodes as they run. Anything slower to compute waits until it is asked for."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from geomfsl.evaluation.engine import Decisions
from geomfsl.evaluation.episodes import Episodes

# Single decisions are kept for the first episodes, up to this many drawn rows, so that memory stays bounded.
KEPT_ROWS = 2**22


@dataclass
class Tally:
    """A stretch of consecutive episodes."""

    accuracies: dict[str, list[np.ndarray]] = field(default_factory=dict)  # of each episode
    checksums: dict[str, list[int]] = field(default_factory=dict)  # of all the decisions
    kept: list[Decisions] = field(default_factory=list)
    kept_rows: int = 0

    @classmethod
    def of(cls, decisions: Iterator[Decisions]) -> "Tally":
        tally = cls()
        for episodes, chosen in decisions:
            truth, edges = episodes.truth, episodes.edges[2]
            for name, ways in chosen.items():
                hits = np.add.reduceat(ways == truth, edges[:-1], dtype=np.uint32)
                tally.accuracies.setdefault(name, []).append(hits / np.diff(edges))
                checksum = tally.checksums.setdefault(name, [0])
                checksum[0] = zlib.crc32(ways.data, checksum[0])
            tally._keep(episodes, chosen)
        return tally

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> "Tally":
        whole = cls()
        for tally in tallies:
            for name in tally.accuracies:
                whole.accuracies.setdefault(name, []).extend(tally.accuracies[name])
                whole.checksums.setdefault(name, []).extend(tally.checksums[name])
            for episodes, chosen in tally.kept:
                whole._keep(episodes, chosen)
        return whole

    def _keep(self, episodes: Episodes, chosen: dict[str, np.ndarray]) -> None:
        if self.kept_rows >= KEPT_ROWS:
            return
        # Cut at an episode, so that what is kept does not depend on how the workers shared them out.
        episodes = episodes.part(0, int(np.searchsorted(episodes.edges[1:].sum(axis=0), KEPT_ROWS - self.kept_rows)))
        support, queries = (rows.astype(np.uint32, copy=False) for rows in (episodes.support_rows, episodes.query_rows))
        chosen = {name: ways[: len(queries)] for name, ways in chosen.items()}
        self.kept.append((replace(episodes, support_rows=support, query_rows=queries), chosen))
        self.kept_rows += len(support) + len(queries)
