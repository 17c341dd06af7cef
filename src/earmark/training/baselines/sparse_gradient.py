"""Faster training on a CPU for convolutions that feed a max pool.

Only the outputs that win their pool and pass the ReLU get a gradient, which in the paper's networks is at most one in
eight. PyTorch works through all the zeros too; this gives the same gradients from the winners alone.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio.blocks import Floats
from earmark.data.features import Indices


def run_layers(layers: nn.Sequential, maps: Tensor) -> Tensor:
    """`layers(maps)`, for convolutions that are square and unpadded and pools that do not overlap."""
    waiting = list(layers)
    while waiting:
        layer = waiting.pop(0)
        if isinstance(layer, nn.Conv2d) and isinstance(waiting[0], nn.MaxPool2d):
            maps = _PooledConvolution.apply(maps, layer.weight, layer.bias, waiting.pop(0).kernel_size)
        else:
            maps = layer(maps)
    return maps


class _PooledConvolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, pool: tuple[int, int]) -> Tensor:
        pooled, winners = functional.max_pool2d_with_indices(functional.conv2d(maps, weight, bias), pool)
        context.save_for_backward(maps, weight, winners)
        return pooled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        maps, weight, winners = context.saved_tensors
        spread = _compile(*maps.shape[1:], size=weight.shape[-1], to_maps=context.needs_input_grad[0])
        arrays = [item.detach().permute(0, 2, 3, 1).contiguous().numpy() for item in (gradient, winners, maps, weight)]
        to_maps, to_weight, to_bias = map(torch.from_numpy, spread(*arrays))
        return to_maps.permute(0, 3, 1, 2), to_weight.permute(0, 3, 1, 2), to_bias, None


@cache
def _compile(channels: int, height: int, width: int, *, size: int, to_maps: bool) -> Callable[..., tuple[Floats, ...]]:
    """The sizes become constants of the compiled loop, which lets it use vector instructions."""
    import numba  # slow to load, and the other networks do without it

    run, output_width = size * channels, width - size + 1
    unsigned = np.uint64  # Numba checks a signed index for being negative

    @numba.njit(fastmath=True, error_model="numpy")
    def spread(gradient: Floats, winners: Indices, maps: Floats, weight: Floats) -> tuple[Floats, ...]:
        """Channels come last in each array, so a row of a filter meets one unbroken run of the maps."""
        items, pooled_height, pooled_width, units = gradient.shape
        flat_maps, flat_weight = maps.ravel(), weight.ravel()
        maps_gradient, weight_gradient = np.zeros_like(flat_maps), np.zeros_like(flat_weight)
        bias_gradient = np.zeros(units, gradient.dtype)
        live_columns = np.empty(pooled_width, np.int64)
        for item, pooled_row, unit in np.ndindex(items, pooled_height, units):
            live_count = 0
            for column in range(pooled_width):  # counted without a branch, which the CPU could not predict
                live_columns[live_count] = column
                live_count += gradient[item, pooled_row, column, unit] != 0
            for live in range(live_count):
                cell = (item, pooled_row, live_columns[live], unit)
                share, winner = gradient[cell], winners[cell]
                bias_gradient[unit] += share
                corner = item * height * width + winner + winner // output_width * (size - 1)
                for row in range(size):
                    in_maps = unsigned((corner + row * width) * channels)
                    in_weight = unsigned((unit * size + row) * run)
                    for step in range(unsigned(run)):
                        weight_gradient[in_weight + step] += share * flat_maps[in_maps + step]
                    if to_maps:
                        for step in range(unsigned(run)):
                            maps_gradient[in_maps + step] += share * flat_weight[in_weight + step]
        return maps_gradient.reshape(maps.shape), weight_gradient.reshape(weight.shape), bias_gradient

    return spread
