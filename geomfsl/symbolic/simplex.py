"""The identities of "Few-shot learning with simplex", as printed and as corrected, for n vertices."""

from collections.abc import Callable
from itertools import pairwise

from sympy import Dummy, Expr, Matrix, Rational, eye, factorial, ones, prod, sign, zeros

from geomfsl.symbolic.algebra import det, inverse_form, limits
from geomfsl.symbolic.claims import Claim, Sides
from geomfsl.symbolic.forms import (
    cayley_menger_matrix,
    cayley_menger_squared_content,
    dissimilarity,
    gram_squared_content,
    inner_products,
    squared_distances,
    theorem1_factors,
    translated,
)
from geomfsl.symbolic.sources import Source


def equation_2(source: Source, n: int) -> Sides:
    products = source.products(n)
    yield gram_squared_content(products), cayley_menger_squared_content(squared_distances(products))


def equation_5(source: Source, n: int) -> Sides:
    _, vertices = source.staircase(n)
    by_base_and_height = prod(vertices[k, k - 1] / k for k in range(1, n))
    yield by_base_and_height**2, cayley_menger_squared_content(_distances(vertices))


def equation_6(source: Source, n: int) -> Sides:
    products = source.products(n)
    ratio = gram_squared_content(products) / gram_squared_content(products[1:, 1:])
    yield ratio, dissimilarity(squared_distances(products))


def height_over(divisor: Callable[[int], int]) -> Callable[[Source, int], Sides]:
    def sides(source: Source, n: int) -> Sides:
        point, vertices = source.staircase(n)
        yield dissimilarity(_distances(point, vertices)), point[-1] ** 2 / divisor(n)

    return sides


def one_shot(source: Source, n: int) -> Sides:
    distances = source.distances(n)
    yield dissimilarity(distances), distances[0, 1]


def isometry(source: Source, n: int) -> Sides:
    """A direct check. For every other isometry, equation 2 shows that distances alone fix the content."""
    points = translated(zeros(1, n).col_join(source.matrix(n, n)), source.matrix(1, n))
    padded, normal = points.row_join(zeros(n + 1, 1)), source.matrix(1, n + 1)
    reflected = padded - 2 * (padded * normal.T) * normal / normal.dot(normal)
    image = translated(reflected, source.matrix(1, n + 1))
    yield _squared_content(image), _squared_content(points)


def equation_10(source: Source, n: int) -> Sides:
    p_matrix = source.distances(n)
    q_matrix, p = p_matrix[1:, 1:], p_matrix[1:, 0]
    bordered, form = det(cayley_menger_matrix(p_matrix)), inverse_form(p_matrix, ones(n + 1, 1))
    yield bordered, -form * det(p_matrix)
    yield bordered, form * inverse_form(q_matrix, p) * det(q_matrix)


def equation_11(source: Source, n: int) -> Sides:
    q_matrix = source.distances(n)[1:, 1:]
    yield det(cayley_menger_matrix(q_matrix)), -inverse_form(q_matrix, ones(n, 1)) * det(q_matrix)


def theorem_1(leading_sign: int) -> Callable[[Source, int], Sides]:
    def sides(source: Source, n: int) -> Sides:
        distances = source.distances(n)
        w1, w2 = theorem1_factors(distances)
        yield dissimilarity(distances), Rational(leading_sign, 2 * n**2) * w1 * w2

    return sides


def factor_count(extra: int) -> Callable[[Source, int], Sides]:
    """Each factor 1 + cλ with λ ≠ 0 adds one to the degree in c = d/ε²."""

    def sides(source: Source, n: int) -> Sides:
        yield Rational(len(_equation_13_coefficients(source, n)) - 1), Rational(n + extra)

    return sides


def pole_count(source: Source, n: int) -> Sides:
    """All roots are real, since Q̂ is symmetric, so Descartes' rule of signs counts the positive ones."""
    signs = [sign(coefficient) for coefficient in _equation_13_coefficients(source, n) if coefficient != 0]
    yield Rational(sum(first != second for first, second in pairwise(signs))), Rational(n)


def joint_ratio(source: Source, n: int) -> Sides:
    for m in (2, 3):
        points, vertices = source.staircase(n, m)
        residuals = points[:, n - 1 :]
        yield (
            _squared_content(vertices.col_join(points)) / _squared_content(vertices),
            det(inner_products(residuals)) * (factorial(n - 1) / factorial(n + m - 1)) ** 2,
        )


def ridge(source: Source, n: int) -> Sides:
    a, r = _centred(*source.staircase(n))
    penalty = source.positive()
    by_samples = r.dot(r) - inverse_form(a * a.T + penalty * eye(n), a * r)
    yield by_samples, _ridge_height(a, r, penalty)


def ridge_limits(source: Source, n: int) -> Sides:
    point, vertices = source.staircase(n)
    (a, r), penalty = _centred(point, vertices), Dummy("lambda")
    yield from zip(limits(_ridge_height(a, r, penalty), penalty), (point[-1] ** 2, r.dot(r)), strict=True)


def _distances(*points: Matrix) -> Matrix:
    return squared_distances(inner_products(Matrix.vstack(*points)))


def _squared_content(points: Matrix) -> Expr:
    """With the first point moved to the origin, which keeps the polynomials short."""
    return gram_squared_content(inner_products(translated(points, -points[0, :])))


def _equation_13_coefficients(source: Source, n: int) -> list[Expr]:
    """Those of det(I + c Q̂) as a polynomial in c."""
    c = Dummy("c")
    return det(eye(n + 1) + c * cayley_menger_matrix(source.distances(n)[1:, 1:])).as_poly(c).all_coeffs()


def _centred(point: Matrix, vertices: Matrix) -> tuple[Matrix, Matrix]:
    mean = ones(1, vertices.rows) * vertices / vertices.rows
    return translated(vertices, -mean), (point - mean).T


def _ridge_height(a: Matrix, r: Matrix, penalty: Expr) -> Expr:
    return penalty * inverse_form(a.T * a + penalty * eye(a.cols), r)


def _for_independent(name: str, statement: str, sides: Callable[[Source, int], Sides]) -> Claim:
    return Claim(name, statement, sides, condition="independent vertices, any dimension")


def _from_two(name: str, statement: str, sides: Callable[[Source, int], Sides]) -> Claim:
    return Claim(name, statement, sides, range(2, 5), range(2, 13), condition="P and Q invertible")


ONE = range(1, 2)
THEOREM_1 = "(1/2n²) (eᵀP⁻¹e / eᵀQ⁻¹e) pᵀQ⁻¹p"

SIMPLEX_CLAIMS = (
    Claim("equation-2", "Gram = Cayley–Menger: det(AᵀA) / n!² = −det P̂ / ((−2)ⁿ n!²)", equation_2),
    Claim("equation-5", "C²(Y), by base times height, = −det Q̂ / ((−2)ⁿ⁻¹ (n−1)!²)", equation_5),
    _for_independent("equation-6", "ℓ = C²(Y ∪ t) / C²(Y) = −det P̂ / (2n² det Q̂)", equation_6),
    _for_independent("height", "ℓ = h²/n², with h the distance from t to the hull of Y", height_over(lambda n: n**2)),
    Claim("one-shot", "With one vertex y, ℓ = ‖t − y‖²: the rule is 1NN", one_shot, ONE, ONE),
    Claim(
        "isometry",
        "C(f(S)) = C(S) for an isometric embedding f",
        isometry,
        condition="from n to n + 1 dimensions, any reflection and translation",
    ),
    _from_two("equation-10", "det P̂ = −eᵀP⁻¹e det P = eᵀP⁻¹e pᵀQ⁻¹p det Q", equation_10),
    _from_two("equation-11", "det Q̂ = −eᵀQ⁻¹e det Q", equation_11),
    Claim(
        "theorem-1-printed",
        f"Theorem 1 as printed: ℓ = −{THEOREM_1}",
        theorem_1(-1),
        range(2, 5),
        range(2, 13),
        expected="false",
    ),
    _from_two("theorem-1-corrected", f"Theorem 1 corrected: ℓ = +{THEOREM_1}", theorem_1(+1)),
    Claim("theorem-1-one-shot", "Theorem 1 with one vertex", theorem_1(+1), ONE, ONE, expected="undefined"),
    Claim("equation-13-printed", "det(I + (d/ε²) Q̂) has n factors", factor_count(0), expected="false"),
    Claim("equation-13-corrected", "det(I + (d/ε²) Q̂) has n + 1 factors", factor_count(1)),
    Claim("equation-13-poles", "det(I + (d/ε²) Q̂) is 0 at n positive ε²", pole_count, symbolic=range(0)),
    _for_independent(
        "joint-ratio",
        "C²(Y ∪ T) / C²(Y) = det(RRᵀ) ((n−1)! / (n+m−1)!)², with R the residuals of m = 2, 3 points",
        joint_ratio,
    ),
    Claim("ridge", "h²(λ) = ‖r‖² − (Ar)ᵀ(AAᵀ + λI)⁻¹Ar = λ rᵀ(AᵀA + λI)⁻¹r, for centred vertices A and point r", ridge),
    _for_independent("ridge-limits", "h²(λ) tends to h² as λ → 0, and to ‖r‖² as λ → ∞", ridge_limits),
    Claim("control", "Deliberately false: ℓ = h²/n", height_over(lambda n: n), expected="false"),
)
