"""Near-duplicates, such as burst photos, augmented copies and frames, which would put an answer in its own support.

They are clusters of one class whose single-linkage steps are all far shorter than the step to any other item.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geomfsl.arrays import Array, as_floating, fingerprints, row_blocks, squared_norms, to_numpy
from geomfsl.labelled import Labelled
from geomfsl.threads import single_threaded_blas

# A cluster's longest step over its step to the rest. In few dimensions such gaps open by chance, so it is raised to a
# power there; and once more for a cluster so large that it may be a mode of its class.
STEP_RATIO = 0.5
FULL_RANK = 8
MODE_SHARE, MODE_ITEMS = 0.35, 30
MOST_SHARE = 0.7  # beyond it, the cluster is the class and the rest are strays
TABLE_COLUMNS = 32
SAMPLE_ROWS, SAMPLE_CLASSES = 96, 10
LINKED_AT_ONCE = 1000
NEGLIGIBLE_LEAK = 0.02  # the share of queries with a copy among their shots
CHANCE_SHARE = 0.01


def with_copies_grouped(data: Labelled, shots: int | None = None, drop_exact: bool = False) -> Labelled:
    """The data with each set of near-duplicates in one group, unless so many `shots` would seldom hold a query's copy.

    A user's groups are kept and joined. Groups that are all different say that there are no copies.
    """
    if data.groups is not None and data.groups.max() == len(data.classes) - 1:
        return data
    tolerated = NEGLIGIBLE_LEAK / shots if shots else 0.0
    with single_threaded_blas():  # its threads would spin on for a tenth of a second, on the cores that ours need next
        firsts = find_copies(data.features, data.classes, tolerated)
    if np.mean((np.bincount(firsts)[firsts] - 1) / np.bincount(data.classes)[data.classes]) <= tolerated:
        return data
    groups = firsts if data.groups is None else _joined(data.groups, firsts)
    rows = np.arange(len(firsts))
    if drop_exact:
        blocks = (to_numpy(data.features[block]).reshape(-1, data.dimension) for block in row_blocks(data.features))
        rows = np.sort(np.unique(firsts + 1j * np.concatenate(list(map(fingerprints, blocks))), return_index=True)[1])
    copies = len(rows) - len(np.unique(firsts))
    numbered = np.unique(groups, return_inverse=True)[1] if copies or data.groups is not None else None
    return replace(data, groups=numbered, copies=copies).select(rows)


def copies_note(data: Labelled) -> tuple[str, ...]:
    if not data.copies:
        return ()
    return (
        f"Near-duplicates of other labelled items: {data.copies:,}. They are never tested against their originals. "
        "If they are independent items, give every item a group of its own.",
    )


def find_copies(features: Array, classes: np.ndarray, tolerated: float = 0.0) -> np.ndarray:
    """For each row, the first row of its set of near-duplicates.

    None are looked for if a sample shows that under a `tolerated` share of the pairs in a class can be copies.

    >>> find_copies(np.array([[0.1, 0.7], [0.4, 0.2], [0.1, 0.7], [0.9, 0.5]]), classes=np.zeros(4, int))
    array([0, 1, 0, 3])
    """
    firsts, distances = np.arange(len(classes)), _Distances(features)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    if tolerated and _close_share(distances, members) <= tolerated / 2:
        return firsts
    parts = [part for rows in members if len(rows) > 1 for part in distances.parts(rows)]
    limit, unlinked = 0.0, []
    for rows in parts:
        squared = distances.within(rows)
        # No step of the tree is longer than the longest from the most central item.
        if np.count_nonzero(squared <= distances.ratio**2 * squared.max(axis=0).min()) > len(rows):
            for cluster, step in _tight_clusters(squared, distances.ratio):
                firsts[rows[cluster]], limit = rows[cluster].min(), max(limit, step)
        if (firsts[rows] == rows).all():
            unlinked.append((rows, np.sqrt(squared.max())))
    if (firsts == np.arange(len(classes))).all() or distances.are_coarse(np.bincount(firsts)[firsts].mean() - 1):
        return np.arange(len(classes))
    # Where copies are the rule, a class that is as tight as they are is a single object.
    limit *= 1.5 * (np.mean(firsts != np.arange(len(classes))) > 1 / 3)
    for rows, diameter in unlinked:
        if diameter <= limit:
            firsts[rows] = rows.min()
    return firsts


class _Distances:
    """Between rows, with no column allowed to drown the others."""

    def __init__(self, features: Array) -> None:
        self._rows = features.reshape(len(features), -1)
        self._sample = self._read(np.arange(0, len(features), -(-len(features) // SAMPLE_ROWS)))
        centred = self._sample - self._sample[0]  # a constant column is now exactly zero
        centred -= centred.mean(axis=0)
        deviations = np.sqrt(np.einsum("nd,nd->d", centred, centred) / len(centred))
        varying = deviations[deviations > 0]
        typical = np.median(varying) if len(varying) else 1
        floor = typical if len(varying) > TABLE_COLUMNS else 0
        self._factors = 1 / np.where(deviations > 0, np.maximum(deviations, floor), typical)
        centred *= self._factors
        gram = (centred @ centred.T).astype(float)
        rank = np.trace(gram) ** 2 / np.sum(gram**2) if gram.any() else 1  # the participation ratio
        self.ratio = STEP_RATIO ** max(1, FULL_RANK / rank)

    def points(self, rows: np.ndarray) -> np.ndarray:
        points = self._read(rows)
        return ((points - points[0]) * self._factors).astype(np.float32 if self.ratio > 0.2 else float, copy=False)

    def within(self, rows: np.ndarray) -> np.ndarray:
        """Squared."""
        norms = np.diagonal(products := (points := self.points(rows)) @ points.T)
        return np.maximum(norms[:, None] + norms - 2 * products, 0)

    def parts(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """A large class is halved along a wide direction, at a gap, so that copies seldom part."""
        if len(rows) <= LINKED_AT_ONCE:
            yield rows
            return
        points = self.points(rows)
        heights = points @ points[squared_norms(points).argmax()]
        order, third = np.argsort(heights), len(rows) // 3
        cut = third + 1 + np.diff(heights[order][third:-third]).argmax()
        yield from self.parts(rows[order[:cut]])
        yield from self.parts(rows[order[cut:]])

    def are_coarse(self, copies_per_item: float) -> bool:
        """Whether the values are so few that different items could coincide as often by chance."""
        sample = self._sample[np.unique(fingerprints(self._sample), return_index=True)[1]]
        columns = np.sort(sample[:, np.argsort(-sample.std(axis=0))[:64]].T, axis=1)
        equal = np.array([np.sum(np.arange(len(column)) - np.searchsorted(column, column)) for column in columns])
        is_discrete = (equal > 0) | (columns == columns.round()).all(axis=1)
        agreement = np.prod(is_discrete * (2 * equal + len(sample)) / len(sample) ** 2)
        return bool(agreement * len(self._rows) / 2 >= max(CHANCE_SHARE, copies_per_item / 10 * (copies_per_item > 2)))

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return as_floating(to_numpy(self._rows[rows]))


def _close_share(distances: _Distances, members: list[np.ndarray]) -> float:
    """On a sample, the share of the pairs in a class that are much nearer than a typical pair."""
    close = []
    for rows in members[:: -(-len(members) // SAMPLE_CLASSES)]:
        if len(rows) > 2:
            some = np.random.default_rng(0).permutation(rows)[: SAMPLE_ROWS // 2]
            squared = distances.within(some)[np.triu_indices(len(some), 1)]
            close.append(np.mean(squared <= distances.ratio**2 * np.quantile(squared, 0.75)))
    return float(np.mean(close)) if close else 1.0


def _tight_clusters(squared: np.ndarray, ratio: float) -> Iterator[tuple[list[int], float]]:
    """Each with its longest step, and after the smaller ones inside it."""
    from scipy.cluster.hierarchy import linkage

    count = len(squared)
    tree = linkage(np.sqrt(squared[np.triu_indices(count, 1)], dtype=float), "single")
    leaves, steps = {leaf: [leaf] for leaf in range(count)}, [0.0] * count + tree[:, 2].tolist()
    for node, children in enumerate(tree[:, :2].astype(int).tolist(), count):
        for child in children:
            size = len(leaves[child])
            power = 1 + (size > min(MODE_SHARE * count, MODE_ITEMS)) + 9 * (size > MOST_SHARE * count)
            if size > 1 and steps[child] < steps[node] * ratio**power:
                yield list(leaves[child]), steps[child]
        small, leaves[node] = sorted((leaves.pop(child) for child in children), key=len)
        leaves[node] += small


def _joined(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(groups)), (groups, groups[copies])), shape=(groups.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][groups]
