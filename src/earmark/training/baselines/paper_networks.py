"""Madhu and Suresh's network and two of the networks that they compare it with. Sizes are (time, frequency)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.training.baselines import sparse_gradient
from earmark.training.network import PatchNetwork

MAX_NORM = 3.0
_HEARD_BANDS = 116  # of 128: the second pool drops its last three rows, and with them all that the top bands feed


class _MaxNormNetwork(PatchNetwork):
    """Convolutions, then 64 units with dropout and a max-norm constraint, initialised as Keras does."""

    def __init__(self, convolutions: list[nn.Module], flat_size: int, class_count: int) -> None:
        dense = [nn.Linear(flat_size, 64), nn.ReLU(), nn.Dropout(0.5), nn.Linear(64, class_count)]
        super().__init__(*convolutions, nn.Flatten(), *dense)
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.get_parameter("bias"))

    def run_layers(self, maps: Tensor) -> Tensor:
        if self.training and maps.is_cpu:
            return sparse_gradient.run_layers(self.layers, maps[..., :_HEARD_BANDS].contiguous())
        return super().run_layers(maps)

    @torch.no_grad()
    def constrain(self) -> None:
        self.layers[-4].get_parameter("weight").renorm_(2, 0, MAX_NORM)


def _convolution(inputs: int, outputs: int, size: int, *, pooled: bool = False) -> list[nn.Module]:
    # Pooling before the ReLU gives the same result on an eighth of the values.
    return [nn.Conv2d(inputs, outputs, size), *([nn.MaxPool2d((2, 4))] if pooled else []), nn.ReLU(inplace=True)]


def paper(class_count: int) -> PatchNetwork:
    convolutions = [
        *_convolution(1, 20, 3),
        *_convolution(20, 20, 3, pooled=True),
        *_convolution(20, 40, 3),
        *_convolution(40, 40, 3, pooled=True),
        *_convolution(40, 40, 3),
        *_convolution(40, 40, 3),
    ]
    return _MaxNormNetwork(convolutions, 2 * 25 * 40, class_count)


def sbcnn(class_count: int) -> PatchNetwork:
    convolutions = [
        *_convolution(1, 24, 5, pooled=True),
        *_convolution(24, 48, 5, pooled=True),
        *_convolution(48, 48, 5),
    ]
    return _MaxNormNetwork(convolutions, 2 * 25 * 48, class_count)


class _WithDeltas(nn.Module):
    """Adds a channel with each band's slope over nine frames."""

    def forward(self, frames: Tensor) -> Tensor:
        slope = (torch.arange(-4, 5, device=frames.device) / 60).reshape(1, 1, 9, 1)
        return torch.cat([frames, functional.conv2d(functional.pad(frames, (0, 0, 4, 4), "replicate"), slope)], dim=1)


class Piczak(PatchNetwork):
    def __init__(self, class_count: int) -> None:
        super().__init__(
            _WithDeltas(),
            *(nn.Conv2d(2, 80, (6, 57)), nn.MaxPool2d((3, 4), stride=(3, 1)), nn.ReLU(), nn.Dropout(0.5)),
            *(nn.Conv2d(80, 80, (3, 1)), nn.MaxPool2d((3, 1)), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(800, 5000), nn.ReLU(), nn.Dropout(0.5)),
            *(nn.Linear(5000, 5000), nn.ReLU(), nn.Dropout(0.5)),
            nn.Linear(5000, class_count),
        )
