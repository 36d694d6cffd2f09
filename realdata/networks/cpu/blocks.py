"""The Winograd kernels as a torch operation, and Conv-4's blocks in terms of it."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import nn

from realdata.networks.cpu import winograd
from realdata.networks.cpu.lanes import LANES

_FILTER_TRANSFORM = torch.from_numpy(np.kron(winograd.G, winograd.G))


def run_blocks(images: torch.Tensor, convolutions: Iterable[Any], norms: Iterable[Any]) -> torch.Tensor:
    """What convolution, batch norm, ReLU and pooling give in turn, without ever writing a normalised full-size map.

    Pooling can come before the norm once the sign of the norm's scale has moved into the filters. The scale, the
    shift and the ReLU then wait until the next block reads its input.
    """
    maps = nn.functional.pad(images.permute(0, 2, 3, 1), (0, -images.shape[1] % LANES))
    affine = maps.new_tensor([[1.0], [0.0], [-math.inf]]).repeat(1, maps.shape[3])
    for convolution, norm in zip(convolutions, norms, strict=True):
        sign = torch.where(norm.weight < 0, -1.0, 1.0).to(maps)
        filters = (_FILTER_TRANSFORM @ convolution.weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, -1, len(sign))
        positions = math.prod(maps.shape[:3])
        maps, sums = _ConvolveAndPool.apply(maps.contiguous(), affine, filters * sign, torch.is_grad_enabled())
        mean, variance = norm.running_mean, norm.running_var
        if norm.training:
            mean, variance = sign * (sums[0] / positions).float(), (sums[1] - sums[0] ** 2 / positions) / positions
            variance = variance.float().clamp(min=0)
            norm.running_mean.lerp_(mean.detach(), norm.momentum)
            norm.running_var.lerp_(variance.detach() * positions / (positions - 1), norm.momentum)
            norm.num_batches_tracked += 1
        scale = norm.weight * (variance + norm.eps).rsqrt()
        affine = torch.stack([sign * scale, norm.bias - scale * mean, torch.zeros_like(scale)])
    return torch.addcmul(affine[1], maps, affine[0]).relu_().permute(0, 3, 1, 2)


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: torch.Tensor, affine: torch.Tensor, filters: torch.Tensor, keep: bool) -> Any:
        count, height, width, _ = maps.shape
        pooled = maps.new_empty(count, height // 2, width // 2, winograd.FILTERS)
        tiles = math.ceil(height / 4) * math.ceil(width / 4)
        outputs = maps.new_empty(count, tiles if keep else 1, 16, winograd.FILTERS)
        ctx.save_for_backward(maps, affine, filters, outputs)

        def share(part: slice) -> np.ndarray:
            kept = outputs[part].flatten(0, 1) if keep else outputs[part.start]
            return winograd.forward(*_arrays(maps[part], affine, filters, pooled[part], kept))

        return pooled, torch.from_numpy(np.sum(_in_threads(share, count), axis=0))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_pooled: torch.Tensor, d_sums: torch.Tensor) -> Any:
        maps, affine, filters, outputs = ctx.saved_tensors
        d_maps = torch.zeros_like(maps if any(ctx.needs_input_grad[:2]) else maps[:0])
        filters, d_pooled, d_sums = filters.mT.contiguous(), d_pooled.contiguous(), d_sums.float().contiguous()

        def share(part: slice) -> tuple[np.ndarray, np.ndarray]:
            kept = outputs[part].flatten(0, 1)
            return winograd.backward(*_arrays(maps[part], affine, filters, kept, d_pooled[part], d_sums, d_maps[part]))

        shares = _in_threads(share, len(maps))
        d_affine, d_filters = (sum(map(torch.from_numpy, parts)) for parts in zip(*shares, strict=True))
        return d_maps if len(d_maps) else None, d_affine, d_filters, None


def _arrays(*tensors: torch.Tensor) -> list[np.ndarray]:
    return [tensor.detach().numpy() for tensor in tensors]


def _in_threads(share: Callable[[slice], Any], count: int) -> list[Any]:
    """Split the images among as many threads as torch would use."""
    step = math.ceil(count / torch.get_num_threads())
    first, *others = (slice(start, start + step) for start in range(0, count, step))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        results = pool.map(share, others)
        return [share(first), *results]
