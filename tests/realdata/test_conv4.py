"""The network, and extraction with its norms folded, against the layers in float64 and in the paper's order."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import correlate, map_coordinates

from realdata.datasets.views import View

torch = pytest.importorskip("torch")
from realdata.networks.conv4 import BlurredConv4, Conv4, extract, seen_in  # noqa: E402


def random_network(channels, seed):
    torch.manual_seed(seed)
    network = Conv4(channels)
    for norm in network.norms:
        norm.weight.data.normal_()  # half are negative, which turns the pooled maximum into a minimum
        norm.bias.data.normal_()
        norm.running_mean.normal_(std=0.1)
        norm.running_var.uniform_(1, 2)
    return network


def by_definition(network, images):
    maps = images.double() - network.input_centre
    for convolution, norm in zip(network.convolutions, network.norms, strict=True):
        maps = torch.nn.functional.max_pool2d(norm(convolution(maps)).relu(), 2)
    return maps


def assert_agrees(network, images):
    reference = copy.deepcopy(network).double()
    maps, expected = network(images), by_definition(reference, images)
    torch.testing.assert_close(maps.double(), expected, atol=2e-4, rtol=1e-4)
    gradient = torch.randn(maps.shape)
    maps.backward(gradient)
    expected.backward(gradient.double())
    for ours, theirs in zip(network.parameters(), reference.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() < 1e-3 * theirs.grad.norm()
    for ours, theirs in zip(network.buffers(), reference.buffers(), strict=True):
        torch.testing.assert_close(ours, theirs.to(ours.dtype), atol=1e-5, rtol=1e-5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([1, 3]), st.integers(16, 27), st.integers(16, 27), st.booleans(), st.integers(0, 99))
def test_outputs_gradients_and_running_statistics_are_the_papers(channels, height, width, training, seed):
    assert_agrees(random_network(channels, seed).train(training), torch.rand(3, channels, height, width))


def test_the_blurred_network_trains_as_the_plain_one_and_blurs_its_features():
    plain, blurred = random_network(3, 0), BlurredConv4(3)
    blurred.load_state_dict(plain.state_dict(), strict=False)
    pixels = np.random.default_rng(0).integers(256, size=(2, 84, 84, 3), dtype=np.uint8)
    expected = correlate(extract(plain, pixels), np.outer([0.3, 1, 0.3], [0.3, 1, 0.3])[None, None], mode="constant")
    np.testing.assert_allclose(extract(blurred, pixels), expected, atol=1e-4)
    images = torch.rand(2, 3, 48, 48)
    torch.testing.assert_close(blurred(images), plain(images))


def test_features_are_the_papers_and_do_not_depend_on_the_batch():
    network, pixels = random_network(3, 0), np.random.default_rng(0).integers(256, size=(5, 84, 84, 3), dtype=np.uint8)
    features = extract(network, pixels)
    assert network.training
    expected = by_definition(copy.deepcopy(network).double().eval(), torch.tensor(pixels).permute(0, 3, 1, 2) / 255)
    np.testing.assert_allclose(features, expected.detach(), atol=1e-4)
    np.testing.assert_allclose(extract(network, pixels[3:4]), features[3:4], atol=1e-6)


@pytest.mark.parametrize("view", [View(flip=True), View(0.8, flip=True), View(1.1, (0.05, -0.1), 0.3)], ids=str)
def test_a_view_is_scipys_warp(view):
    image = np.random.default_rng(0).random((20, 20))
    down, right = np.indices(image.shape) - 9.5
    points = view.crop * np.exp(1j * view.turn) * ((-right if view.flip else right) + 1j * down)
    points += 20 * complex(*view.shift) + 9.5 + 9.5j
    expected = map_coordinates(image, [points.imag, points.real], order=1, mode="nearest")
    np.testing.assert_allclose(seen_in(view, torch.tensor(image)[None, None])[0, 0], expected, atol=1e-12)
