"""Where a statement gets its unknowns: free symbols prove it, seeded rationals check it at larger sizes."""

import random
from abc import ABC, abstractmethod

from sympy import Dummy, Expr, Matrix, Rational

from geomfsl.symbolic.forms import inner_products, squared_distances


class Source(ABC):
    """Makes unknowns, and keeps those that describe a case in `shown`, to print as a counterexample."""

    def __init__(self) -> None:
        self.shown: dict[str, Matrix] = {}

    @abstractmethod
    def number(self) -> Expr: ...

    @abstractmethod
    def positive(self) -> Expr: ...

    @abstractmethod
    def products(self, n: int) -> Matrix:
        """The inner products of a point t and n vertices, in any dimension."""

    @abstractmethod
    def distances(self, n: int) -> Matrix:
        """P, the squared distances of a point t and n vertices, in any dimension."""

    @abstractmethod
    def probabilities(self, count: int) -> list[Expr]:
        """Numbers that sum to one, of which the first is the largest."""

    def matrix(self, rows: int, columns: int) -> Matrix:
        return Matrix(rows, columns, lambda *_: self.number())

    def staircase(self, n: int, m: int = 1) -> tuple[Matrix, Matrix]:
        """m points T and n vertices Y, where each vertex uses one more axis than the one before.

        An isometry brings any points in any dimension to this form. The hull of Y is spanned by the first
        n − 1 axes, so heights and residuals can be read off, with no formula to trust.
        """
        d = n + m - 1
        vertices = Matrix(n, d, lambda i, j: self.number() if j < i - 1 else self.positive() if j < i else 0)
        points = Matrix(m, d, lambda i, j: self.positive() if j == n - 1 + i else self.number())
        self.shown.update(T=points, Y=vertices)
        return points, vertices


class Symbols(Source):
    """Independent symbols. They obey no inequality, so what holds for them holds for all real cases."""

    def number(self) -> Expr:
        return Dummy()

    def positive(self) -> Expr:
        return Dummy()

    def products(self, n: int) -> Matrix:
        free = self.matrix(n + 1, n + 1)
        return free.upper_triangular() + free.upper_triangular(1).T

    def distances(self, n: int) -> Matrix:
        above = self.matrix(n + 1, n + 1).upper_triangular(1)
        return above + above.T

    def probabilities(self, count: int) -> list[Expr]:
        others = [Dummy() for _ in range(count - 1)]
        return [1 - sum(others), *others]


class Rationals(Source):
    """Seeded multiples of 1 / denominator, up to 5 in size. Denominator 1 gives readable cases."""

    def __init__(self, seed: int, denominator: int) -> None:
        super().__init__()
        self.random, self.denominator = random.Random(seed), denominator

    def number(self) -> Expr:
        return self.random.choice([-1, 1]) * self.positive()

    def positive(self) -> Expr:
        return Rational(self.random.randint(1, 5 * self.denominator), self.denominator)

    def products(self, n: int) -> Matrix:
        return inner_products(Matrix.vstack(*self.staircase(n)))

    def distances(self, n: int) -> Matrix:
        return squared_distances(self.products(n))

    def probabilities(self, count: int) -> list[Expr]:
        weights = sorted((self.positive() for _ in range(count)), reverse=True)
        return [weight / sum(weights) for weight in weights]
