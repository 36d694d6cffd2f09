"""Labels that agree among neighbouring queries."""

import math
from dataclasses import dataclass

from array_api_compat import device

from geomfsl.arrays import Array
from geomfsl.classifiers.batches import Items, Layout
from geomfsl.classifiers.model import BATCH_VALUES
from geomfsl.classifiers.softmax import softmax
from geomfsl.classifiers.transductive.bd_cspn import rectify
from geomfsl.classifiers.transductive.task import Task, Transductive
from geomfsl.errors import InputError

MOST_QUERIES = 50_000  # every pair is compared


@dataclass(frozen=True)
class LaplacianShot(Transductive):
    """Repeats y ← softmax(−‖t − prototype‖² + λ·Σ y over the k nearest other queries), on unit-length features.

    Ziko et al., "Laplacian Regularized Few-Shot Learning", ICML 2020, algorithm 1, with the shift and the rectified
    prototypes of `BDCSPN`, to which all the queries contribute. The paper's k is 3, which in the authors' code
    counts the query itself and leaves 2 `neighbours`. It tunes λ, `smoothing`, for each data set: 0.7 is the value
    for one shot on miniImageNet.
    """

    smoothing: float = 0.7
    neighbours: int = 2
    steps: int = 20
    name = "laplacian-shot"

    def __post_init__(self) -> None:
        self.require_positive("smoothing", or_zero=True)
        self.require_counts("neighbours", "steps")

    def solve(self, support: Items, queries: Items, layout: Layout) -> Array:
        if (q := queries.shape[-1]) > MOST_QUERIES:
            raise InputError(
                f"laplacian-shot compares every pair of queries, and takes at most {MOST_QUERIES:,}, not {q:,}. "
                "Split them, or use `bd-cspn` or `tim`."
            )
        task = Task(support, queries, layout)
        products, prototype_norms, norms = rectify(task, temperature=1.0, pseudo_labels=q)
        xp, nearness = task.xp, 2 * products - prototype_norms - norms
        if not task.has_enough_queries or not (k := min(self.neighbours, q - 1)):
            return nearness
        # The batch's episodes are the components of one graph.
        nearest = xp.reshape(_nearest_others(task, k), (k, -1, q))
        nearest = xp.reshape(nearest + q * xp.arange(nearest.shape[1], device=device(nearest))[:, None], (-1,))
        by_class = xp.moveaxis(nearness, -2, 0)
        scores = unary = xp.reshape(by_class, (layout.ways, -1))
        for _ in range(self.steps):
            votes = xp.reshape(xp.take(softmax(scores), nearest, axis=1), (layout.ways, k, -1))
            scores = unary + self.smoothing * xp.sum(votes, axis=1)
        return xp.moveaxis(xp.reshape(scores, by_class.shape), 0, -2)


def _nearest_others(task: Task, k: int) -> Array:
    """The positions of each query's k nearest other queries, (k, ..., q)."""
    xp, scales = task.xp, task.scales[..., task.n :]
    step = max(1, BATCH_VALUES // math.prod(task.queries.shape))
    positions, blocks = xp.arange(task.q, device=device(scales)), []
    for rows in (slice(start, start + step) for start in range(0, task.q, step)):
        similarity, found = task.queries.gram_lines(rows) * scales, [positions[rows]]
        for _ in range(k):
            similarity[xp.broadcast_to(found[-1][..., None] == positions, similarity.shape)] = -math.inf
            found.append(xp.argmax(similarity, axis=-1))
        blocks.append(xp.stack(found[1:]))
    return xp.concat(blocks, axis=-1)
