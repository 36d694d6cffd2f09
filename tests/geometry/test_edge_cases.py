"""Degenerate, large, batched and bad input."""

import math
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from geomfsl import geometry
from geomfsl.errors import InputError

OF_VERTICES = {
    name: getattr(geometry, name)
    for name in [
        "simplex_content",
        "log_simplex_content",
        "gram_content",
        "cayley_menger_content",
        "cayley_menger_matrix",
        "epsilon_poles",
    ]
} | {"epsilon_determinant": lambda vertices: geometry.epsilon_determinant(vertices, 0.7).log_abs}
OF_POINTS = {
    name: getattr(geometry, name)
    for name in [
        "simplex_height",
        "simplex_dissimilarity",
        "content_ratio",
        "log_content_ratio",
        "cayley_menger_dissimilarity",
        "theorem1_dissimilarity",
    ]
} | {"epsilon_dissimilarity": lambda *both: geometry.epsilon_dissimilarity(*both, 0.7).log_abs}
FORMS = OF_POINTS | {
    name: partial(lambda form, points, vertices: form(vertices), form) for name, form in OF_VERTICES.items()
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@every_form
def test_batches_broadcast_and_equal_their_items(form):
    points, vertices = normal(3, 2, 6), normal(2, 1, 4, 6)
    batch = form(points, vertices)
    for i, j in np.ndindex(batch.shape[:2]):
        assert_allclose(batch[i, j], form(points[j], vertices[i, 0]), rtol=1e-10)


@every_form
def test_lists_and_integers_give_float64_and_float32_stays(form):
    points, vertices = [[200, 1, 7, 3]], [[0, 0, 0, 9], [255, 0, 1, 0], [3, 100, 0, 0]]
    expected = form(np.array(points, float), np.array(vertices, float))
    for convert, dtype in [(list, np.float64), (np.uint8, np.float64), (np.float32, np.float32)]:
        result = form(convert(points), convert(vertices))
        assert result.dtype == dtype
        assert_allclose(result, expected, rtol=1e-6)


@every_form
def test_torch_agrees_and_has_the_right_gradient(form, torch):
    points, vertices = normal(2, 2, 5), normal(2, 3, 5)
    tensors = [torch.tensor(rows, requires_grad=True) for rows in (points, vertices)]
    assert_allclose(form(*tensors).detach(), form(points, vertices), rtol=1e-9)
    assert form(*(tensor.float() for tensor in tensors)).dtype == torch.float32
    assert torch.autograd.gradcheck(form, tensors, fast_mode=True)


def test_tensors_mix_with_lists_and_arrays(torch):
    point, vertices = [[7, 3]], [[0, 0], [1, 0]]
    for both in [(torch.tensor(point), vertices), (np.array(point)[::-1], torch.tensor(vertices).bfloat16())]:
        assert torch.equal(geometry.simplex_dissimilarity(*both), torch.tensor([2.25], dtype=torch.float64))


def test_gradients_at_a_regular_simplex_and_beside_a_degenerate_one(torch):
    regular, point = torch.eye(4, 6, dtype=torch.float64), torch.tensor(normal(1, 6), requires_grad=True)
    assert torch.autograd.gradcheck(geometry.simplex_content, [regular.requires_grad_()])
    assert torch.autograd.gradcheck(geometry.simplex_dissimilarity, [point, regular])
    with_copy = torch.tensor([[0, 1, 2, 3], [0, 1, 1, 0]])
    assert torch.autograd.gradcheck(lambda t, y: geometry.simplex_dissimilarity(t, y[with_copy]), [point, regular])


@pytest.mark.parametrize("rows", [[0], [0, 0, 0], [0, 1, 1], [0, 1, 2], [0, 1, 2, 3, 4, 4]])
def test_gradients_stay_finite_on_degenerate_input(rows, torch):
    vertices = torch.tensor(normal(5, 3)[rows], requires_grad=True)
    points = torch.tensor(normal(5, 3)[[0, 4]], requires_grad=True)  # the first is a vertex
    for name in ["simplex_content", "simplex_height", "simplex_dissimilarity", "content_ratio"]:
        total = FORMS[name](points, vertices).sum()
        gradients = torch.autograd.grad(total, [points, vertices], materialize_grads=True)
        assert all(gradient.isfinite().all() for gradient in gradients)


def test_simple_contents_are_exact():
    assert geometry.simplex_content([[0, 0], [3, 4]]) == 5
    assert geometry.simplex_content([[0, 0], [1, 0], [0, 1]]) == 0.5
    assert geometry.simplex_content([[0, 0], [1e100, 0], [0, 1e-100]]) == pytest.approx(0.5)


def test_one_vertex_has_content_one_and_gives_the_squared_distance():
    assert geometry.simplex_content([[4, 2]]) == 1
    assert_allclose(geometry.simplex_dissimilarity([[7, 6], [4, 2]], [[4, 2]]), [25, 0])


@pytest.mark.parametrize("vertices", [[[0, 0], [0, 0]], [[0, 0], [1e9, 3e9], [2e9, 6e9]], normal(4, 2)])
def test_dependent_vertices_have_content_zero_and_no_determinant_ratio(vertices):
    assert geometry.simplex_content(vertices) == 0
    assert geometry.log_simplex_content(vertices) == -math.inf
    for form in (geometry.cayley_menger_dissimilarity, geometry.theorem1_factors):
        with pytest.raises(InputError, match="0/0"):
            form([[1, 5]], vertices)


@pytest.mark.parametrize("n", [4, 5, 40])
def test_a_hull_that_fills_the_space_gives_exactly_zero(n):
    assert not geometry.simplex_dissimilarity(normal(7, 3), normal(n, 3)).any()


def test_many_vertices_in_a_plane_still_leave_a_height():
    plane = np.pad(normal(40, 2), ((0, 0), (0, 1)))
    assert_allclose(geometry.simplex_height([[9, 9, 2]], plane), [2])
    assert_allclose(geometry.content_ratio([[9, 9, 2]], plane), 2 / 40)
    assert geometry.content_ratio([[9, 9, 2], [1, 2, 3]], plane) == 0


def test_a_degenerate_item_does_not_disturb_its_batch():
    thin = normal(4, 6)
    thin[3] = thin[:3].mean(axis=0) + 1e-7 * normal(6)
    batch, points = np.stack([normal(4, 6), thin, thin[[0, 1, 1, 0]], 0 * thin]), normal(5, 6)
    assert_allclose(
        geometry.simplex_height(points, batch), [geometry.simplex_height(points, y) for y in batch], rtol=1e-7
    )
    assert_allclose(geometry.simplex_content(batch), [geometry.simplex_content(y) for y in batch])


def test_float32_rounding_does_not_add_a_direction_to_the_hull():
    ends, points = np.float32(normal(2, 3) + 10), np.float32(normal(5, 3))
    with_midpoint = np.vstack([ends, ends.mean(axis=0)])
    assert_allclose(geometry.simplex_height(points, with_midpoint), geometry.simplex_height(points, ends), rtol=1e-4)


def test_hundreds_of_vertices():
    """A regular simplex, whose content √n / (n − 1)! underflows and whose hull is Σx = 1."""
    n = 300
    rotation = np.linalg.qr(normal(n + 20, n))[0].T
    log_content = math.log(n) / 2 - math.lgamma(n)
    assert_allclose(geometry.log_simplex_content(rotation), log_content, rtol=1e-13)
    assert_allclose(geometry.simplex_height(0 * rotation[:1], rotation), [n**-0.5], rtol=1e-12)
    half = math.log(n / 2) / 2 - math.lgamma(n / 2)
    assert_allclose(geometry.log_content_ratio(rotation[150:], rotation[:150]), log_content - half, rtol=1e-13)
    for form in (geometry.simplex_content, geometry.gram_content, geometry.cayley_menger_content):
        assert_allclose(form(100 * rotation), math.exp(log_content + (n - 1) * math.log(100)), rtol=1e-10)


def test_a_content_in_range_survives_partial_products_that_are_not():
    vertices = np.vstack([np.zeros(4), np.diag([1e200, 1e200, 1e-200, 1e-200])])
    assert_allclose(geometry.simplex_content(vertices), 1 / 24, rtol=1e-12)


def test_no_points_and_empty_batches():
    assert geometry.simplex_dissimilarity(np.empty((0, 3)), normal(2, 3)).shape == (0,)
    assert geometry.simplex_content(np.empty((0, 2, 3))).shape == (0,)
    assert geometry.content_ratio(np.empty((0, 3)), normal(2, 3)) == 1


def test_theorem_1_refuses_singular_matrices_but_not_far_or_inner_points():
    segment = [[-1, 0], [1, 0]]
    with pytest.raises(InputError, match="one vertex"):
        geometry.theorem1_factors([[0, 1]], segment[:1])
    with pytest.raises(InputError, match="singular"):
        geometry.theorem1_factors([[1, 0]], segment)
    assert_allclose(geometry.theorem1_dissimilarity([[0, 1e5], [0.5, 0]], segment), [2.5e9, 0], atol=1e-14)


def test_equation_13_changes_sign_at_each_pole_and_has_its_two_limits():
    point, vertices = normal(1, 8), normal(5, 8)
    for pole in geometry.epsilon_poles(vertices):
        before, after = (geometry.epsilon_dissimilarity(point, vertices, pole * f) for f in (1 - 1e-9, 1 + 1e-9))
        assert before.sign == -after.sign != 0
    sign, log_abs = geometry.epsilon_dissimilarity(point, vertices, 1e-10)
    assert_allclose(sign * np.exp(log_abs) * 1e-10 / 8, geometry.simplex_dissimilarity(point, vertices))
    sign, log_abs = geometry.epsilon_dissimilarity(point, vertices, 1e12)
    assert_allclose(sign * np.exp(log_abs), [-1 / 50])


@pytest.mark.parametrize("epsilon2", [0, -1.0, math.nan, math.inf, "1", [1, 2]])
def test_bad_epsilon2(epsilon2):
    with pytest.raises(InputError, match="epsilon2"):
        geometry.epsilon_determinant(normal(2, 3), epsilon2)


@pytest.mark.parametrize(
    ("points", "vertices", "message"),
    [
        ([[0, 0]], [[0, 0], [1, math.nan]], r"vertices\[1, 1\] is NaN"),
        ([[math.inf, 0]], [[0, 0]], r"points\[0, 0\] is NaN or infinite"),
        ([0, 0], [[0, 0]], "points must have shape"),
        ([[0, 0]], None, "vertices must hold numbers"),
        ([[0, 0]], np.empty((0, 2)), "at least one vertex"),
        ([[0, 0]], [[0, 0], [1]], "differ in length"),
        ([[0, 0]], [["0", "1"]], "must hold numbers"),
        ([[0, 1j]], [[0, 0]], "must be real"),
        ([[0, 0, 0]], [[0, 0]], "3 coordinates but vertices have 2"),
        (np.ones((2, 1, 2)), np.ones((3, 1, 2)), "do not broadcast"),
    ],
)
def test_bad_input_names_the_cause(points, vertices, message):
    with pytest.raises(InputError, match=message):
        geometry.simplex_dissimilarity(points, vertices)


def test_importing_loads_no_heavy_library():
    code = "import sys, geomfsl.geometry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "sympy", "scipy", "sklearn", "matplotlib", "statsmodels"} & set(loaded.split())
