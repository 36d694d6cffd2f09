"""The integral along a ray that the projected normal needs, in log space."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp

from geomfsl.theory.estimate import Array

_REACH = 12.0  # beyond asinh(α/√d) = ±12 the correction to Laplace's method has stopped changing


def log_radial_integral(alpha: Array, dimension: int) -> Array:
    """log ∫₀^∞ r^(d−1) exp(−(r − α)²/2) dr: Laplace's method in log r, times a tabulated correction.

    >>> float(np.exp(log_radial_integral(np.array(0.0), dimension=2)).round(9))
    1.0
    """
    position = np.arcsinh(alpha / (2 * np.sqrt(dimension)))
    mode = np.sqrt(dimension) * np.exp(position)  # solves r (r − α) = d
    laplace = dimension * np.log(mode) - (dimension / mode) ** 2 / 2 - np.log(mode**2 + dimension) / 2
    return laplace + _correction(dimension)(np.clip(position, -_REACH, _REACH))


@lru_cache(maxsize=32)
def _correction(dimension: int) -> CubicSpline:
    """Trapezoid quadrature about the mode, in units of the peak's width, with nodes spread by sinh."""
    positions = _REACH * np.sinh(np.linspace(-3, 3, 801)) / np.sinh(3)
    mode = np.sqrt(dimension) * np.exp(positions)[:, None]
    nodes, step = np.linspace(-4.5, 3.5, 129, retstep=True)
    log_ratio = np.sinh(nodes) / np.sqrt(mode**2 + dimension)
    growth = np.expm1(log_ratio)
    log_height = dimension * (log_ratio - growth) - (mode * growth) ** 2 / 2
    return CubicSpline(positions, logsumexp(log_height, b=step * np.cosh(nodes), axis=1))
