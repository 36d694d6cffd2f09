"""Keeps distances from inner products accurate when the features lie far from the origin."""

from dataclasses import dataclass

from geomfsl.arrays import Array, as_float64, namespace, squared_norms

# Squared offset over spread. Rounding in a distance grows by this factor: up to here it costs one digit or so.
FAR = 30
SAMPLE_ROWS = 32


@dataclass(frozen=True, eq=False)
class Conditioning:
    """Subtracts a common centre or, for a rule that depends on the origin, moves to float64."""

    centre: Array | None = None
    widen: bool = False

    @staticmethod
    def of(sample: Array, shift_invariant: bool) -> "Conditioning":
        """What points like these, (..., N, d), need. Medians judge it, so that a stray row cannot hide an offset."""
        xp, sample = namespace(sample), sample[..., :: max(1, sample.shape[-2] // SAMPLE_ROWS), :]
        middle = sample.shape[-2] // 2
        typical = xp.argsort(squared_norms(sample), axis=-1)[..., middle : middle + 1, None]
        centre = xp.take_along_axis(sample, typical, axis=-2)
        spread = xp.sort(squared_norms(sample - centre), axis=-1)[..., middle] / 2
        if not xp.any(squared_norms(centre)[..., 0] > FAR * spread):
            return Conditioning()
        return Conditioning(centre) if shift_invariant else Conditioning(widen=True)

    @property
    def changes_points(self) -> bool:
        return self.widen or self.centre is not None

    def __call__(self, points: Array) -> Array:
        if self.centre is not None:
            return points - self.centre
        return as_float64(points) if self.widen else points
