"""Exact algebra on SymPy expressions and matrices, carried out in polynomial rings.

Quotients are compared by cross-multiplying. `simplify` and `cancel` would search for common factors, which
takes minutes in ten variables and decides nothing more.
"""

from sympy import QQ, ZZ, Expr, Matrix, Symbol, nan, ordered, sympify, zoo
from sympy.polys.matrices import DomainMatrix
from sympy.polys.rings import PolyElement


def equal(left: Expr | int, right: Expr | int) -> bool:
    """Whether two quotients of polynomials are the same function.

    >>> x = Symbol("x")
    >>> equal((x**2 - 1) / (x - 1), x + 1), equal(x**2, x)
    (True, False)
    """
    (a, b), (c, d) = _quotients([sympify(left), sympify(right)])
    return a == c if b == d else a * d == c * b


def det(matrix: Matrix) -> Expr:
    """The determinant of a matrix whose entries are polynomials, or quotients that divide out."""
    exact = _in_ring(matrix)
    return exact.domain.to_sympy(exact.det())


def inverse_form(matrix: Matrix, vector: Matrix) -> Expr:
    """vᵀ M⁻¹ v, by solving M x = v without fractions. A singular M raises ZeroDivisionError."""
    both = _in_ring(matrix.row_join(vector))
    reduced, denominator, pivots = both.rref_den(method="FF")
    if tuple(pivots) != tuple(range(matrix.rows)):
        raise ZeroDivisionError("a matrix to invert is singular")
    numerator = (both[:, -1].transpose() * reduced[:, -1])[0, 0].element
    return both.domain.to_sympy(numerator) / both.domain.to_sympy(denominator)


def limits(quotient: Expr, variable: Symbol) -> tuple[Expr, Expr]:
    """The limits of a quotient of polynomials at 0 and at ∞. An infinite one raises ZeroDivisionError.

    >>> x = Symbol("x")
    >>> limits((2 * x + 6 * x**2) / (x + 2 * x**2), x)
    (2, 3)
    """
    [(above, below)] = _quotients([quotient], variable)
    index = above.ring.symbols.index(variable)
    powers = [monomial[index] for polynomial in (above, below) for monomial in polynomial.monoms()]
    at_zero, at_infinity = (
        divide(above.coeff_wrt(index, power).as_expr(), below.coeff_wrt(index, power).as_expr())
        for power in (min(powers), max(powers))
    )
    return at_zero, at_infinity


def divide(above: Expr, below: Expr) -> Expr:
    """A quotient that raises ZeroDivisionError where SymPy's would be `zoo` or `nan`."""
    if below == 0:
        raise ZeroDivisionError("the denominator is 0")
    return above / below


def _quotients(expressions: list[Expr], *also: Symbol) -> list[tuple[PolyElement, PolyElement]]:
    """Numerators and denominators in one ring."""
    if any(expression.has(zoo, nan) for expression in expressions):
        raise ZeroDivisionError("the denominator is 0")
    symbols = set(also).union(*(expression.free_symbols for expression in expressions))
    ring = ZZ[tuple(ordered(symbols)) or Symbol("unused")].ring
    parts = [expression.as_numer_denom() for expression in expressions]
    quotients = [(ring(above), ring(below)) for above, below in parts]
    if not all(below for _, below in quotients):
        raise ZeroDivisionError("the denominator is 0")
    return quotients


def _in_ring(matrix: Matrix) -> DomainMatrix:
    if not matrix.free_symbols:
        return matrix.to_DM(QQ).to_dense()
    domain = QQ[tuple(ordered(matrix.free_symbols))]
    parts = [[entry.as_numer_denom() for entry in row] for row in matrix.tolist()]
    rows = [[domain.ring(above).exquo(domain.ring(below)) for above, below in row] for row in parts]
    return DomainMatrix(rows, matrix.shape, domain)
