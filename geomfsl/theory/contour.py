"""Probabilities from a moment generating function, by integration through its saddle point.

The result keeps its relative precision however small it is, because the integrand is scaled by its peak
and hardly oscillates there.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]

_STEP = 1 / 24
_BLOCKS = (80, 160, 320, 960)  # nodes; the first is enough in high dimension
_NEGLIGIBLE = 1e-15
# A vertical path oscillates for long in low dimension; one of the two bent paths damps that.
_BENDS = (math.tan(math.pi / 8), -math.tan(math.pi / 8), 0.0)


def complex_log(z: Complex) -> Complex:
    """The same as `np.log`, and several times as fast near the unit circle."""
    return np.log(z.real**2 + z.imag**2) / 2 + 1j * np.arctan2(z.imag, z.real)


def invert(log_integrand: Callable[[Complex], Complex], upper: float) -> tuple[float, float]:
    """The log of (1/2πi) ∫ exp ψ(t) dt upwards through (0, upper), and the integral's relative error.

    ψ must be convex on that interval and unbounded at its ends, with singularities on the real axis only.
    """
    saddle, peak, width = _saddle(log_integrand, upper)
    area, error = 1.0, math.inf
    for bend in _BENDS:
        attempt = _trapezoid(lambda offset: log_integrand(saddle + width * offset) - peak, bend)
        if attempt[1] < error:
            area, error = attempt
        if error < 1e-9:
            break
    return peak + math.log(width * area), error + 1e-13 * (10 + abs(peak))


def _saddle(log_integrand: Callable[[Complex], Complex], upper: float) -> tuple[float, float, float]:
    """A point within the peak's width of the least ψ, ψ there, and that width, 1/√ψ″.

    Newton's method, with both derivatives from one step off the real axis, kept safe by bisection.
    """
    low, high, t, width = upper * 1e-30, upper, upper / 2, upper
    for attempt in range(200):
        room = min(t, upper - t) / 8
        probe = min(room, width)
        here, beside = log_integrand(np.array([t, t + 1j * probe])).tolist()
        slope, drop = beside.imag / probe, (here - beside).real
        width = probe / math.sqrt(2 * max(drop, 1 / 256))
        found = t, here.real, width
        if drop > 2 or (drop < 1 / 256 and probe < room):  # too long or too short a step to give ψ″
            continue
        low, high = (low, t) if slope > 0 else (t, high)
        if abs(slope) * width < 0.4 or high - low < 1e-14 * high:
            break
        t -= slope * width**2
        if not low < t < high or attempt % 4 == 3:
            t = math.sqrt(low * high)
    return found


def _trapezoid(log_integrand: Callable[[Complex], Complex], bend: float) -> tuple[float, float]:
    """The integral and its relative error, which leaving out every other node shows."""
    terms = np.empty(0, dtype=complex)
    for block in _BLOCKS:
        nodes, log_speeds = _path(bend, len(terms), block)
        logs = log_integrand(nodes) + log_speeds
        dead = np.flatnonzero(logs.real < math.log(_NEGLIGIBLE))
        logs = logs[: dead[0] + 1] if dead.size else logs
        if not np.all(logs.real < 5):
            return 1.0, math.inf
        terms = np.concatenate([terms, np.exp(logs)])
        if dead.size:
            break
    fine, coarse = (skip * _STEP / math.pi * (terms[::skip].real.sum() - 0.5) for skip in (1, 2))
    return (fine, (abs(fine - coarse) + abs(terms[-1])) / fine) if fine > 0 else (1.0, math.inf)


@cache
def _path(bend: float, start: int, count: int) -> tuple[Complex, Complex]:
    """Nodes on the hyperbola i sinh u + bend (cosh u − 1), and the log of its derivative over i."""
    u = _STEP * np.arange(start, start + count)
    return 1j * np.sinh(u) + bend * (np.cosh(u) - 1), np.log(np.cosh(u) - 1j * bend * np.sinh(u))
