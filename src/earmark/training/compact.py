"""earmark's own network. It has no padding in time and pools over time last, so it can run frame by frame."""

import torch
from torch import Tensor, nn

from earmark.model.spec import Windowing
from earmark.training.network import Network

POOLED_STEPS = 7
WINDOWING = Windowing(window_frames=93, step_frames=8, moment_frames=45)


def _unit(conv: nn.Conv2d, pool: tuple[int, int] | None = None) -> nn.Sequential:
    # Pooling before the ReLU gives the same result on fewer values.
    pooling = [nn.MaxPool2d(pool)] if pool else []
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), *pooling, nn.ReLU(inplace=True))


def _residual(conv: nn.Conv2d, channels: int) -> nn.Sequential:
    return nn.Sequential(_unit(conv), nn.Conv2d(conv.out_channels, channels, 1, bias=False), nn.BatchNorm2d(channels))


class Compact(Network):
    """Gives two logits per class every eight frames: for the last 2.2 s as a whole, and for one step."""

    def __init__(
        self, class_count: int, channels: tuple[int, ...] = (16, 32, 40, 48, 128), expanded_channels: int = 0
    ) -> None:
        super().__init__()
        first, second, third, fourth, size = channels
        self.first = nn.Conv2d(1, first, (3, 4), stride=2, bias=False)
        self.trunk = nn.Sequential(
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
            _unit(nn.Conv2d(first, second, 3, stride=(1, 2), padding=(0, 1), bias=False), pool=(2, 1)),
            _unit(nn.Conv2d(second, third, 3, padding=(0, 1), bias=False), pool=(1, 2)),
            _unit(nn.Conv2d(third, fourth, 3, bias=False), pool=(2, 2)),
            _unit(nn.Conv2d(fourth, size, (1, 3), bias=False)),
        )
        self.context = _residual(nn.Conv2d(size, size, (3, 1), groups=size, bias=False), size)
        self.expansion = None
        if expanded_channels:
            self.expansion = _residual(nn.Conv2d(size, expanded_channels, 1, bias=False), size)
        self.mean_pool = nn.AvgPool2d((POOLED_STEPS, 1), stride=1)
        self.max_pool = nn.MaxPool2d((POOLED_STEPS, 1), stride=1)
        self.mean_head = nn.Conv2d(size, class_count, 1)
        self.max_head = nn.Conv2d(size, class_count, 1)
        self.moment_head = nn.Conv2d(size, class_count, 1)
        with torch.no_grad():
            for head in (self.mean_head, self.moment_head):
                head.get_parameter("bias").fill_(-2.5)  # most classes are absent most of the time
        self.constrain()

    def embed(self, frames: Tensor) -> Tensor:
        """Return (batch, values, steps, 1)."""
        steps = self.trunk(self.first(frames))
        embedding = torch.relu(steps[:, :, 1:-1] + self.context(steps))
        return torch.relu(embedding + self.expansion(embedding)) if self.expansion else embedding

    def score(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Return the windows' logits and the steps' own, each as (batch, classes, steps, 1)."""
        window = self.mean_head(self.mean_pool(embedding)) + self.max_head(self.max_pool(embedding))
        return window, self.moment_head(embedding)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return self.score(self.embed(frames))

    @torch.no_grad()
    def constrain(self) -> None:
        # A gain adds one number to every cell in decibels, and filters that sum to zero cannot see it.
        self.first.weight -= self.first.weight.mean(dim=(2, 3), keepdim=True)

    @torch.no_grad()
    def rescale_window_logits(self, scale: float, shift: float) -> None:
        for parameter in (*self.mean_head.parameters(), *self.max_head.parameters()):
            parameter.mul_(scale)
        self.mean_head.get_parameter("bias").add_(shift)


def wide(class_count: int) -> Compact:
    """The same design with eight times the parameters, for many classes and no microcontroller."""
    return Compact(class_count, (24, 48, 80, 128, 256), expanded_channels=512)
