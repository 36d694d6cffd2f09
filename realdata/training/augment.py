"""Random warps and colour changes of a whole batch at once."""

import numpy as np
import torch
from torch.nn import functional

from realdata.training.recipes import Augmentation


def augment(images: torch.Tensor, side: int, how: Augmentation, rng: np.random.Generator) -> torch.Tensor:
    """(N, C, H, W) in [0, 1] -> (N, C, side, side)."""
    count, channels = images.shape[:2]
    warps = torch.from_numpy(_random_warps(count, how, rng)).to(images)
    grid = functional.affine_grid(warps, [count, channels, side, side], align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    if how.colour:
        factors = 1 + how.colour * rng.uniform(-1, 1, (3, count, 1, 1, 1))
        brightness, contrast, saturation = torch.from_numpy(factors).to(images)
        images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
        images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast)
        images = (brightness * images).clamp_(0, 1)
    return images


def _random_warps(count: int, how: Augmentation, rng: np.random.Generator) -> np.ndarray:
    """(N, 2, 3) maps from output to input coordinates, both in [-1, 1]."""
    crop = rng.uniform(how.smallest_crop, 1, (count, 1))
    scale = crop * np.exp(how.stretch * rng.uniform(-1, 1, (count, 2)))
    offset = (np.maximum(1 - scale, 0) + 2 * how.shift) * rng.uniform(-1, 1, (count, 2))
    if how.flip:
        scale[:, 0] *= rng.choice([-1, 1], count)
    angle = how.turn * rng.uniform(-1, 1, (count, 2)) + [0, np.pi / 2]
    axes = scale[:, None, :] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    return np.concatenate([axes, offset[:, :, None]], axis=2)
