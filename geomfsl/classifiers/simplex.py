"""Classification by simplex volume, which is by the height over each class's affine hull."""

import math
from dataclasses import dataclass

from geomfsl.arrays import Array
from geomfsl.classifiers.base import Classifier, Fitted
from geomfsl.classifiers.batches import Support
from geomfsl.classifiers.hull import fit_hull, squared_heights
from geomfsl.errors import InputError


@dataclass(frozen=True)
class Simplex(Classifier):
    """−h². Equation 6 is h²/n², and its 1/n² is left out: it would only favour the larger classes."""

    shift_invariant = True

    def fit(self, support: Support) -> Fitted:
        refuse_full_hull(support.shots, support.dimension)
        return fit_hull(support, 0.0)

    def score(self, fitted: Fitted, products: Array, norms: Array) -> Array:
        return -squared_heights(fitted.state, products, norms)


@dataclass(frozen=True)
class RidgeSimplex(Simplex):
    """−h²(λ), with one λ for all classes: `ridge` times the support's spread.

    A small ridge gives the simplex and a large one the centroid. It takes any number of shots.
    """

    ridge: float | Array = 1.0  # a tensor when it is being learnt

    def __post_init__(self) -> None:
        if not 0 < self.ridge < math.inf:
            raise InputError(f"The ridge must be positive and finite, not {self.ridge}. `simplex` is the rule at 0.")

    def fit(self, support: Support) -> Fitted:
        return fit_hull(support, self.ridge * support.spread)


def refuse_full_hull(vertices: int, dimension: int) -> None:
    if vertices > dimension:
        raise InputError(
            f"`simplex` cannot take {vertices} vertices to a class in {dimension} dimensions: their hull fills the "
            "space and leaves no volume to compare. Use `ridge-simplex`, fewer shots or larger regions."
        )
