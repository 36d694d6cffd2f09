"""The method for a user who names none."""

import math

import numpy as np

from geomfsl.methods import Method, as_method, default_method
from geomfsl.prediction.folds import Folds, class_weights

FEW_DIMENSIONS = 16


def choose_default(folds: Folds, base: np.ndarray | None) -> Method:
    """The usual default, unless held-out items show that scaling to unit length wipes out what tells classes apart.

    That is rare for embeddings, and common for a few measured quantities. The evidence must be plain: half the
    errors or fewer without the scaling, and two standard errors in a sign test, with every class counting alike.
    """
    usual, points = as_method(default_method(base is not None)), folds.points
    scores, classes = folds.cross_validate(usual.classifier, usual.transform.fit(base)(points))
    wrong = scores.argmax(axis=0) != classes
    # If only one class can be held out, its gain may be the others' loss.
    if not wrong.any() or (np.ptp(classes) == 0 and points.shape[1] > FEW_DIMENSIONS):
        return usual
    still_wrong = folds.cross_validate(usual.classifier, points).scores.argmax(axis=0) != classes
    weights = class_weights(classes)
    saved, left = weights @ wrong - weights @ still_wrong, weights @ still_wrong
    is_plain = saved >= left and saved > 2 * math.sqrt(weights**2 @ (wrong != still_wrong))
    return as_method(usual.classifier) if is_plain else usual
