"""Episodes as plain lists of row numbers, which is how they leave for another code base or come from one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from geomfsl.arrays import number_labels, to_numpy
from geomfsl.errors import InputError, check_count
from geomfsl.evaluation.episodes import Episodes, block_size
from geomfsl.evaluation.tasks import EpisodeTask, VariedTask
from geomfsl.labelled import Labelled


class Episode(NamedTuple):
    """Rows of the features, counted from 0. Their classes are those of the labels."""

    support: np.ndarray
    queries: np.ndarray


class EpisodeList(list[Episode]):
    """If `labels` maps rows to their labels when the episodes were drawn, data in another order is refused."""

    def __init__(self, episodes: Iterable[Any], labels: Mapping[int, str] | None = None) -> None:
        super().__init__(_episode(given, number) for number, given in enumerate(episodes))
        self.labels = labels

    def renumbered(self, rows: np.ndarray) -> "EpisodeList":
        """With row i called rows[i]."""
        labels = self.labels and {int(rows[row]): label for row, label in self.labels.items()}
        return EpisodeList(((rows[support], rows[queries]) for support, queries in self), labels)


def listed(episodes: Episodes, names: np.ndarray, classes: np.ndarray) -> EpisodeList:
    support = np.split(episodes.support_rows, episodes.edges[1, 1:-1])
    queries = np.split(episodes.query_rows, episodes.edges[2, 1:-1])
    used = np.union1d(episodes.support_rows, episodes.query_rows)
    labels = dict(zip(used.tolist(), map(str, names[classes[used]].tolist()), strict=True))
    return EpisodeList(zip(support, queries, strict=True), labels)


class GivenEpisodes:
    """In place of a `Sampler`. The seed only shuffles the queries."""

    def __init__(self, episodes: Any, data: Labelled, seed: int) -> None:
        check_count("seed", seed, least=0)
        episodes = episodes if isinstance(episodes, EpisodeList) else EpisodeList(episodes)
        if not episodes:
            raise InputError("There are no episodes in the list.")
        self.seed, self._count = seed, len(data.classes)
        self._support, self._queries = (self._flat(side) for side in zip(*episodes, strict=True))
        _check_labels(episodes.labels, data.classes)
        self._check_repeats()
        self.episodes = drawn = self._by_way(data)
        self.most_queries = int(np.diff(drawn.edges[2]).max())
        self.block_size = block_size(int(np.diff(drawn.edges[1]).max()) + self.most_queries)
        self.task: EpisodeTask = VariedTask(_extent(drawn.ways), _extent(drawn.shots), _extent(drawn.asked), given=True)
        self.notes: tuple[str, ...] = ()

    def take(self, span: range) -> Episodes:
        return self.episodes.part(span.start, span.stop)

    def checked_against(self, data: Labelled, own_groups: np.ndarray | None) -> Labelled:
        """The user's own groups must be kept apart. Near-duplicates that these episodes part are only counted."""
        if len(leaks := self._leaks(own_groups)):
            raise InputError(
                f"Episode {leaks[0]} (counting from 0) has one group in both its support and its queries. "
                "Draw the episodes with these groups, or run them without."
            )
        if not len(leaks := self._leaks(data.groups)):
            return data
        self.notes = (
            f"In {len(leaks):,} of the given episodes a query has a near-duplicate in the support, which flatters "
            "the accuracy.",
        )
        return replace(data, groups=own_groups, copies=0)

    def _leaks(self, groups: np.ndarray | None) -> np.ndarray:
        if groups is None:
            return np.zeros(0, int)
        support, queries = (self._codes(side, groups) for side in (self._support, self._queries))
        return np.unique(np.intersect1d(support, queries) // self._count)

    def _codes(self, side: np.ndarray, values: np.ndarray) -> np.ndarray:
        """One number for each pair of an episode and its row's value."""
        return side[0] * self._count + values[side[1]]

    def _flat(self, rows: tuple[np.ndarray, ...]) -> np.ndarray:
        """(2, n): episodes and rows."""
        side = np.stack([np.arange(len(rows)).repeat(list(map(len, rows))), np.concatenate(rows)])
        if (outside := (side[1] < 0) | (side[1] >= self._count)).any():
            episode, row = side[:, outside.argmax()]
            raise InputError(f"Episode {episode} names row {row}, but the rows run from 0 to {self._count - 1}.")
        return side

    def _check_repeats(self) -> None:
        codes = np.sort(self._codes(np.hstack([self._support, self._queries]), np.arange(self._count)))
        if len(repeats := codes[1:][np.diff(codes) == 0]):
            episode, row = divmod(repeats[0], self._count)
            raise InputError(
                f"Episode {episode} names row {row} twice (both count from 0). Each number must be a row of all the "
                "features, not a place within a class, and no item can be both a shot and a query."
            )

    def _by_way(self, data: Labelled) -> Episodes:
        support, queries = (self._codes(side, data.classes) for side in (self._support, self._queries))
        codes, shots = np.unique(support, return_counts=True)
        ways = np.bincount(codes // self._count)
        if ways.min() < 2:
            raise InputError(f"The support of episode {ways.argmin()} (counting from 0) has one class. It needs two.")
        way_of_query = np.searchsorted(codes, queries).clip(max=len(codes) - 1)
        if (strays := codes[way_of_query] != queries).any():
            episode, row = self._queries[:, strays.argmax()]
            raise InputError(
                f"Row {row}, a query of episode {episode}, is of class {str(data.names[data.classes[row]])!r}, which "
                "its support lacks. Check that rows count from 0, in the order of these features."
            )
        rows = self._support[1, support.argsort(kind="stable")], self._queries[1, queries.argsort(kind="stable")]
        return Episodes(ways, codes % self._count, shots, np.bincount(way_of_query, minlength=len(codes)), *rows)


def _episode(given: Any, number: int) -> Episode:
    if isinstance(given, Mapping) and "support" in given and len(keys := given.keys() & {"queries", "query"}) == 1:
        given = given["support"], given[keys.pop()]
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise InputError(f"Episode {number} (counting from 0) must be two lists of rows: `support` and `queries`.")
    return Episode(_rows(given[0], f"support of episode {number}"), _rows(given[1], f"queries of episode {number}"))


def _rows(given: Any, name: str) -> np.ndarray:
    """From one list, or a list for each class."""
    if isinstance(given, list | tuple) and all(isinstance(part, list | tuple | np.ndarray) for part in given):
        given = [row for part in given for row in part]
    try:
        rows = to_numpy(given).ravel()
    except ValueError:
        rows = np.zeros(0)
    if not len(rows) or rows.dtype.kind not in "iu":
        raise InputError(f"The {name} (counting from 0) must be a list of one or more whole row numbers.")
    return rows.astype(np.intp, copy=False)


def _check_labels(labels: Mapping[int, str] | None, classes: np.ndarray) -> None:
    """Classes may have been renamed, but the rows must fall into them as before."""
    if not labels:
        return
    rows = np.array(list(labels))
    rows = rows[inside := (rows >= 0) & (rows < len(classes))]
    then, now = (number_labels(each, len(rows))[1] for each in (np.array([*labels.values()])[inside], classes[rows]))
    if (then != now).any():
        raise InputError(
            f"These episodes were drawn from other data, or from these rows in another order: by row "
            f"{rows[(then != now).argmax()]} (counting from 0) the labels no longer match."
        )


def _extent(counts: np.ndarray) -> int | range:
    least, most = int(counts.min()), int(counts.max())
    return least if least == most else range(least, most + 1)
