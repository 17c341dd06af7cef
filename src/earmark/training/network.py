"""What training asks of a network: logits to learn from, and an encoder and a head for the model file."""

from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from earmark.model.head import Head, identity_head
from earmark.model.rules import NEVER_FAINT_DBFS, Rule


class Answers(NamedTuple):
    """For a batch of single windows."""

    window_logits: Tensor
    step_logits: Tensor | None
    """(batch, classes, steps), from a network that says when a class sounds."""
    vectors: Tensor
    """What the window's logits are read from."""


class Network(nn.Module):
    """Maps decibels as (batch, 1, frames, bands) to a tuple whose first item is the logits of each window."""

    free_axis: ClassVar[dict[int, str]]
    """The axis of the input that may have any length, with its name."""
    starting_rule: ClassVar[Rule]
    """Each class's rule before calibration."""

    def embed(self, frames: Tensor) -> Tensor:
        """The encoder's part of the work."""
        raise NotImplementedError

    def head(self, class_count: int) -> Head:
        """The rest of it."""
        raise NotImplementedError

    def answer(self, frames: Tensor) -> Answers:
        logits = self.embed(frames)
        return Answers(logits, None, logits)

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that Muon may train."""
        return []

    def encoder_weights(self) -> dict[str, Tensor]:
        """What fine-tuning starts from, if the network can be fine-tuned."""
        return {}

    def constrain(self) -> None:
        """Put the weights back inside their limits after a step."""


class PatchNetwork(Network):
    """A stack of layers that gives one answer for a patch of a fixed size. Its embedding is that answer's logits."""

    free_axis: ClassVar = {0: "patches"}
    starting_rule = Rule(clip_threshold=0.0, faint_dbfs=NEVER_FAINT_DBFS)

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return (self.embed(frames),)

    def embed(self, frames: Tensor) -> Tensor:
        # A fixed scaling, so that no statistic of any fold is in the network.
        return self.run_layers(frames * 0.04 + 1.6)

    def head(self, class_count: int) -> Head:
        return identity_head(class_count)

    def run_layers(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.layers(maps)
        return logits
