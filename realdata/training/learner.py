"""The network with what only training needs, and the batches that it learns from."""

import math

import numpy as np
import torch
from torch import nn

from geomfsl.evaluation.episodes import Sampler, Task
from geomfsl.loss import SimplexLoss
from realdata.networks.conv4 import FILTERS, Conv4
from realdata.training.recipes import Episodic, Recipe, Stage


class Learner(nn.Module):
    def __init__(self, recipe: Recipe, channels: int, map_side: int, classes: int) -> None:
        super().__init__()
        self.network = Conv4(channels)
        self.map_side = map_side
        self.head = nn.Linear(FILTERS * map_side**2, classes)
        if episodic := recipe.episodic:
            self.simplex_loss = SimplexLoss(episodic.ridge or math.inf, episodic.temperature, episodic.regions)

    def class_loss(self, images: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        # The identity at full size; it stretches the smaller maps of the early stages to fit the head.
        maps = nn.functional.adaptive_avg_pool2d(self.network(images), self.map_side)
        return nn.functional.cross_entropy(self.head(maps.flatten(1)), targets)

    def episode_loss(self, images: torch.Tensor, episodic: Episodic) -> torch.Tensor:
        """Each of a class's images is the query in turn, and the others its support."""
        maps = self.network(images)
        items = (maps if episodic.regions else maps.flatten(1)).unflatten(0, (episodic.ways, episodic.shots + 1))
        turns = torch.stack([items.roll(turn, dims=1) for turn in range(episodic.shots + 1)])
        targets = torch.arange(episodic.ways, device=images.device).expand(len(turns), -1)
        return self.simplex_loss(turns[:, :, 1:], turns[:, :, 0], targets)


def epoch_batches(recipe: Recipe, stage: Stage, targets: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Row numbers, about as many in all as there are images. An episode's are ordered class by class."""
    if not (stage.episodes and recipe.episodic):
        return np.array_split(rng.permutation(len(targets)), math.ceil(len(targets) / recipe.batch_size))
    task = Task(recipe.episodic.ways, recipe.episodic.shots, queries=1)
    sampler = Sampler(np.unique(targets), targets, task, seed=int(rng.integers(2**32)))
    count = math.ceil(len(targets) / (task.ways * (task.shots + 1)))
    blocks = map(sampler.block, range(math.ceil(count / sampler.block_size)))
    rows = np.concatenate([np.concatenate([block.support, block.queries], axis=-1) for block in blocks])
    return list(rows[:count].reshape(count, -1))
