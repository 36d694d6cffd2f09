"""Figures quoted from other work, in per cent. None of them is measured here."""

from typing import NamedTuple

# (ways, shots), in the order of the accuracies below.
TASKS = {"omniglot": ((5, 1), (5, 5), (20, 1), (20, 5)), "miniimagenet": ((5, 1), (5, 5))}

SIMPLEX_PAPER = "Few-shot learning with simplex"
SIMPLESHOT_PAPER = "Wang et al. 2019"


class Quoted(NamedTuple):
    name: str
    source: str
    accuracies: tuple[float, ...]
    row: str | None = None  # the row of our table that it is the counterpart of


QUOTED = {
    "omniglot": (
        Quoted("Baseline KNN", SIMPLEX_PAPER, (94.1, 98.7, 85.1, 95.8), "KNN"),
        Quoted("Mahalanobis", SIMPLEX_PAPER, (94.5, 99.1, 85.8, 96.9), "Mahalanobis"),
        Quoted("MICL", SIMPLEX_PAPER, (95.4, 99.1, 87.3, 96.9), "MICL"),
        Quoted("Simplex", SIMPLEX_PAPER, (94.6, 99.1, 85.7, 97.0), "Simplex"),
        Quoted("Siamese networks", SIMPLEX_PAPER, (97.3, 98.4, 88.2, 97.0)),
        Quoted("Matching networks", SIMPLEX_PAPER, (98.1, 98.9, 93.8, 98.5)),
        Quoted("Prototypical networks", "Snell et al. 2017", (98.8, 99.7, 96.0, 98.9)),
        Quoted("MAML", "Finn et al. 2017", (98.7, 99.9, 95.8, 98.9)),
    ),
    "miniimagenet": (
        Quoted("Baseline KNN", SIMPLEX_PAPER, (32.69, 40.32), "KNN"),
        Quoted("Mahalanobis", SIMPLEX_PAPER, (32.39, 60.09), "Mahalanobis"),
        Quoted("MICL", SIMPLEX_PAPER, (42.59, 61.06), "MICL"),
        Quoted("Simplex", SIMPLEX_PAPER, (46.93, 62.00), "Simplex"),
        Quoted("SimpleShot UN", SIMPLESHOT_PAPER, (33.17, 63.25), "SimpleShot UN"),
        Quoted("SimpleShot L2N", SIMPLESHOT_PAPER, (48.08, 66.49), "SimpleShot L2N"),
        Quoted("SimpleShot CL2N", SIMPLESHOT_PAPER, (49.69, 66.92), "SimpleShot CL2N"),
        Quoted("Matching networks", SIMPLEX_PAPER, (43.40, 51.09)),
        Quoted("Matching networks FCE", SIMPLEX_PAPER, (43.56, 55.31)),
        Quoted("Meta-Learner LSTM", SIMPLEX_PAPER, (43.44, 60.60)),
        Quoted("Prototypical networks", "Snell et al. 2017", (49.42, 68.20)),
        Quoted("DN4", "Li et al. 2019", (51.24, 71.02)),
        Quoted("DSN", "Simon et al. 2020", (51.78, 68.99)),
        Quoted("FEAT", "Ye et al. 2020", (55.15, 71.61)),
    ),
}

# The simplex paper's Table 1, on miniImageNet's validation classes: (region size, shots) -> accuracy.
REGION_SIZES = {
    (1, 1): 40.88,
    (2, 1): 42.66,
    (2, 5): 58.21,
    (3, 1): 42.34,
    (3, 5): 58.98,
    (4, 1): 40.76,
    (4, 5): 58.02,
    (5, 1): 32.85,
    (5, 5): 58.63,
}

LAKE_RUN_ERRORS = {"BPL": 3.3, "People": 4.5, "Siamese network": 8.0, "ConvNet": 13.5, "Modified Hausdorff": 38.8}
