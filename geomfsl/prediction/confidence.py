"""From any rule's scores, measured in gaps, to probabilities: softmax(sharpness · scores)."""

import numpy as np

from geomfsl.prediction.folds import HeldOut, class_weights

SHARPNESSES = np.geomspace(0.01, 1000, 101)
# Student's t on the logarithm, centred where the best sharpness lay on validation classes and in simulations.
TYPICAL_SHARPNESS, PRIOR_WIDTH, PRIOR_DEGREES = 7.0, 0.8, 4


def log_probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """(classes, q) -> (classes, q), in float64."""
    logits = np.float64(sharpness) * (scores - scores.max(axis=0))
    return logits - np.log(np.exp(logits).sum(axis=0))


def fit_sharpness(held_out: HeldOut) -> float:
    """The posterior median. It is finite when every held-out item is right, and the prior's when there is none."""
    scores, classes = held_out
    offsets = np.log(SHARPNESSES / TYPICAL_SHARPNESS) / PRIOR_WIDTH
    log_posterior = -(PRIOR_DEGREES + 1) / 2 * np.log1p(offsets**2 / PRIOR_DEGREES)
    if len(classes):
        weights, items = class_weights(classes), np.arange(len(classes))
        weights *= weights.sum() / (weights @ weights)  # they now add up to the effective number of items
        log_posterior += [log_probabilities(scores, sharpness)[classes, items] @ weights for sharpness in SHARPNESSES]
    mass = np.exp(log_posterior - log_posterior.max())
    return float(np.interp(mass.sum() / 2, mass.cumsum() - mass / 2, SHARPNESSES))
