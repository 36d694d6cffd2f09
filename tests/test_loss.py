import math

import numpy as np
import pytest

import geomfsl

torch = pytest.importorskip("torch")
from geomfsl.loss import SimplexLoss  # noqa: E402

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
TARGETS = torch.tensor([0, 1, 2, 1])


def episode(*item, shots=3):
    rng = np.random.default_rng(0)
    return torch.tensor(rng.normal(size=(3, shots, *item))), torch.tensor(rng.normal(size=(4, *item)))


def test_an_infinite_ridge_is_the_prototypical_loss():
    support, queries = episode(6)
    spread = support.flatten(0, 1).var(0, correction=0).sum()
    logits = -(torch.cdist(queries, support.mean(1)) ** 2) / (0.5 * spread)
    expected = torch.nn.functional.cross_entropy(logits, TARGETS)
    torch.testing.assert_close(SimplexLoss(math.inf, 0.5)(support, queries, TARGETS), expected)


def test_a_small_ridge_gives_equation_6():
    support, queries = episode(6)
    spread = support.flatten(0, 1).var(0, correction=0).sum()
    expected = -9 * geomfsl.simplex_dissimilarity(queries, support).T / spread
    torch.testing.assert_close(SimplexLoss(1e-9, 1.0).logits(support, queries), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("regions", [None, 1, (2, 3)])
@pytest.mark.parametrize("case", ["zeros", "duplicates", "one shot", "half"])
def test_gradients_are_finite_on_degenerate_episodes(device, regions, case):
    item = (5, 3, 3) if regions else (6,)
    support, queries = (x.float().to(device) for x in episode(*item, shots=1 if case == "one shot" else 3))
    if case == "zeros":
        support, queries = 0 * support, 0 * queries
    elif case == "duplicates":
        support[:, 1:], queries[0] = support[:, :1].clone(), support[0, 0]
    elif case == "half":
        support, queries = support.bfloat16(), queries.bfloat16()
    loss = SimplexLoss(regions=regions).to(device)
    with torch.autocast(device, enabled=case == "half"):
        value = loss(support.requires_grad_(), queries.requires_grad_(), TARGETS.to(device))
    value.backward()
    assert all(x.isfinite().all() for x in (value, support.grad, queries.grad, loss.log_temperature.grad))
    assert loss.log_ridge.grad is None or loss.log_ridge.grad.isfinite()


def test_training_learns_to_ignore_noise():
    rng, labels = np.random.default_rng(0), np.repeat(range(12), 8)
    x = np.hstack([rng.normal(size=(12, 4))[labels] + 0.1 * rng.normal(size=(96, 4)), 3 * rng.normal(size=(96, 8))])
    x, weights, loss = torch.tensor(x).reshape(12, 8, 12), torch.ones(12, requires_grad=True), SimplexLoss()
    optimizer = torch.optim.Adam([weights, *loss.parameters()], 0.05)
    for _ in range(40):
        items = x[:6, rng.permutation(8)] * weights
        optimizer.zero_grad()
        loss(items[:, :3], items[:, 3:].flatten(0, 1), torch.arange(6).repeat_interleave(5)).backward()
        optimizer.step()

    def accuracy(features):
        rule = {"learnt": loss.classifier()}
        return geomfsl.evaluate(features[6:].flatten(0, 1), labels[48:], rule, shots=3, queries=5, episodes=50)[
            "learnt"
        ].accuracy

    assert accuracy(x * weights) > accuracy(x) + 0.3
    assert loss.classifier().ridge != pytest.approx(1.0)


def test_labels_that_are_not_positions_are_refused():
    with pytest.raises(geomfsl.InputError, match="from 0 to 2"):
        SimplexLoss()(*episode(6), torch.tensor([10, 11, 12, 11]))


def test_an_overflow_gives_a_nan_loss_like_other_losses():
    support, queries = episode(6)
    support[0, 0, 0] = math.inf
    assert SimplexLoss()(support, queries, TARGETS).isnan()
