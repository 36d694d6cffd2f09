"""Each numeric form against SymPy's rationals, evaluated on the very same floats."""

import math

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from geomfsl import geometry
from geomfsl.symbolic import forms
from geomfsl.symbolic.algebra import det

CONTENTS = [geometry.simplex_content, geometry.gram_content, geometry.cayley_menger_content]
DISSIMILARITIES = [
    geometry.simplex_dissimilarity,
    geometry.cayley_menger_dissimilarity,
    geometry.theorem1_dissimilarity,
]
seeds = st.integers(0, 2**32)


def products(*rows):
    return forms.inner_products(sympy.Matrix([list(map(sympy.Rational, row)) for row in np.vstack(rows)]))


def distances(*rows):
    return forms.squared_distances(products(*rows))


def exact_content(*rows):
    return forms.gram_squared_content(products(*rows)).evalf(30) ** 0.5


def exact_dissimilarity(point, vertices):
    return float(forms.dissimilarity(distances(point, vertices)))


@st.composite
def cases(draw, fewest=2):
    """A point, n vertices in general position, and a generator for whatever else a test needs."""
    rng, n = np.random.default_rng(draw(seeds)), draw(st.integers(fewest, 6))
    rows = rng.normal(size=(n + 1, n + draw(st.integers(1, 4))))
    return rows[:1], rows[1:], rng


def near_hull(vertices, height, rng):
    weights = rng.dirichlet(np.ones(len(vertices)))
    normal = np.linalg.svd(vertices - vertices[0])[2][-1]
    return (weights @ vertices + height * normal)[None]


def assert_main_forms_exact(point, vertices):
    assert_allclose(geometry.simplex_dissimilarity(point, vertices), [exact_dissimilarity(point, vertices)], rtol=1e-8)
    both = np.vstack([vertices, point])
    assert_allclose(geometry.simplex_content(both), float(exact_content(both)), rtol=1e-8)


@given(cases(fewest=1))
def test_contents_and_heights(case):
    point, vertices, _ = case
    content, dissimilarity = float(exact_content(vertices)), exact_dissimilarity(point, vertices)
    for form in CONTENTS:
        assert_allclose(form(vertices), content, rtol=1e-10)
    assert_allclose(np.exp(geometry.log_simplex_content(vertices)), content, rtol=1e-12)
    assert_allclose(geometry.simplex_height(point, vertices), [len(vertices) * dissimilarity**0.5], rtol=1e-12)
    assert_allclose(geometry.cayley_menger_dissimilarity(point, vertices), [dissimilarity], rtol=1e-10)


@given(cases())
def test_theorem_1_factors_and_the_cayley_menger_matrix(case):
    point, vertices, _ = case
    factors = [[float(w)] for w in forms.theorem1_factors(distances(point, vertices))]
    assert_allclose(geometry.theorem1_factors(point, vertices), factors, rtol=1e-9)
    matrix = np.array(forms.cayley_menger_matrix(distances(vertices)), dtype=float)
    assert_allclose(geometry.cayley_menger_matrix(vertices), matrix, rtol=1e-14)


@given(cases(), st.integers(0, 3), st.integers(-20, 20))
def test_embedding_rotation_translation_scaling_and_permutation(case, new_axes, exponent):
    point, vertices, rng = case
    (n, d), scale = vertices.shape, 10.0**exponent
    isometry = np.linalg.qr(rng.normal(size=(d + new_axes, d)))[0].T
    shift = 100 * rng.normal(size=d + new_axes)
    moved_point, moved = (scale * (rows @ isometry + shift) for rows in (point, rng.permutation(vertices)))
    content, dissimilarity = float(exact_content(vertices)), exact_dissimilarity(point, vertices)
    for form in CONTENTS:
        assert_allclose(form(moved), scale ** (n - 1) * content, rtol=1e-9)
    for form in DISSIMILARITIES:
        assert_allclose(form(moved_point, moved), [scale**2 * dissimilarity], rtol=1e-9)


@given(cases(), st.sampled_from([0, 1e6]), st.sampled_from([1, 1e-6]))
def test_far_from_the_origin_and_close_to_the_hull(case, offset, height):
    _, vertices, rng = case
    assert_main_forms_exact(near_hull(vertices, height, rng) + offset, vertices + offset)


@given(cases(), st.sampled_from([0, 1e6]))
def test_a_class_whose_own_height_is_a_millionth_of_its_edges(case, offset):
    point, vertices, rng = case
    thin = rng.permutation(np.vstack([vertices, near_hull(vertices, 1e-6, rng)])) + offset
    assert_allclose(geometry.simplex_content(thin), float(exact_content(thin)), rtol=1e-8)
    expected = exact_dissimilarity(point + offset, thin)
    assert_allclose(geometry.simplex_dissimilarity(point + offset, thin), [expected], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-150, 1e-50, 1e50, 1e150])
def test_extreme_scales(scale):
    rows = scale * np.random.default_rng(0).normal(size=(3, 4))
    assert_main_forms_exact(rows[:1], rows[1:])


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_heights_and_log_contents_where_squares_leave_the_range(scale):
    rows = np.random.default_rng(0).normal(size=(5, 6))
    height = 4 * exact_dissimilarity(rows[:1], rows[1:]) ** 0.5
    for vertices in (rows[1:], rows[[1, 2, 3, 4, 4]]):
        assert_allclose(geometry.simplex_height(scale * rows[:1], scale * vertices), [scale * height], rtol=1e-12)
    log_content = math.log(exact_content(rows)) + 4 * math.log(scale)
    assert_allclose(geometry.log_simplex_content(scale * rows), log_content, rtol=1e-14)


@given(cases(), st.sampled_from([1e-2, 1e-4]))
def test_determinant_forms_lose_the_square_of_the_thinness(case, height):
    _, vertices, rng = case
    point = near_hull(vertices, height, rng)
    both, limit = np.vstack([vertices, point]), 1e-13 / height**2
    for form in CONTENTS[1:]:
        assert_allclose(form(both), float(exact_content(both)), rtol=limit)
    for form in DISSIMILARITIES[1:]:
        assert_allclose(form(point, vertices), [exact_dissimilarity(point, vertices)], rtol=limit)


@given(cases(fewest=1), st.integers(1, 9), st.booleans(), st.sampled_from([0, 1e6]))
def test_duplicate_and_dependent_vertices_leave_the_height_alone(case, added, copies, offset):
    point, vertices, rng = case
    point, vertices, n = point + offset, vertices + offset, len(vertices)
    weights = np.eye(n)[rng.integers(n, size=added)] if copies else rng.dirichlet(np.ones(n), size=added)
    padded = rng.permutation(np.vstack([vertices, weights @ vertices]))
    expected = exact_dissimilarity(point, vertices) * (n / (n + added)) ** 2
    tolerance = 1e-10 if copies or not offset else 1e-6  # the added vertices are themselves rounded
    assert_allclose(geometry.simplex_dissimilarity(point, padded), [expected], rtol=tolerance)
    if copies:
        assert geometry.simplex_content(padded) == 0


@given(cases(fewest=1), st.integers(1, 4))
def test_joint_ratio(case, m):
    _, vertices, rng = case
    points = rng.normal(size=(m, vertices.shape[1]))
    ratio = float(exact_content(vertices, points) / exact_content(vertices))
    assert_allclose(geometry.content_ratio(points, vertices), ratio, rtol=1e-10)
    assert_allclose(np.exp(geometry.log_content_ratio(points, vertices)), ratio, rtol=1e-10)


@given(cases(fewest=1), st.integers(-8, 8))
def test_equation_13(case, exponent):
    point, vertices, _ = case
    (n, d), epsilon2 = vertices.shape, 1.37 * 10.0**exponent
    above, below = (
        det(sympy.eye(m.rows + 1) + d / sympy.Rational(epsilon2) * forms.cayley_menger_matrix(m))
        for m in (distances(point, vertices), distances(vertices))
    )
    sign, log_abs = geometry.epsilon_determinant(vertices, epsilon2)
    assert_allclose(sign * np.exp(log_abs), float(below), rtol=1e-9)
    sign, log_abs = geometry.epsilon_dissimilarity(point, vertices, epsilon2)
    assert_allclose(sign * np.exp(log_abs), [float(-above / below / (2 * n**2))], rtol=1e-9)


@given(cases(fewest=1), st.integers(0, 2))
def test_poles_are_the_positive_roots_of_the_exact_determinant(case, copies):
    _, vertices, _ = case
    vertices = np.round(64 * np.vstack([vertices] + [vertices[:1]] * copies)) / 64
    scaled = -vertices.shape[1] * forms.cayley_menger_matrix(distances(vertices))
    brackets = scaled.charpoly().intervals(inf=sympy.Rational(1, 10**30), eps=1e-12)
    roots = sorted((float(low) for (low, _), count in brackets for _ in range(count)), reverse=True)
    assert_allclose(geometry.epsilon_poles(vertices), roots + [0] * copies, rtol=1e-8)
