"""The classification rules, each written once for NumPy and torch and batched over episodes."""

from geomfsl.classifiers.base import Classifier, Fitted, Rule, squared_distances
from geomfsl.classifiers.batches import Queries, Support
from geomfsl.classifiers.centroid import Centroid, Cosine, FairCentroid
from geomfsl.classifiers.epsilon_simplex import EpsilonSimplex
from geomfsl.classifiers.mahalanobis import Mahalanobis
from geomfsl.classifiers.micl import MICL
from geomfsl.classifiers.neighbours import KNN, NearestNeighbour
from geomfsl.classifiers.regions import Regions
from geomfsl.classifiers.simplex import RidgeSimplex, Simplex

CLASSIFIERS: dict[str, Classifier] = {
    "1nn": NearestNeighbour(),
    "knn": KNN(),
    "centroid": Centroid(),
    "fair-centroid": FairCentroid(),
    "cosine": Cosine(),
    "simplex": Simplex(),
    "epsilon-simplex": EpsilonSimplex(),
    "ridge-simplex": RidgeSimplex(),
    "mahalanobis": Mahalanobis(),
    "micl": MICL(),
}

__all__ = [
    "CLASSIFIERS",
    "KNN",
    "MICL",
    "Centroid",
    "Classifier",
    "Cosine",
    "EpsilonSimplex",
    "FairCentroid",
    "Fitted",
    "Mahalanobis",
    "NearestNeighbour",
    "Queries",
    "Regions",
    "RidgeSimplex",
    "Rule",
    "Simplex",
    "Support",
    "squared_distances",
]
