"""A claim, and the procedure that reaches a verdict on it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from sympy import Expr

from geomfsl.errors import InputError
from geomfsl.symbolic.algebra import equal
from geomfsl.symbolic.sources import Rationals, Source, Symbols

Verdict = Literal["holds", "false", "undefined"]
Sides = Iterable[tuple[Expr, Expr]]

DENOMINATORS = (1, 97)  # one rational case for each, at every size


@dataclass(frozen=True)
class Claim:
    """That `sides(source, size)` yields only equal pairs, at the sizes listed for each kind of source."""

    name: str
    statement: str
    sides: Callable[[Source, int], Sides]
    symbolic: range = range(1, 5)
    rational: range = range(1, 13)
    size: str = "n"
    condition: str = "any dimension"
    expected: Verdict = "holds"  # for the reader and the exit status; `check` never looks at it


@dataclass(frozen=True)
class Finding:
    """A verdict, the cases that it rests on, and the case that failed if one did."""

    verdict: Verdict
    scope: str
    counterexample: str | None = None


def check(claim: Claim) -> Finding:
    """Try every case of the claim, and stop at the first that fails.

    >>> def square(source, n):
    ...     x = source.number()
    ...     yield (x + 1) ** n, x**n + 1
    >>> check(Claim("dream", "(x + 1)ⁿ = xⁿ + 1", square)).verdict
    'false'
    """
    if not claim.symbolic and not claim.rational:
        raise InputError(f"The claim {claim.name!r} lists no sizes. Give `symbolic` or `rational` a range.")
    for size, source in _cases(claim):
        concrete = isinstance(source, Rationals)
        scope = f"{'in exact rationals' if concrete else 'over symbols'} at {claim.size} = {size}"
        try:
            pairs = list(claim.sides(source, size))
            unequal = [(left, right) for left, right in pairs if not equal(left, right)]
        except ZeroDivisionError as error:
            return Finding("undefined", scope, _case(source, str(error)) if concrete else None)
        if not pairs:
            raise InputError(f"The claim {claim.name!r} compares nothing {scope}. Yield its two sides.")
        if unequal:
            values = "left side {}, right side {}".format(*unequal[0]) if concrete else None
            return Finding("false", scope, values and _case(source, values))
    return Finding("holds", _scope(claim))


def _cases(claim: Claim) -> Iterator[tuple[int, Source]]:
    """Rationals come first: they fail with numbers that a reader can check."""
    for size in claim.rational:
        for denominator in DENOMINATORS:
            yield size, Rationals(seed=size, denominator=denominator)
    for size in claim.symbolic:
        yield size, Symbols()


def _case(source: Source, outcome: str) -> str:
    inputs = ", ".join(f"{name} = {matrix.tolist()}" for name, matrix in source.shown.items())
    return f"{inputs}: {outcome}" if inputs else outcome


def _scope(claim: Claim) -> str:
    def listed(sizes: range) -> str:
        return f"{claim.size} = {sizes[0]}" + (f"..{sizes[-1]}" if len(sizes) > 1 else "")

    parts = []
    if claim.symbolic:
        parts.append(f"proved over symbols for {listed(claim.symbolic)} ({claim.condition})")
    if claim.rational:
        parts.append(f"checked in exact rationals for {listed(claim.rational)}")
    return "; ".join(parts)
