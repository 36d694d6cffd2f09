"""Two Gaussians P₀ and P₁. All here follows from Z(s) = ∫ P₀^(1−s) P₁^s, which has a closed form."""

import math

import numpy as np
from scipy import linalg, special
from scipy.optimize import minimize_scalar

from geomfsl.theory.contour import Complex, complex_log, invert
from geomfsl.theory.estimate import Array
from geomfsl.theory.law import Gaussian


class Pair:
    """Two laws in the coordinates where the first is N(0, I) and the second N(δ, diag λ)."""

    def __init__(self, first: Gaussian, second: Gaussian):
        gap = second.mean - first.mean
        if first.covariance.ndim == 0 or np.array_equal(first.covariance, second.covariance):
            self.ratios = np.ravel(second.covariance)[:1] / np.ravel(first.covariance)[:1]
            self.squared_gaps = np.sum(first.whiten(gap[None]) ** 2, axis=1)
        elif first.full:
            self.ratios, axes = _principal_axes(first.whiten(second.root.T).T)
            self.squared_gaps = np.einsum("i,ij->j", first.whiten(gap[None])[0], axes) ** 2
        else:
            self.ratios = second.covariance / first.covariance
            self.squared_gaps = gap**2 / first.covariance
        self.repeats = first.dimension / len(self.ratios)
        self._log_determinant = self.repeats * np.log(self.ratios).sum()

    def log_overlap(self, s: Complex) -> Complex:
        """log Z(s), which is also the cumulant function of log P₁/P₀ under P₀."""
        blend = 1 + np.multiply.outer(1 - s, self.ratios - 1)
        gaps = s * (1 - s) * (self.squared_gaps / blend).sum(axis=-1)
        return ((1 - s) * self._log_determinant - self.repeats * complex_log(blend).sum(axis=-1) - gaps) / 2

    def exponent(self, s: float) -> float:
        return max(0.0, -float(self.log_overlap(np.array([s], dtype=complex))[0].real))

    def best_tilt(self) -> float:
        """The s at which Z is least."""
        if np.all(self.ratios == 1):
            return 0.5
        return float(minimize_scalar(lambda s: -self.exponent(s), bounds=(0, 1), options={"xatol": 1e-10}).x)

    def log_error(self, priors: Array, observations: int = 1) -> tuple[float, float]:
        """log ∫ min(π₀P₀ⁿ, π₁P₁ⁿ) and its relative error: min(a, b) = ∮ a^(1−s) b^s / (s(1 − s)) ds/2πi."""
        log_priors = np.log(priors)
        distance = math.sqrt(observations * self.squared_gaps.sum())
        if distance > 0 and np.all(self.ratios == 1):  # the boundary is flat
            shift = (log_priors[0] - log_priors[1]) / distance
            tails = log_priors + special.log_ndtr([-distance / 2 - shift, -distance / 2 + shift])
            return float(np.logaddexp(*tails)), 1e-14 * (1 + distance**2)
        log_value, error = invert(
            lambda s: observations * self.log_overlap(s) + _blend(log_priors, s) - complex_log(s * (1 - s)),
            upper=1.0,
        )
        return log_value, error + observations * self.rounding

    def log_disagreement(self, shares: Array) -> tuple[float, float]:
        """log ∫ ab/(a + b) for a = q₀P₀, b = q₁P₁, and its relative error. The kernel is now π / sin πs."""

        def log_integrand(s: Complex) -> Complex:
            log_kernel = math.log(2 * math.pi) + 1j * math.pi * (s - 0.5) - np.log(-np.expm1(2j * math.pi * s))
            return self.log_overlap(s) + _blend(np.log(shares), s) + log_kernel

        log_value, error = invert(log_integrand, upper=1.0)
        return log_value, error + self.rounding

    @property
    def rounding(self) -> float:
        """The absolute rounding error of log Z."""
        return 1e-15 * self.repeats * int(np.count_nonzero(self.ratios != 1))


def tilt(first: Gaussian, second: Gaussian, s: float) -> Gaussian:
    """Q ∝ P₀^(1−s) P₁^s, whose precision is the same blend of the two precisions."""
    blend = s * first.covariance + (1 - s) * second.covariance
    gap = second.mean - first.mean
    if not first.full:
        gain = first.covariance / blend
        return Gaussian(first.mean + s * gain * gap, gain * second.covariance, first.folded)
    gain = linalg.solve(blend, first.covariance, assume_a="pos").T
    covariance = gain @ second.covariance
    return Gaussian(first.mean + s * gain @ gap, (covariance + covariance.T) / 2)


def _blend(ends: Array, s: Complex) -> Complex:
    return (1 - s) * ends[0] + s * ends[1]


def _principal_axes(root: Array) -> tuple[Array, Array]:
    # SciPy throughout: NumPy has a BLAS of its own, and the two would fight over the cores.
    variances, axes = linalg.eigh(linalg.blas.dsyrk(1.0, root), lower=False, driver="evd", check_finite=False)
    if variances[0] < 1e-6 * variances[-1]:  # the product has cost the small ones their digits
        axes, scales, _ = linalg.svd(root)
        variances = scales**2
    return variances, axes
