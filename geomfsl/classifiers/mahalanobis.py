"""The Mahalanobis distance to each class, under a shrunken covariance."""

from dataclasses import dataclass

from geomfsl.arrays import Array, namespace
from geomfsl.classifiers.batches import Shots
from geomfsl.classifiers.classwise import Classifier, Fitted
from geomfsl.classifiers.hull import Hull
from geomfsl.errors import InputError


@dataclass(frozen=True)
class Mahalanobis(Classifier):
    """−rᵀΣ⁻¹r, with Σ = (1 − shrinkage)·S + shrinkage·τI and S the class's unbiased covariance (0 at one shot).

    τ is a variance per coordinate: (1 − pooling) of the class's own and `pooling` of the whole support's.
    A few shots give the former too noisily to use alone.
    """

    shrinkage: float = 0.9
    pooling: float = 0.9
    name = "mahalanobis"
    shift_invariant = class_by_class = True

    def __post_init__(self) -> None:
        if not (0 < self.shrinkage < 1 and 0 < self.pooling <= 1):
            raise InputError(f"{self} needs 0 < shrinkage < 1 and 0 < pooling <= 1.")

    def fit(self, support: Shots) -> Fitted:
        degrees = max(support.shots - 1, 1)
        own = namespace(support.gram).linalg.trace(support.gram) / degrees
        floor = self.shrinkage * ((1 - self.pooling) * own + self.pooling * support.spread) / support.dimension
        hull = Hull.fit(support, degrees * floor / (1 - self.shrinkage))
        return Fitted(hull.directions, (hull, floor[..., None]))

    def score(self, fitted: Fitted, products: Array, norms: Array) -> Array:
        hull, floor = fitted.state
        return -hull.squared_heights(products, norms) / floor
