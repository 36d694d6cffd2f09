"""Measuring how fast the error falls with the number of observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geomfsl import theory
from geomfsl.shell.console import print_table

_POINTS = 6
_DEPTH = 69  # nats: the last point's error is near 1e-30


def measure_decay(model: theory.GaussianClasses, transform: str, tolerance: float, seed: int) -> dict[str, Any]:
    """The Chernoff exponent after a transform, and sampled errors at independent, evenly spaced n."""
    chernoff = theory.chernoff(model, transform, seed=seed)
    step = max(1, round(_DEPTH / _POINTS / max(chernoff.exponent, 1e-6)))
    counts = [step * point for point in range(1, _POINTS + 1)]
    errors = [
        theory.importance_sampled_error(model, count, transform, tolerance=tolerance, seed=seed + count)
        for count in counts
    ]
    return {
        "transform": transform,
        "exponent": chernoff.exponent,
        "exponent_uncertainty": chernoff.uncertainty,
        "s": chernoff.s,
        "observations": counts,
        "log_errors": [error.log_value for error in errors],
        "log_error_uncertainties": [max(error.relative_uncertainty, 1e-9) for error in errors],
    }


def with_slope(decay: dict[str, Any]) -> dict[str, Any]:
    """Add the fit of log error = a − slope · n − ½ log n + b/n, the expansion of Bahadur and Rao."""
    from statsmodels.regression.linear_model import WLS  # slow to load, and the workers need none

    counts = np.array(decay["observations"], dtype=float)
    steps = counts / counts[0]
    fit = WLS(
        decay["log_errors"] + np.log(counts) / 2,
        np.column_stack([-steps, np.ones_like(steps), 1 / steps]),
        weights=np.array(decay["log_error_uncertainties"]) ** -2,
    ).fit(cov_type="fixed scale")  # the points' variances are known
    return decay | {"slope": fit.params[0] / counts[0], "interval": (fit.conf_int()[0] / counts[0]).tolist()}


def print_decays(name: str, labels: Sequence[object], decays: Sequence[dict[str, Any]]) -> None:
    print_table(
        "The error with n observations of the test object falls as exp(−nC)",
        [name, "Chernoff C", "measured slope", "95 % interval", "largest n", "log₁₀ error there"],
        [
            [
                label,
                f"{decay['exponent']:.5f}",
                f"{decay['slope']:.5f}",
                "{:.5f}–{:.5f}".format(*decay["interval"]),
                decay["observations"][-1],
                f"{decay['log_errors'][-1] / np.log(10):.1f}",
            ]
            for label, decay in zip(labels, decays, strict=True)
        ],
    )
