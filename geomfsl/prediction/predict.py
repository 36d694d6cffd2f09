"""What are these other items?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geomfsl.methods import MethodLike
from geomfsl.prediction.predictor import FALSE_ALARMS, Predictor


@dataclass(frozen=True, eq=False)
class Prediction:
    labels: np.ndarray
    confidence: np.ndarray  # the chance that the label is right, if the query belongs to one of the classes
    outlier: np.ndarray  # whether the query is far from every class
    method: str
    held_out: int  # how many support items the confidence was calibrated on; with none it is a rough guide


def predict(
    support: Any,
    labels: Any,
    queries: Any,
    base: Any = None,
    *,
    method: MethodLike | None = None,
    false_alarms: float = FALSE_ALARMS,
    groups: Any = None,
) -> Prediction:
    """Label each query from a few labelled examples, whatever the other queries are.

    Classes may differ in size, down to one example. `false_alarms` is the share of the classes' own items
    that may be flagged as outliers. Support items that share one of the `groups` are near-duplicates, which
    would make the rest look easier than they are.

    >>> found = predict([[1, 0], [9, 1], [0, 1]], ["east", "east", "north"], [[5, 1], [-900, -1]])
    >>> found.labels.tolist(), found.outlier.tolist()
    (['east', 'north'], [False, True])
    """
    predictor = Predictor(support, labels, method, base, false_alarms, groups)
    return Prediction(
        predictor.names[predictor.choices(queries)],
        predictor.confidences(queries),
        predictor.outliers(queries),
        str(predictor.method),
        len(predictor.held_out.classes),
    )
