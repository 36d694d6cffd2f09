"""What an unlabelled pool adds: each item is averaged with those that a walk over its neighbours reaches.

That takes out an item's own noise and draws each cluster together. It uses no labels, and no guess at class shares.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geomfsl.arrays import row_blocks, squared_norms
from geomfsl.classifiers.auto.members import DIRECTIONS_DIMENSION, plain_view
from geomfsl.classifiers.auto.views import DIRECTIONS, Viewer
from geomfsl.threads import single_threaded_blas
from geomfsl.transforms import unit_length

MOST_NODES, MOST_VALUES = 15_000, 2**24  # a larger pool is sampled; the rest lean on their neighbours in the sample
NEIGHBOURS, CANDIDATES = 15, 40
ITEMS_PER_NEIGHBOUR = 8  # a small pool has small clusters
MUTUAL_SHARE = 0.8  # of an edge's weight needs each end to be a neighbour of the other
ONWARD, STEPS = 0.91, 14  # the walk's chance of one more step, and its longest


@dataclass(frozen=True, eq=False)
class PoolGraph:
    viewer: Viewer
    index: Any  # scikit-learn's, of the nodes as viewed
    smoothed: np.ndarray  # (nodes, d)
    relevance: float  # 1 if the labelled items lie among the pool's, down to 0 if half of them lie outside it

    @staticmethod
    def fit(pool: np.ndarray, support: np.ndarray) -> "PoolGraph":
        """From (m, d) and (n, d)."""
        from sklearn.neighbors import NearestNeighbors

        most, rng = min(MOST_NODES, max(2000, MOST_VALUES // pool.shape[1])), np.random.default_rng(0)
        rows, shots = (np.sort(rng.permutation(len(x))[:count]) for x, count in ((pool, most), (support, most // 3)))
        nodes = np.concatenate([pool[rows], support[shots]], dtype=support.dtype)[None]
        viewer, viewed = plain_view(nodes[0], wide=DIRECTIONS).fit(nodes)
        points = viewed.points[0].astype(np.float32)
        index = NearestNeighbors(algorithm="brute").fit(points)
        distances, candidates = _nearest(index, None, min(CANDIDATES, len(points) - 1))
        relevance = _relevance(np.where(candidates < len(rows), distances, np.inf).min(axis=1), len(rows))
        # Neighbours are chosen again once the noise is down.
        clearer = _rescaled(points + _walk(points, candidates))
        distances = np.stack([squared_norms(clearer[column] - clearer) for column in candidates.T], axis=1)
        candidates = np.take_along_axis(candidates, np.argsort(distances, axis=1, kind="stable"), axis=1)
        return PoolGraph(viewer, index, _walk(points, candidates), relevance)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(q, d) -> (q, d). A node keeps its own value, since it is infinitely nearer than the others."""
        return np.concatenate([self._smooth(points[block]) for block in row_blocks(points)])

    def _smooth(self, points: np.ndarray) -> np.ndarray:
        viewed = self.viewer(points[None]).points[0].astype(np.float32)
        distances, neighbours = _nearest(self.index, viewed, _neighbours_among(len(self.smoothed)))
        weights = _rank_weights(neighbours.shape[1]) / (distances**2 + 1e-6)
        weights /= weights.sum(axis=1, keepdims=True)
        borrowed = _sparse(weights.astype(np.float32), neighbours, len(self.smoothed)) @ self.smoothed
        return _rescaled(borrowed + (1 - ONWARD) * (distances[:, :1] > 1e-2) * (viewed - borrowed)).astype(np.float32)


def _relevance(to_pool: np.ndarray, pool_size: int) -> float:
    """From each node's distance to the nearest of the pool. A class that the pool lacks would be drawn into others."""
    among = to_pool[pool_size:] <= np.quantile(to_pool[:pool_size], 0.97, method="higher")
    return float(np.interp(among.mean(), (0.5, 0.8), (0, 1))) if len(among) else 1.0


def _nearest(index: Any, points: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    with single_threaded_blas():  # scikit-learn sets the same limit, but cannot lift it rightly if calls overlap
        return index.kneighbors(points, count)


def _neighbours_among(nodes: int) -> int:
    return max(1, min(NEIGHBOURS, nodes // ITEMS_PER_NEIGHBOUR))


def _rank_weights(count: int) -> np.ndarray:
    return 1 / np.arange(2, count + 2, dtype=np.float32)


def _sparse(weights: np.ndarray, columns: np.ndarray, width: int) -> Any:
    from scipy.sparse import csr_array

    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return csr_array(
        (np.broadcast_to(weights, columns.shape).flatten(), columns.flatten(), starts), (len(columns), width)
    )


def _walk(points: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    neighbours = candidates[:, : _neighbours_among(len(points))]
    edges = _sparse(_rank_weights(neighbours.shape[1]), neighbours, len(points))
    edges = (1 - MUTUAL_SHARE) / 2 * (edges + edges.T) + MUTUAL_SHARE * (edges * edges.T).sqrt()
    moves, reached = (edges * (ONWARD / edges.sum(axis=1))[:, None]).tocsr().astype(np.float32), points
    for _ in range(STEPS):
        reached = moves @ reached + (1 - ONWARD) * points
    return _rescaled(reached)


def _rescaled(points: np.ndarray) -> np.ndarray:
    return points if points.shape[1] < DIRECTIONS_DIMENSION else unit_length(points)
