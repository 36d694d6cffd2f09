"""The paper's formulas in exact arithmetic. Points are the rows of a SymPy matrix, and t is the first."""

from sympy import Expr, Matrix, Rational, factorial, ones, zeros

from geomfsl.symbolic.algebra import det, divide, inverse_form


def translated(points: Matrix, shift: Matrix) -> Matrix:
    return points + ones(points.rows, 1) * shift


def inner_products(points: Matrix) -> Matrix:
    return points * points.T


def squared_distances(products: Matrix) -> Matrix:
    """‖yᵢ − yⱼ‖² from the points' inner products."""
    return Matrix(*products.shape, lambda i, j: products[i, i] + products[j, j] - 2 * products[i, j])


def cayley_menger_matrix(distances: Matrix) -> Matrix:
    """Equations 1 and 4."""
    e = ones(distances.rows, 1)
    return zeros(1, 1).row_join(e.T).col_join(e.row_join(distances))


def gram_squared_content(products: Matrix) -> Expr:
    """Equation 2, left, from the inner products of n + 1 points: det(AᵀA) / n!².

    >>> gram_squared_content(inner_products(Matrix([[0, 0], [3, 0], [0, 4]])))
    36
    """
    n = products.rows - 1
    edges = Matrix(n, n + 1, lambda i, j: int(j == i + 1) - int(j == 0))
    return det(edges * products * edges.T) / factorial(n) ** 2


def cayley_menger_squared_content(distances: Matrix) -> Expr:
    """Equation 2, right, from the squared distances of n + 1 points: −det P̂ / ((−2)ⁿ n!²)."""
    n = distances.rows - 1
    return -det(cayley_menger_matrix(distances)) / ((-2) ** n * factorial(n) ** 2)


def dissimilarity(distances: Matrix) -> Expr:
    """Equation 6, from P, the squared distances of t and the n vertices: −det P̂ / (2 n² det Q̂).

    >>> dissimilarity(squared_distances(inner_products(Matrix([[7, 3], [0, 0], [1, 0]]))))
    9/4
    """
    n = distances.rows - 1
    ratio = divide(det(cayley_menger_matrix(distances)), det(cayley_menger_matrix(distances[1:, 1:])))
    return -Rational(1, 2 * n**2) * ratio


def theorem1_factors(distances: Matrix) -> tuple[Expr, Expr]:
    """w1 = eᵀP⁻¹e / eᵀQ⁻¹e and w2 = pᵀQ⁻¹p, from P."""
    q_matrix, p, e = distances[1:, 1:], distances[1:, 0], ones(distances.rows, 1)
    return divide(inverse_form(distances, e), inverse_form(q_matrix, e[1:, :])), inverse_form(q_matrix, p)
