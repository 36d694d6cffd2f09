"""The papers' identities in SymPy, and their proofs. `python -m simulations.identities` prints them all."""

from geomfsl.symbolic.claims import Claim, Finding, check
from geomfsl.symbolic.cover_hart import COVER_HART_CLAIMS
from geomfsl.symbolic.simplex import SIMPLEX_CLAIMS

CLAIMS = SIMPLEX_CLAIMS + COVER_HART_CLAIMS

__all__ = ["CLAIMS", "Claim", "Finding", "check"]
