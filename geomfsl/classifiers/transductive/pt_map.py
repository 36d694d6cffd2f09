"""A power transform, then class means by optimal transport."""

from dataclasses import dataclass

from geomfsl.arrays import Array, namespace
from geomfsl.classifiers.batches import Items, Layout
from geomfsl.classifiers.softmax import softmax
from geomfsl.classifiers.transductive.task import Task, Transductive
from geomfsl.errors import InputError
from geomfsl.transforms import Power, unit_length

# For each step, starting where the last ended. A fixed count keeps an episode's answer apart from its batch's.
SINKHORN_ROUNDS = 20
LEAST_SHARE = 1e-12  # bounds the scalings when a class is far from every query


@dataclass(frozen=True)
class PTMAP(Transductive):
    """Shares the queries equally among the classes by Sinkhorn's algorithm, moves the means that way, and repeats.

    Hu, Gripon and Pateux, "Leveraging the Feature Distribution in Transfer-based Few-Shot Learning", ICANN 2021,
    algorithm 1, with the defaults of the authors' code: β is `exponent`, λ `temperature` and α `learning_rate`.
    First each feature is raised to β, and the support and the queries are each scaled to unit length, centred and
    scaled again. The paper's features are never negative; here a negative one keeps its sign.
    """

    exponent: float = 0.5
    temperature: float = 10.0
    learning_rate: float = 0.2
    steps: int = 20
    name = "pt-map"

    def __post_init__(self) -> None:
        Power(self.exponent)
        if not 0 < self.learning_rate <= 1:
            raise InputError(f"`learning_rate` of pt-map must be above 0 and at most 1, not {self.learning_rate!r}.")
        self.require_positive("temperature")
        self.require_counts("steps")

    def solve(self, support: Items, queries: Items, layout: Layout) -> Array:
        power = Power(self.exponent).fit()
        raw = Task(Items(unit_length(power(support.points))), Items(unit_length(power(queries.points))), layout)
        xp, n, known, asked = raw.xp, raw.n, raw.support.points, raw.queries.points
        centre = xp.mean(raw.class_means[..., :n], axis=-2, keepdims=True) @ known  # every class counts alike
        query_centre = xp.mean(asked, axis=-2, keepdims=True) if raw.has_enough_queries else centre
        task = Task(support.alike(known - centre), queries.alike(asked - query_centre), layout, self.steps)
        means, offsets = task.class_means, 0.0
        for _ in range(self.steps + 1 if task.has_enough_queries else 0):
            logits = self.temperature * task.nearness(means)[..., n:]
            offsets = offsets + _balancing_offsets(logits + offsets)
            scores = logits + offsets
            means = means + self.learning_rate * (task.means_with(softmax(scores)) - means)
        return scores if task.has_enough_queries else self.temperature * task.nearness(means)[..., n:]


def _balancing_offsets(logits: Array) -> Array:
    """What to add to each class's logits, (..., ways, 1), for all classes to get the same share of the queries."""
    xp, (ways, q) = namespace(logits), logits.shape[-2:]
    kernel = softmax(logits) + LEAST_SHARE
    scalings = xp.ones_like(kernel[..., :1]).mT
    for _ in range(SINKHORN_ROUNDS):
        scalings = (q / ways) / ((1 / (scalings @ kernel)) @ kernel.mT)
    return xp.log(scalings).mT
