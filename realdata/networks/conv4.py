"""Four blocks of 3×3 convolution, batch norm, ReLU and 2×2 max-pooling, with 64 filters each."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

FILTERS = 64
# Pixels per inference batch on a CPU: the first block's output then stays in cache.
CPU_BATCH_PIXELS = 28_224
GPU_BATCH_PIXELS = 2**21


class Conv4(nn.Module):
    """(N, C, H, W) images in [0, 1] -> (N, 64, H // 16, W // 16) maps."""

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

    def folded(self) -> "Conv4":
        """A copy for inference, with each batch norm folded into its convolution."""
        network = copy.deepcopy(self).eval()
        pairs: Any = zip(network.convolutions, network.norms, strict=True)
        network.convolutions = nn.ModuleList(fuse_conv_bn_eval(*pair) for pair in pairs)
        network.norms = nn.ModuleList(nn.Identity() for _ in network.norms)
        return network


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def as_images(pixels: np.ndarray, device: torch.device) -> torch.Tensor:
    """(N, H, W, C) uint8 -> (N, C, H, W) in [0, 1]."""
    return torch.tensor(pixels, device=device).permute(0, 3, 1, 2) / 255


def extract(network: Conv4, pixels: np.ndarray) -> np.ndarray:
    """Feature maps of (N, H, W, C) uint8 pixels."""
    device = best_device()
    folded = network.folded().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    count, height, width, _ = pixels.shape
    step = max(1, (CPU_BATCH_PIXELS if device.type == "cpu" else GPU_BATCH_PIXELS) // (height * width))
    maps = np.empty((count, FILTERS, height // 16, width // 16), np.float32)
    with torch.inference_mode():
        for start in range(0, count, step):
            maps[start : start + step] = folded(as_images(pixels[start : start + step], device)).cpu()
    return maps
