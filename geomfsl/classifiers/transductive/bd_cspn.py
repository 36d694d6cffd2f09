"""Prototype rectification."""

import math
from dataclasses import dataclass

from geomfsl.arrays import Array, cast, namespace, squared_norms
from geomfsl.classifiers.batches import Items, Layout
from geomfsl.classifiers.softmax import softmax
from geomfsl.classifiers.transductive.task import Task, Transductive


@dataclass(frozen=True)
class BDCSPN(Transductive):
    """The cosine between the shifted query and each class's rectified prototype.

    Liu, Song and Qin, "Prototype Rectification for Few-Shot Learning", ECCV 2020. The unit-length queries are shifted
    onto the support's mean. A prototype is the mean of the class's shots and of the Z = `pseudo_labels` queries most
    surely its own, weighted by exp(ε·cosine). The paper's ε, `temperature`, is 10. On features that were not trained
    for that scale it leaves a lone shot nearly all the weight, so the default is 1.
    """

    temperature: float = 1.0
    pseudo_labels: int = 8
    name = "bd-cspn"

    def __post_init__(self) -> None:
        self.require_positive("temperature", or_zero=True)
        self.require_counts("pseudo_labels")

    def solve(self, support: Items, queries: Items, layout: Layout) -> Array:
        return _cosines(*rectify(Task(support, queries, layout), self.temperature, self.pseudo_labels))


def rectify(task: Task, temperature: float, pseudo_labels: int) -> tuple[Array, Array, Array]:
    """The products of the rectified prototypes with the shifted queries, and the squared lengths of both."""
    xp, n, support, queries = task.xp, task.n, task.support, task.queries
    support_scales, scales = task.scales[..., :n], task.scales[..., n:]
    means = support.mixtures(task.class_means[..., :n] * support_scales)
    shift = (xp.mean(means, axis=-2, keepdims=True) - queries.mixtures(scales / task.q)) * task.has_enough_queries
    norms = task.norms[..., n:] + 2 * queries.products(shift) * scales + squared_norms(shift)[..., None]

    def with_shifted_queries(prototypes: Array) -> tuple[Array, Array, Array]:
        products = queries.products(prototypes) * scales + prototypes @ shift.mT
        return products, squared_norms(prototypes)[..., None], norms

    on_queries = _cosines(*with_shifted_queries(means))
    on_support = _cosines(support.products(means), squared_norms(means)[..., None], support.norms)
    chosen = on_queries == xp.max(on_queries, axis=-2, keepdims=True)
    if pseudo_labels < task.q:
        ranked = xp.sort(xp.where(chosen, on_queries, -2.0), axis=-1, stable=False)
        chosen = chosen & (on_queries > ranked[..., task.q - pseudo_labels - 1, None])
    members, cosines = task.joined(task.labels, cast(chosen, means.dtype)), task.joined(on_support, on_queries)
    weights = softmax(xp.where(members > 0, temperature * cosines, -math.inf).mT).mT
    return with_shifted_queries(task.vectors(weights) + xp.sum(weights[..., n:], axis=-1, keepdims=True) * shift)


def _cosines(products: Array, row_norms: Array, column_norms: Array) -> Array:
    xp = namespace(products)
    rows, columns = (xp.sqrt(xp.where(norms > 0, norms, 1.0)) for norms in (row_norms, column_norms))
    return products / rows / columns
