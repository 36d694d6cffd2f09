"""What was asked in an evaluation, which all its methods share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from geomfsl.evaluation.episodes import Episodes, Source
from geomfsl.evaluation.given import EpisodeList, listed
from geomfsl.intervals import Spread

if TYPE_CHECKING:
    from geomfsl.evaluation.jackknife import Jackknife


class Draws(Protocol):
    """Decisions are listed flat, in one order."""

    @property
    def names(self) -> np.ndarray:
        """Of the classes."""

    @property
    def groups(self) -> np.ndarray | None: ...

    @property
    def kept_share(self) -> float:
        """Of the shots that the result speaks for, the share that the method was given."""

    @property
    def truth(self) -> np.ndarray:
        """The class of each decision's query."""

    @property
    def items(self) -> int:
        """How many independent items were asked about."""

    def answers(self, chosen: np.ndarray) -> np.ndarray:
        """The classes that a method's choices stand for."""

    def meetings(self, label: int, other: int) -> int:
        """How many queries of one class could have gone to the other."""

    def spread(self, outcomes: np.ndarray, sampling: Spread) -> Spread:
        """Of the mean outcome, over new data and new draws. `sampling` is its spread over new draws alone."""


@dataclass(eq=False)
class EpisodeDraws:
    """The first episodes, and the source of them all."""

    names: np.ndarray
    classes: np.ndarray  # of each row
    groups: np.ndarray | None
    rows: np.ndarray | None  # in the user's input, if some of that was left out
    blocks: Sequence[Episodes]
    source: Source
    kept_share = 1.0

    @property
    def truth(self) -> np.ndarray:
        return self._first.classes.repeat(self._first.asked)

    @property
    def items(self) -> int:
        return self._jackknife.items

    def answers(self, chosen: np.ndarray) -> np.ndarray:
        ways, _, queries = self._first.edges
        return self._first.classes[ways[:-1].repeat(np.diff(queries)) + chosen]

    def meetings(self, label: int, other: int) -> int:
        first = self._first
        has_other = np.logical_or.reduceat(first.classes == other, first.edges[0, :-1]).repeat(first.ways)
        return int(first.asked[has_other & (first.classes == label)].sum())

    def spread(self, outcomes: np.ndarray, sampling: Spread) -> Spread:
        return self._jackknife.spread(outcomes, sampling)

    def listed(self, count: int) -> EpisodeList:
        episodes = listed(self.source.take(range(count)), self.names, self.classes)
        return episodes if self.rows is None else episodes.renumbered(self.rows)

    @cached_property
    def _first(self) -> Episodes:
        return Episodes.joined(self.blocks)

    @cached_property
    def _jackknife(self) -> "Jackknife":
        from geomfsl.evaluation.jackknife import Jackknife  # SciPy's sparse matrices are slow to load

        return Jackknife(self._first, self.classes, self.groups)
