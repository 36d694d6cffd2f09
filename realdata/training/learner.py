"""The network with what only training needs, and the batches that it learns from."""

import math

import numpy as np
import torch
from torch import nn

from geomfsl.errors import InputError
from geomfsl.loss import SimplexLoss
from geomfsl.transforms import unit_length
from realdata.datasets import find_dataset
from realdata.networks.conv4 import ARCHITECTURES, FILTERS
from realdata.networks.devices import has_bfloat16
from realdata.training.recipes import Episodic, Recipe, Stage

OPEN_SHIFT = 2  # in standard deviations


class Learner(nn.Module):
    def __init__(self, recipe: Recipe, channels: int, map_side: int, classes: int) -> None:
        super().__init__()
        self.network = ARCHITECTURES[recipe.architecture](channels)
        self.recipe, self.map_side = recipe, map_side
        if recipe.centred:
            nn.init.constant_(self.network.get_parameter("norms.3.bias"), OPEN_SHIFT)
        self.head = nn.Linear(FILTERS * map_side**2, classes)
        if episodic := recipe.episodic:
            self.simplex_loss = SimplexLoss(episodic.ridge or math.inf, episodic.temperature, episodic.regions)

    def maps(self, images: torch.Tensor) -> torch.Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=has_bfloat16(images.device)):
            maps = self.network(images).float()
        return maps - maps.mean((0, 2, 3), keepdim=True) if self.recipe.centred else maps

    def class_loss(
        self, images: torch.Tensor, targets: torch.Tensor, stage: Stage, rng: np.random.Generator
    ) -> torch.Tensor:
        maps = self.maps(images)
        if dropout := self.recipe.dropout:
            maps = maps * torch.from_numpy((rng.random(maps.shape) >= dropout) / (1 - dropout)).to(maps)
        # The identity at full size; it stretches the smaller maps of the early stages to fit the head.
        vectors = nn.functional.adaptive_avg_pool2d(maps, self.map_side).flatten(1)
        if stage.loss == "cosine":
            logits = stage.cosine_scale * unit_length(vectors) @ unit_length(self.head.weight).T
        else:
            logits = self.head(vectors)
        # The last norm's scale could otherwise grow to make up for a small head.
        size = self.head.weight.square().sum() + self.network.get_parameter("norms.3.weight").square().sum()
        return nn.functional.cross_entropy(logits, targets) + self.recipe.head_penalty / 2 * size

    def episode_loss(self, images: torch.Tensor, episodic: Episodic) -> torch.Tensor:
        """Each of a class's images is the query in turn, and the others its support."""
        maps = self.maps(images)
        if episodic.unit_length:
            maps = unit_length(maps.flatten(1)).reshape(maps.shape)
        items = (maps if episodic.regions else maps.flatten(1)).unflatten(0, (episodic.ways, episodic.shots + 1))
        turns = torch.stack([items.roll(turn, dims=1) for turn in range(episodic.shots + 1)])
        targets = torch.arange(episodic.ways, device=images.device).expand(len(turns), -1)
        return self.simplex_loss(turns[:, :, 1:], turns[:, :, 0], targets)


def epoch_batches(
    recipe: Recipe, stage: Stage, names: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Row numbers, about as many in all as there are images. An episode's are ordered class by class."""
    if not (stage.loss == "simplex" and recipe.episodic):
        return np.array_split(rng.permutation(len(targets)), math.ceil(len(targets) / recipe.batch_size))
    ways, items = recipe.episodic.ways, recipe.episodic.shots + 1
    if ways > len(names) or np.bincount(targets).min() < items:
        raise InputError(f"The recipe {recipe.name!r} needs {ways} training classes of at least {items} images each.")
    members = np.split(np.argsort(targets, kind="stable"), np.cumsum(np.bincount(targets))[:-1])
    families = np.unique(list(map(find_dataset(recipe.dataset).family, names)), return_inverse=True)[1]
    count = math.ceil(len(targets) / (ways * items))
    episodes: list[np.ndarray] = []
    while len(episodes) < count:
        by_family = np.lexsort((rng.random(len(names)), families))
        blocks = np.array_split(by_family, len(names) // recipe.episodic.related)
        classes = np.concatenate([blocks[index] for index in rng.permutation(len(blocks))])
        for chosen in classes[: len(classes) // ways * ways].reshape(-1, ways):
            episodes.append(np.concatenate([rng.choice(members[c], items, replace=False) for c in chosen]))
    return episodes[:count]
