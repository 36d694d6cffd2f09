"""The Winograd kernels against torch's own layers in float64, in the paper's order."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")
from realdata.networks.conv4 import Conv4, extract  # noqa: E402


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
        assert not ours.requires_grad or (ours.grad - theirs.grad).norm() < 1e-3 * theirs.grad.norm()
    for ours, theirs in zip(network.buffers(), reference.buffers(), strict=True):
        torch.testing.assert_close(ours, theirs.to(ours.dtype), atol=1e-5, rtol=1e-5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([1, 3]), st.integers(16, 27), st.integers(16, 27), st.booleans(), st.integers(0, 99))
def test_outputs_gradients_and_running_statistics_are_torchs(channels, height, width, training, seed):
    assert_agrees(random_network(channels, seed).train(training), torch.rand(3, channels, height, width))


def test_blank_paper_with_its_tied_maxima_gives_torchs_gradients():
    network, images = random_network(1, 0), torch.zeros(3, 1, 28, 28)
    images[:, :, 4:9, 5:11] = torch.rand(3, 1, 5, 6)
    assert_agrees(network, images)


def test_the_norms_learn_when_the_filters_are_frozen():
    network = random_network(3, 0)
    network.convolutions.requires_grad_(False)
    assert_agrees(network, torch.rand(3, 3, 16, 16))


def test_torchs_default_type_plays_no_part():
    network, images = random_network(3, 0).eval(), torch.rand(2, 3, 16, 16)
    expected = network(images)
    torch.set_default_dtype(torch.float64)
    try:
        assert torch.equal(network(images), expected)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("place", [(0, 0), (7, 9), (16, 3), (3, 16), (16, 16)])
def test_a_nan_is_not_pooled_away(place):
    images = torch.rand(1, 1, 17, 17)
    images[0, 0][place] = torch.nan
    assert random_network(1, 0).eval()(images).isnan().all()


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_any_number_of_threads_gives_the_same(threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    assert_agrees(random_network(3, 1), torch.rand(5, 3, 18, 21))


def test_features_are_the_papers_and_do_not_depend_on_the_batch():
    network, pixels = random_network(3, 0), np.random.default_rng(0).integers(256, size=(5, 84, 84, 3), dtype=np.uint8)
    features = extract(network, pixels)
    assert network.training
    expected = by_definition(copy.deepcopy(network).double().eval(), torch.tensor(pixels).permute(0, 3, 1, 2) / 255)
    np.testing.assert_allclose(features, expected.detach(), atol=1e-4)
    np.testing.assert_allclose(extract(network, pixels[3:4]), features[3:4], atol=1e-6)


def test_what_the_kernels_cannot_do_goes_to_torchs_layers():
    network, images = random_network(3, 0).eval(), torch.rand(2, 3, 16, 16, requires_grad=True)
    expected = by_definition(copy.deepcopy(network).double(), images)
    torch.testing.assert_close(*(torch.autograd.grad(maps.sum(), images) for maps in (network(images), expected)))
    assert network(torch.rand(0, 3, 16, 16)).shape == (0, 64, 1, 1)
    with pytest.raises(RuntimeError, match="to have 3 channels"):
        network(torch.rand(2, 1, 16, 16))
    with pytest.raises(RuntimeError, match="too small"):
        network(torch.rand(2, 3, 15, 16))
