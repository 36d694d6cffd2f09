"""What a rule is. Scores are (..., ways, q), and the highest wins."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Self

from geomfsl.arrays import Array, as_floating, cast, namespace
from geomfsl.classifiers.batches import Items, Layout, Support
from geomfsl.classifiers.model import Model
from geomfsl.errors import InputError
from geomfsl.notation import written

# A rule that has seen its support. It may state its `values_per_query`, by which batches are sized.
Scorer = Callable[[Items], Array]


class Rule(ABC):
    """Sees all the support with its classes, then the queries. The attributes declare what it needs and offers."""

    name = ""  # as in a method's name
    item_axes = 1  # 3 for a rule that reads (C, H, W) maps
    transductive = False  # a query's answer depends on the other queries
    reads_groups = False  # it holds out support items itself, and must keep near-duplicates together
    reads_pool = False  # it learns from unlabelled items, if there are any
    wants_a_query_per_class = False  # given fewer, it answers each one alone
    thread_safe = True
    # Distances from inner products cancel far from the origin. Such a rule gets far-off features centred if it is
    # shift invariant, and in float64 if not.
    uses_products = False
    shift_invariant = False
    class_by_class = False  # no class's score depends on the others, but for a scale that all share
    has_joint_volume = False  # it has `learn_joint`
    shot_exponent = 0.92  # the noise in its scores falls as this power of the shots: 1 for a Gaussian mean

    @cached_property
    def needs_all_queries(self) -> bool:
        """In one batch. A rule that is not transductive may set this too."""
        return self.transductive

    @cached_property
    def passes(self) -> int:
        """About how often it goes over a task, by which the evaluator judges whether threads will pay."""
        return 1

    @abstractmethod
    def learn(self, support: Support) -> Scorer: ...

    def learn_joint(self, support: Support, together: int) -> Scorer:
        """Like `learn`, with one score for each run of `together` queries."""
        raise NotImplementedError

    @property
    def inner(self) -> "Rule":
        """The rule that this one applies to parts of the items, or else itself."""
        return self

    def steady_shots(self, dimension: int) -> float:
        """Up to this many shots, more of them do no harm."""
        return math.inf

    def with_parameters(self, **parameters: Any) -> Self:
        return replace(self, **parameters)  # type: ignore[type-var]

    def scores(self, support: Array, queries: Array) -> Array:
        """(..., ways, shots, d), (..., q, d) -> (..., ways, q). A rule on maps takes (C, H, W) for d."""
        xp, axes = namespace(support), self.item_axes
        item_shape = tuple(support.shape[-axes:])
        batches = zip(support.shape[: -axes - 2][::-1], queries.shape[: -axes - 1][::-1], strict=False)
        broadcasts = all(1 in sizes or sizes[0] == sizes[1] for sizes in batches)
        if support.ndim < axes + 2 or queries.ndim < axes + 1 or queries.shape[-axes:] != item_shape or not broadcasts:
            item = "d" if axes == 1 else "C, H, W"
            raise InputError(
                f"Support must be (..., ways, shots, {item}) and queries (..., q, {item}), "
                f"not {tuple(support.shape)} and {tuple(queries.shape)}. Maps need flattening, or regions."
            )
        *batch, ways, shots = support.shape[:-axes]
        points = as_floating(xp.reshape(support, (*batch, ways * shots, math.prod(item_shape))))
        queries = as_floating(xp.reshape(queries, (*queries.shape[:-axes], points.shape[-1])))
        points = cast(points, xp.result_type(points, queries))
        return Model.fit(self, Support(Items(points), Layout.balanced(ways, shots), item_shape)).scores(queries)

    def __str__(self) -> str:
        """Its name if it has one of its own and the default parameters."""
        named = vars(type(self)).get("name")
        if named and is_dataclass(self) and all(getattr(self, field.name) == field.default for field in fields(self)):
            return self.name
        return written(self)
