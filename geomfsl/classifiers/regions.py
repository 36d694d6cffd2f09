"""Any rule on the local regions of feature maps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from geomfsl.arrays import Array, as_float64, namespace
from geomfsl.classifiers.base import FittedClassifier, Rule, Scorer, joined, products_with
from geomfsl.classifiers.batches import Queries, Support
from geomfsl.classifiers.simplex import RidgeSimplex, Simplex, refuse_full_hull
from geomfsl.errors import InputError
from geomfsl.geometry.regions import local_regions
from geomfsl.geometry.ridge import identity_like, rank_tolerance


@dataclass(frozen=True)
class Regions(Rule):
    """A class's points are all size×size windows of all its shots, and a query's windows add their scores.

    Several sizes add theirs too. With `joint`, for the simplex rules, the query's windows T join the class Y at
    once, and the score is −log det of their residuals' Gram matrix: C(Y ∪ T)/C(Y) without its factorials.
    `coordinates` is the strength of the row and column tags, in units of a channel's typical deviation.
    """

    classifier: Rule
    size: int | tuple[int, ...] = 3
    joint: bool = False
    coordinates: float = 1.0
    item_axes = 3

    def __post_init__(self) -> None:
        if not self.sizes or not all(isinstance(size, Integral) and size > 0 for size in self.sizes):
            raise InputError(f"Region sizes must be whole numbers, at least 1, not {self.size!r}.")
        if self.joint and not isinstance(self.classifier, Simplex):
            raise InputError("Only `simplex` and `ridge-simplex` have a joint volume. Other rules sum their windows.")
        if not 0 <= self.coordinates < math.inf:
            raise InputError(f"`coordinates` must be 0 (no tags) or positive, not {self.coordinates}.")

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.size) if isinstance(self.size, Sequence) else (self.size,)

    def learn(self, groups: Sequence[Support]) -> Scorer:
        shape = groups[0].item_shape
        if len(shape) != 3:
            raise InputError(f"Local regions need feature maps, (N, C, H, W), but each item has shape {shape}.")
        if max(self.sizes) > min(shape[1:]):
            raise InputError(f"A region of size {max(self.sizes)} does not fit in a {shape[1]}×{shape[2]} map.")
        xp, tag_scale = namespace(groups[0].points), None
        if self.coordinates:
            tag_scale = self.coordinates * xp.sqrt(groups[0].spread / groups[0].dimension)
        cutters = [_Cutter(shape, size, tag_scale) for size in self.sizes]
        return _FittedRegions([(cutter, self._learn_windows(groups, cutter)) for cutter in cutters], self.joint)

    def _learn_windows(self, groups: Sequence[Support], cutter: "_Cutter") -> Scorer:
        windows = Support.grouped([cutter.cut(support.points) for support in groups])
        if self.joint and not isinstance(self.classifier, RidgeSimplex):
            refuse_full_hull(max(support.shots for support in windows) + cutter.windows - 1, windows[0].dimension)
        elif self.joint and cutter.windows > windows[0].dimension:
            raise InputError(f"A query's {cutter.windows} windows have no joint volume in so few dimensions. Sum them.")
        return self.classifier.learn(windows)


@dataclass(frozen=True)
class _Cutter:
    shape: tuple[int, ...]
    size: int
    tag_scale: Array | None  # (..., 1)

    @property
    def windows(self) -> int:
        return (self.shape[1] - self.size + 1) * (self.shape[2] - self.size + 1)

    @property
    def dimension(self) -> int:
        return (self.shape[0] + 2) * self.size**2

    def cut(self, points: Array, per_class: bool = True) -> Array:
        """(..., n, C·H·W) -> (..., n·windows, size²·channels)."""
        xp = namespace(points)
        tag_scale = self.tag_scale[..., None] if per_class and self.tag_scale is not None else self.tag_scale
        windows = local_regions(xp.reshape(points, (*points.shape[:-1], *self.shape)), self.size, tag_scale)
        return xp.reshape(windows, (*points.shape[:-2], -1, windows.shape[-1]))


@dataclass(frozen=True)
class _FittedRegions:
    by_size: list[tuple[_Cutter, Scorer]]
    joint: bool

    @property
    def width(self) -> int:
        return max(cutter.windows * (scorer.width + cutter.dimension) for cutter, scorer in self.by_size)

    def __call__(self, queries: Queries) -> Array:
        score = _joint_scores if self.joint else _summed_scores
        return sum(
            score(scorer, Queries(cutter.cut(queries.points, per_class=False)), cutter.windows)
            for cutter, scorer in self.by_size
        )


def _by_query(values: Array, windows: int) -> Array:
    """(..., q·windows) -> (..., q, windows)."""
    return namespace(values).reshape(values, (*values.shape[:-1], values.shape[-1] // windows, windows))


def _summed_scores(scorer: Scorer, windows: Queries, count: int) -> Array:
    return namespace(windows.points).sum(_by_query(scorer(windows), count), axis=-1)


def _joint_scores(scorer: Scorer, windows: Queries, count: int) -> Array:
    assert isinstance(scorer, FittedClassifier)
    xp, points = namespace(windows.points), windows.points
    points = xp.reshape(points, (*points.shape[:-2], -1, count, points.shape[-1]))
    own_gram = (points @ points.mT)[..., None, :, :, :]  # (..., 1, q, windows, windows)
    scores = []
    for fitted in scorer.groups:
        # Products with [mean, basis], less those of the mean: (..., ways, q, m, windows).
        shifted = xp.moveaxis(_by_query(products_with(fitted, windows) - fitted.state, count), -2, -3)
        with_mean, along = shifted[..., :1, :], shifted[..., 1:, :]
        about_mean = own_gram - with_mean - with_mean.mT - fitted.state[..., :1, :, None]
        # Repeated windows, as in an empty map, would give every class zero volume.
        floor = rank_tolerance(points) * as_float64(xp.linalg.trace(xp.abs(about_mean)))[..., None, None] + 1e-300
        gram = as_float64(about_mean - along.mT @ along)
        scores.append(-xp.linalg.slogdet(gram + floor * identity_like(gram))[1])
    return joined(scores, axis=-2)
