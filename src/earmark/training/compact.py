"""earmark's own network. It has no padding in time and pools over time last, so it can run frame by frame."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from earmark.errors import ModelError
from earmark.model.file import ModelFile, unpack_arrays
from earmark.model.head import Head
from earmark.model.rules import Rule
from earmark.model.spec import Windowing, label_key
from earmark.training.network import Answers, Network

WINDOWING = Windowing(window_frames=93, step_frames=8, embedding_frames=45)
POOLED_STEPS = WINDOWING.pooled_steps


def _unit(conv: nn.Conv2d, pool: tuple[int, int] | None = None) -> nn.Sequential:
    # Pooling before the ReLU gives the same result on fewer values.
    pooling = [nn.MaxPool2d(pool)] if pool else []
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), *pooling, nn.ReLU(inplace=True))


def _residual(conv: nn.Conv2d, channels: int) -> nn.Sequential:
    return nn.Sequential(_unit(conv), nn.Conv2d(conv.out_channels, channels, 1, bias=False), nn.BatchNorm2d(channels))


class Compact(Network):
    """Gives two logits per class every eight frames: for the last 2.2 s as a whole, and for one step."""

    free_axis: ClassVar = {2: "frames"}
    starting_rule = Rule()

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
        self.frame_head = nn.Conv2d(size, class_count, 1)
        with torch.no_grad():
            for head in (self.mean_head, self.frame_head):
                head.get_parameter("bias").fill_(-2.5)  # most classes are absent most of the time
        self.constrain()
        self.register_load_state_dict_pre_hook(_rename_format_1_weights)  # type: ignore[no-untyped-call]

    def embed(self, frames: Tensor) -> Tensor:
        """Return (batch, values, steps, 1)."""
        steps = self.trunk(self.first(frames))
        embedding = torch.relu(steps[:, :, 1:-1] + self.context(steps))
        return torch.relu(embedding + self.expansion(embedding)) if self.expansion else embedding

    def score(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Return the windows' logits and the steps' own, each as (batch, classes, steps, 1)."""
        window = self.mean_head(self.mean_pool(embedding)) + self.max_head(self.max_pool(embedding))
        return window, self.frame_head(embedding)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return self.score(self.embed(frames))

    def answer(self, frames: Tensor) -> Answers:
        # The first layer cannot see the mean, and without it the frames lose less in 16-bit floats.
        embedding = self.embed(frames - frames.mean(dim=(2, 3), keepdim=True))
        mean, maximum = embedding.mean(2, keepdim=True), embedding.amax(2, keepdim=True)
        window = self.mean_head(mean) + self.max_head(maximum)
        return Answers(window.flatten(1), self.frame_head(embedding)[..., 0], torch.cat([mean, maximum], 1).flatten(1))

    def hidden_matrices(self) -> list[Tensor]:
        parts = nn.ModuleList([self.trunk, self.context, self.expansion or nn.Identity()])
        return [weight for weight in parts.parameters() if weight.ndim == 4 and weight.shape[1] > 1]

    @torch.no_grad()
    def constrain(self) -> None:
        # A gain adds one number to every cell in decibels, and filters that sum to zero cannot see it.
        self.first.weight -= self.first.weight.mean(dim=(2, 3), keepdim=True)

    def head(self, class_count: int) -> Head:
        parts = (self.mean_head, self.max_head, self.frame_head)
        mean, maximum, frame = (part.weight.detach().cpu().flatten(1).clone() for part in parts)
        mean_bias, max_bias, frame_bias = (part.get_parameter("bias").detach().cpu().clone() for part in parts)
        return Head(
            torch.cat([mean, maximum], 1).numpy(), (mean_bias + max_bias).numpy(), frame.numpy(), frame_bias.numpy()
        )

    def encoder_weights(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.state_dict().items() if "_head." not in name}


def _rename_format_1_weights(_network: nn.Module, state: dict[str, Tensor], *_: Any) -> None:
    for name in [name for name in state if "moment_head." in name]:
        state[name.replace("moment_head.", "frame_head.")] = state.pop(name)


def wide(class_count: int) -> Compact:
    """The same design with twelve times the parameters, for many classes and no microcontroller."""
    return Compact(class_count, (24, 48, 80, 128, 256), expanded_channels=1024)


def load_compact(file: ModelFile, labels: Sequence[str]) -> Compact:
    """A network for `labels` with the file's encoder, and its head's rows for the classes that the file has too."""
    old_rows = {label_key(label): row for row, label in enumerate(file.spec.labels)}
    shared = {row: old_rows[label_key(label)] for row, label in enumerate(labels) if label_key(label) in old_rows}
    arrays, head = unpack_arrays(file.weights), file.head.select(list(shared.values()))
    try:
        channels = tuple(len(arrays[f"{name}.weight"]) for name in ("first", *(f"trunk.{at}.0" for at in range(2, 6))))
        network = Compact(len(labels), channels, len(arrays.get("expansion.0.0.weight", ())))
        for name, weights in network.encoder_weights().items():
            weights.copy_(torch.tensor(arrays[name]))
        size, rows, state = head.embedding_size, list(shared), network.state_dict()
        for name, values in {
            "mean_head.weight": head.window_weights[:, :size, None, None],
            "mean_head.bias": head.window_bias,
            "max_head.weight": head.window_weights[:, size:, None, None],
            "max_head.bias": 0 * head.window_bias,
            "frame_head.weight": head.arrays()["frame_weights"][:, :, None, None],
            "frame_head.bias": head.arrays()["frame_bias"],
        }.items():
            state[name][rows] = torch.tensor(values)
    except LookupError, TypeError, ValueError, RuntimeError:
        raise ModelError("the starting model's weights do not fit the network") from None
    return network
