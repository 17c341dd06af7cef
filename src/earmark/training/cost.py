"""What a network costs, counted by running it."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from earmark.training.architectures import Architecture

_COMMON_PATCH_FRAMES = 128  # 2.97 s, the paper's patch, for a network that takes any length


@dataclass(frozen=True)
class LayerCost:
    layer: str
    output: str
    """Frequency x time x channels."""
    parameters: int
    macs: int
    paper_macs: int
    """By the paper's rule, which leaves out a convolution's channels: (k x k + 1) x height x width."""
    activation_bytes: int
    """The output in float32."""


@dataclass(frozen=True)
class Cost:
    architecture: str
    patch_s: float
    layers: list[LayerCost]
    parameters: int
    macs: int
    paper_macs: int
    activation_bytes: int
    """The largest layer's."""


def measure_cost(architecture: Architecture, class_count: int, frames: int | None = None) -> Cost:
    network = architecture.build(class_count).eval()
    frames = frames or (_COMMON_PATCH_FRAMES if 2 in network.free_axis else architecture.windowing.window_frames)
    layers: list[LayerCost] = []

    def note(module: nn.Module, _inputs: object, output: Tensor) -> None:
        parameters = sum(weights.numel() for weights in module.parameters())
        macs = paper_macs = 0
        if isinstance(module, nn.BatchNorm2d):  # it is folded into its convolution, so it costs no operations
            layers[-1] = replace(layers[-1], parameters=layers[-1].parameters + parameters)
            return
        if isinstance(module, nn.Conv2d):
            name = f"conv {module.kernel_size[1]}x{module.kernel_size[0]}"
            macs = output.numel() * module.weight[0].numel()
            paper_macs = (math.prod(module.kernel_size) + 1) * output[0, 0].numel()
        elif isinstance(module, nn.Linear):
            name, macs, paper_macs = "dense", module.weight.numel(), parameters
        elif isinstance(module, nn.MaxPool2d | nn.AvgPool2d):
            name = "max pool" if isinstance(module, nn.MaxPool2d) else "mean pool"
        else:
            return
        shape = "x".join(map(str, reversed(output.shape[1:])))
        layers.append(LayerCost(name, shape, parameters, macs, paper_macs, 4 * output.numel()))

    for module in network.modules():
        module.register_forward_hook(note)
    with torch.no_grad():
        network(torch.zeros(1, 1, frames, architecture.front_end.mel_bands))
    return Cost(
        architecture.name,
        round(frames * architecture.front_end.hop_s, 2),
        layers,
        sum(layer.parameters for layer in layers),
        sum(layer.macs for layer in layers),
        sum(layer.paper_macs for layer in layers),
        max(layer.activation_bytes for layer in layers),
    )
