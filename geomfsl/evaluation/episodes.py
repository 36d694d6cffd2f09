"""Episodes of any shapes as row numbers, and the sampler whose seed fixes them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from geomfsl.classifiers.batches import Layout, once
from geomfsl.errors import InputError, check_count
from geomfsl.evaluation import sizes
from geomfsl.evaluation.grouped import Groups
from geomfsl.evaluation.tasks import META_DATASET, EpisodeTask, Task, VariedTask, bounds

# Episodes come in blocks, each from its own generator, so that any worker can draw any block.
# These constants are part of what a seed means.
BLOCK_EPISODES = 250
BLOCK_ROWS = 2**18
LONGEST_VECTORISED_DRAW = 256


@dataclass(eq=False)
class Episodes:
    """Listed flat: episode after episode, and in each, way after way. A way is a class in one episode."""

    ways: np.ndarray  # how many each episode has
    classes: np.ndarray  # of each way, rising within an episode
    shots: np.ndarray  # how many each way has
    asked: np.ndarray  # how many queries each way has; it may have none
    support_rows: np.ndarray
    query_rows: np.ndarray

    def __len__(self) -> int:
        return len(self.ways)

    @staticmethod
    def joined(parts: Sequence["Episodes"]) -> "Episodes":
        if len(parts) == 1:
            return parts[0]
        return Episodes(*(np.concatenate([vars(part)[name] for part in parts]) for name in Episodes.__annotations__))

    @property
    def support(self) -> np.ndarray:
        """(episodes, ways, shots) rows, of balanced episodes."""
        return self.support_rows.reshape(len(self), self.ways[0], self.shots[0])

    @property
    def queries(self) -> np.ndarray:
        """(episodes, ways, queries) rows, of balanced episodes."""
        return self.query_rows.reshape(len(self), self.ways[0], self.asked[0])

    @property
    @once
    def edges(self) -> np.ndarray:
        """(3, episodes + 1): where each episode starts among the ways, the support rows and the query rows."""
        ways = edges_of(self.ways)
        return np.stack([ways, edges_of(self.shots)[ways], edges_of(self.asked)[ways]])

    @property
    def episode_of_way(self) -> np.ndarray:
        return np.arange(len(self)).repeat(self.ways)

    @property
    def truth(self) -> np.ndarray:
        """The position of each query's class among the ways of its episode."""
        positions = np.arange(len(self.classes)) - self.edges[0, :-1].repeat(self.ways)
        return positions.astype(np.min_scalar_type(self.ways.max())).repeat(self.asked)

    def part(self, start: int, stop: int) -> "Episodes":
        stop = min(stop, len(self))
        if stop - start == len(self):
            return self
        ways, support, queries = (slice(edges[start], edges[stop]) for edges in self.edges)
        by_way = self.classes[ways], self.shots[ways], self.asked[ways]
        return Episodes(self.ways[start:stop], *by_way, self.support_rows[support], self.query_rows[queries])

    def batches(self) -> Iterator[tuple[np.ndarray, Layout, np.ndarray, int]]:
        """Episodes that can be scored at once: their positions, layout, support rows (e, n) and count of queries."""
        ways, starts, counts = self.edges[0], self.edges[1], np.diff(self.edges[2])
        if all((each == each[0]).all() for each in (self.ways, self.shots, counts)):
            layout = Layout.balanced(int(self.ways[0]), int(self.shots[0]))
            yield np.arange(len(self)), layout, self.support_rows.reshape(len(self), -1), int(counts[0])
            return
        alike: dict[tuple[int, ...], list[int]] = {}
        for episode, count in enumerate(counts.tolist()):
            alike.setdefault((count, *self.shots[ways[episode] : ways[episode + 1]].tolist()), []).append(episode)
        for (count, *shots), which in alike.items():
            support = self.support_rows[starts[which, None] + np.arange(sum(shots))]
            yield np.array(which), Layout(np.arange(len(shots)).repeat(shots)), support, count


class Source(Protocol):
    """Where episodes come from."""

    task: EpisodeTask
    seed: int
    block_size: int
    most_queries: int  # in an episode
    notes: tuple[str, ...]

    def take(self, span: range) -> Episodes:
        """The episodes with these consecutive numbers."""


class Sampler:
    """Draws classes, then sizes, then rows, all without replacement. No group is ever in both support and queries."""

    def __init__(
        self,
        names: np.ndarray,
        classes: np.ndarray,
        task: EpisodeTask,
        seed: int,
        groups: np.ndarray | None = None,
        superclasses: np.ndarray | None = None,  # of each class, numbered from 0
    ) -> None:
        check_count("seed", seed, least=0)
        self.names, self.task, self.seed = names, task, seed
        self.sizes = np.bincount(classes)
        self._starts, self._rows_by_class = edges_of(self.sizes), np.argsort(classes, kind="stable")
        self._groups = None if groups is None else Groups(names, classes, groups)
        self._room = self.sizes if self._groups is None else self._groups.room
        self.notes: tuple[str, ...] = ()
        self._pool, self._pool_sizes = self._pools(np.zeros(len(names), int) if superclasses is None else superclasses)
        self._check_sizes()
        ways, queries = min(bounds(task.ways)[1], int(self._pool_sizes.max())), bounds(task.queries)[1]
        self.most_queries = ways * queries
        self.block_size = block_size(sizes.most_support(task, ways) + self.most_queries)
        if isinstance(task, VariedTask) and task.imbalance:
            trial = np.random.default_rng(0)
            self.notes += sizes.check_imbalance(trial, task, *self._room_of(*self._ways([trial], sizes.TRIALS)))

    def _pools(self, superclasses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The classes that can be drawn, superclass after superclass, and how many each superclass has."""
        counts, ways = np.bincount(superclasses), bounds(self.task.ways)[0]
        if ways > counts.max():
            where = " in one superclass" * (len(counts) > 1)
            advice = f"Use at most {counts.max()} ways." if counts.max() > 1 else "Use wider superclasses."
            raise InputError(f"{ways}-way episodes need {ways} classes{where}, not {counts.max()}. {advice}")
        if left_out := counts[counts < ways].sum():
            self.notes += (f"Classes left out because their superclass has fewer than {ways}: {left_out:,}.",)
        order = np.argsort(superclasses, kind="stable")
        return order[counts[superclasses[order]] >= ways], counts[counts >= ways]

    def _check_sizes(self) -> None:
        shots, queries = bounds(self.task.shots)[1], bounds(self.task.queries)[1]
        if self.task.shots == META_DATASET:
            shots = queries = 1
        small = self._pool[self.sizes[self._pool] < shots + queries]
        if len(small):
            worst = small[self.sizes[small].argmin()]
            others = f" (the least of {len(small)} classes that are too small)" if len(small) > 1 else ""
            raise InputError(
                f"Class {str(self.names[worst])!r} has {self.sizes[worst]} items{others}, but {shots} shots + "
                f"{queries} queries need {shots + queries}. Lower those, or leave the class out."
            )

    def take(self, span: range) -> Episodes:
        first, start = divmod(span.start, self.block_size)
        indices = range(first, math.ceil(span.stop / self.block_size))
        generators = [np.random.default_rng([self.seed, index]) for index in indices]
        if isinstance(self.task, Task) and self._groups is None:
            episodes = self._blocks(generators)
        else:
            episodes = Episodes.joined([self._blocks([rng]) for rng in generators])
        return episodes.part(start, start + len(span))

    def _blocks(self, generators: list[np.random.Generator]) -> Episodes:
        """A block from each. Only balanced episodes without groups can be drawn several blocks at a time."""
        rng = generators[0]
        ways, classes = self._ways(generators, self.block_size * len(generators))
        if isinstance(self.task, Task):
            shots, asked = np.full(len(classes), self.task.shots), np.full(len(classes), self.task.queries)
        else:
            room, present = self._room_of(ways, classes)
            shots, asked = (counts[present] for counts in sizes.draw(rng, self.task, room, present))
        if self._groups is not None:
            return Episodes(ways, classes, shots, asked, *self._groups.draw(rng, ways, classes, shots, asked))
        places = _distinct(generators, self.sizes[classes], int((shots + asked).max())) + self._starts[classes, None]
        if isinstance(self.task, Task):
            support, queries = places[:, : self.task.shots], places[:, self.task.shots :]
        else:
            beyond_shots = np.arange(places.shape[1]) - shots[:, None]
            support, queries = places[beyond_shots < 0], places[(beyond_shots >= 0) & (beyond_shots < asked[:, None])]
        return Episodes(
            ways, classes, shots, asked, *(self._rows_by_class.take(at).ravel() for at in (support, queries))
        )

    def _ways(self, generators: list[np.random.Generator], episodes: int) -> tuple[np.ndarray, np.ndarray]:
        """How many classes each episode has, and which. Superclasses are equally likely, as in Meta-Dataset."""
        if isinstance(self.task, Task):
            classes = _distinct(generators, np.full(episodes, len(self.names)), self.task.ways)
            return np.full(episodes, self.task.ways), np.sort(classes.astype(np.intp), axis=1).ravel()
        (rng,) = generators
        pools, (least, most) = rng.integers(len(self._pool_sizes), size=episodes), bounds(self.task.ways)
        ways = rng.integers(least, np.minimum(min(most, len(self.names)), self._pool_sizes[pools]), endpoint=True)
        places = _distinct([rng], self._pool_sizes[pools], int(ways.max())) + edges_of(self._pool_sizes)[pools, None]
        present = np.arange(ways.max()) < ways[:, None]
        return ways, self._pool[np.sort(np.where(present, places, len(self._pool)), axis=1)[present]]

    def _room_of(self, ways: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(episodes, most ways) each: the items that a way can give, and whether the episode has that way."""
        present = np.arange(ways.max()) < ways[:, None]
        room = np.zeros(present.shape, int)
        room[present] = self._room[classes]
        return room, present


def block_size(rows_per_episode: int) -> int:
    return max(1, min(BLOCK_EPISODES, BLOCK_ROWS // rows_per_episode))


def edges_of(counts: np.ndarray) -> np.ndarray:
    """Where each of some runs starts, and where the last ends."""
    return np.concatenate([[0], counts]).cumsum()


def _distinct(generators: list[np.random.Generator], sizes: np.ndarray, count: int) -> np.ndarray:
    """For each size, `count` distinct numbers below it in random order: (n, count). Any past the size mean nothing.

    Each generator serves an equal run of the sizes.
    """
    runs = sizes.reshape(len(generators), -1)
    if count > LONGEST_VECTORISED_DRAW:
        draws = ((rng, size) for rng, run in zip(generators, runs, strict=True) for size in run)
        return np.stack([np.resize(rng.choice(size, min(size, count), replace=False), count) for rng, size in draws])
    # A Lehmer code: the j-th draw ranks among the numbers left, and is then moved past the earlier draws.
    shares = np.empty((len(runs), count, runs.shape[1]))
    for rng, out in zip(generators, shares, strict=True):
        rng.random(out=out)
    shares *= (runs[:, None] if np.ptp(sizes) else sizes[0]) - np.arange(float(count))[:, None]
    dtype = np.min_scalar_type(-max(int(sizes.max()), count))
    ranks = shares.swapaxes(0, 1).astype(dtype, order="C").reshape(count, -1)
    for j in range(count - 2, -1, -1):
        later = ranks[j + 1 :]
        later += (later >= ranks[j]).view(np.int8)
    return ranks.T
