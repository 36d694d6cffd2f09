"""Adam for every parameter, or Muon for the filters and Adam for the rest."""

from collections.abc import Iterable
from typing import Any

import torch

from realdata.training.learner import Learner
from realdata.training.recipes import Recipe

MOMENTUM = 0.9


def optimizers_for(learner: Learner, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Each at the top of its schedule."""
    filters = list(learner.network.convolutions.parameters())
    rest = [value for name, value in learner.named_parameters() if not name.startswith("network.convolutions")]
    return [
        torch.optim.Adam(rest, recipe.learning_rate, fused=True),
        Muon(filters, recipe.muon_rate)
        if recipe.muon_rate
        else torch.optim.AdamW(filters, recipe.learning_rate, weight_decay=recipe.filter_decay, fused=True),
    ]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with each step's singular values evened out (Jordan et al. 2024).

    Batch norm undoes any scaling of a layer, so its length is held fixed and `lr` is the angle of a step.
    torch's own Muon takes only matrices, and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, filters: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(filters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            direction = _evened(weight.grad.lerp(momentum, MOMENTUM).flatten(1)).view_as(weight)
            length = weight.norm()
            weight -= group["lr"] * length * _unit(direction)
            weight *= length / weight.norm()


def _evened(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton–Schulz steps bring all singular values but the tiniest to between 0.68 and 1.21."""
    matrix = _unit(matrix)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def _unit(values: torch.Tensor) -> torch.Tensor:
    return values / values.norm().clamp(min=1e-30)
