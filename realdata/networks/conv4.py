"""Four blocks of 3×3 convolution, batch norm, ReLU and 2×2 max-pooling, with 64 filters each."""

import copy

import numpy as np
import torch
from torch import nn

from realdata.datasets.views import PLAIN, View
from realdata.networks.devices import CPU, inference_device

FILTERS = 64
NEIGHBOUR_SHARE = 0.3
# In inference. On a CPU it is each thread's, and small enough for the first block's maps to stay in the cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**15, 2**21


class Conv4(nn.Module):
    """(N, C, H, W) images in [0, 1] -> (N, 64, H // 16, W // 16) maps."""

    architecture = "conv4"  # as weight files name it

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = (channels, FILTERS, FILTERS, FILTERS)
        self.convolutions = nn.ModuleList(nn.Conv2d(w, FILTERS, 3, padding=1, bias=False) for w in widths)
        self.norms = nn.ModuleList(nn.BatchNorm2d(FILTERS) for _ in widths)
        self.input_centre = 0.5 if channels == 3 else 0.0  # drawings keep their empty paper at zero

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = (images - self.input_centre).contiguous(memory_format=torch.channels_last)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            # Pooling commutes with the ReLU, and leaves it a quarter of the work.
            maps = nn.functional.max_pool2d(norm(convolution(maps)), 2).relu_()
        return maps


class BlurredConv4(Conv4):
    """Out of training, each cell takes a share of its neighbours', so that a shifted object changes the map less."""

    architecture = "conv4-blurred"
    blur: torch.Tensor

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        taps = torch.tensor([NEIGHBOUR_SHARE, 1, NEIGHBOUR_SHARE])
        self.register_buffer("blur", torch.outer(taps, taps))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = super().forward(images)
        if self.training:
            return maps
        return nn.functional.conv2d(maps, self.blur.expand(FILTERS, 1, 3, 3), padding=1, groups=FILTERS)


ARCHITECTURES = {network.architecture: network for network in (Conv4, BlurredConv4)}


def as_images(pixels: np.ndarray, device: torch.device) -> torch.Tensor:
    """(N, H, W, C) uint8 -> (N, C, H, W) in [0, 1]."""
    return torch.tensor(pixels, device=device).permute(0, 3, 1, 2) / 255


def extract(network: Conv4, pixels: np.ndarray, device: torch.device | None = None, view: View = PLAIN) -> np.ndarray:
    """Feature maps of (N, H, W, C) uint8 pixels."""
    device = device or inference_device()
    frozen = _with_norms_folded(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    count, height, width, _ = pixels.shape
    batch_pixels = CPU_BATCH_PIXELS * torch.get_num_threads() if device == CPU else GPU_BATCH_PIXELS
    step = max(1, batch_pixels // (height * width))
    maps = np.empty((count, FILTERS, height // 16, width // 16), np.float32)
    with torch.inference_mode():
        for start in range(0, count, step):
            maps[start : start + step] = frozen(seen_in(view, as_images(pixels[start : start + step], device))).cpu()
    return maps


def seen_in(view: View, images: torch.Tensor) -> torch.Tensor:
    """Beyond its border a picture repeats its edge, as in training."""
    if view == PLAIN:
        return images
    grid = nn.functional.affine_grid(images.new_tensor(view.matrix()[None]), [1, *images.shape[1:]], False)
    return nn.functional.grid_sample(images, grid.expand(len(images), -1, -1, -1), "bilinear", "border", False)


def _with_norms_folded(network: Conv4) -> Conv4:
    """A copy for inference, in which each norm is part of the convolution before it."""
    frozen = copy.deepcopy(network).eval()
    frozen.convolutions = nn.ModuleList(map(nn.utils.fuse_conv_bn_eval, frozen.convolutions, frozen.norms))  # type: ignore[arg-type]
    frozen.norms = nn.ModuleList(nn.Identity() for _ in frozen.norms)
    return frozen
