"""AlexNet and GoogLeNet on a one-channel 256 x 256 spectrogram.

They are not taken from torchvision: its AlexNet is a later, narrower one than the paper counts, and its wheels on PyPI
load only beside a CUDA build of PyTorch.
"""

import torch
from torch import Tensor, nn

from earmark.training.network import PatchNetwork


def alexnet(class_count: int) -> PatchNetwork:
    def convolution(inputs: int, outputs: int, size: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.ReLU(inplace=True)]

    return PatchNetwork(
        *(nn.Conv2d(1, 96, 11, stride=4), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2)),
        *(*convolution(96, 256, 5), nn.MaxPool2d(3, 2)),
        *(*convolution(256, 384, 3), *convolution(384, 384, 3), *convolution(384, 256, 3), nn.MaxPool2d(3, 2)),
        nn.Flatten(),
        *(nn.Linear(256 * 6 * 6, 4096), nn.ReLU(), nn.Dropout(0.5)),
        *(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout(0.5)),
        nn.Linear(4096, class_count),
    )


def _unit(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Inception(nn.Module):
    def __init__(self, inputs: int, ones: int, threes: tuple[int, int], fives: tuple[int, int], pooled: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _unit(inputs, ones, 1),
                nn.Sequential(_unit(inputs, threes[0], 1), _unit(*threes, 3)),
                nn.Sequential(_unit(inputs, fives[0], 1), _unit(*fives, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), _unit(inputs, pooled, 1)),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self.branches], dim=1)


def googlenet(class_count: int) -> PatchNetwork:
    return PatchNetwork(
        *(_unit(1, 64, 7, stride=2), nn.MaxPool2d(3, 2, 1)),
        *(_unit(64, 64, 1), _unit(64, 192, 3), nn.MaxPool2d(3, 2, 1)),
        _Inception(192, 64, (96, 128), (16, 32), 32),
        _Inception(256, 128, (128, 192), (32, 96), 64),
        nn.MaxPool2d(3, 2, 1),
        _Inception(480, 192, (96, 208), (16, 48), 64),
        _Inception(512, 160, (112, 224), (24, 64), 64),
        _Inception(512, 128, (128, 256), (24, 64), 64),
        _Inception(512, 112, (144, 288), (32, 64), 64),
        _Inception(528, 256, (160, 320), (32, 128), 128),
        nn.MaxPool2d(3, 2, 1),
        _Inception(832, 256, (160, 320), (32, 128), 128),
        _Inception(832, 384, (192, 384), (48, 128), 128),
        *(nn.AvgPool2d(8), nn.Flatten(), nn.Dropout(0.4), nn.Linear(1024, class_count)),
    )
