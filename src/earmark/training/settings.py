"""What a caller may choose about a training, and the architecture that follows from it."""

import copy
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from torch import nn

from earmark.errors import EarmarkError, ModelError
from earmark.model.file import ModelFile, read_model_file
from earmark.model.model import Model
from earmark.training.architectures import ARCHITECTURES, FINE_TUNING, Architecture
from earmark.training.network import Network, PatchNetwork
from earmark.training.teachers import Teacher, load_teacher


@dataclass(frozen=True)
class Settings:
    architecture: str = "compact"
    """It gives the front end and the recipe, and the network unless `network` does."""
    start: str | os.PathLike[str] | Model | None = None
    """A model to fine-tune."""
    epochs: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    teacher: str | os.PathLike[str] | None = None
    background: str | os.PathLike[str] | None = None
    network: nn.Module | Callable[[int], nn.Module] | None = None

    @cached_property
    def start_file(self) -> ModelFile | None:
        if isinstance(self.start, Model):
            return self.start.file
        return read_model_file(self.start) if self.start else None

    @cached_property
    def loaded_teacher(self) -> Teacher | None:
        return load_teacher(Path(self.teacher)) if self.teacher else None

    def resolve(self) -> Architecture:
        name, start = self.architecture, self.start_file
        if name not in ARCHITECTURES:
            raise EarmarkError(f"there is no architecture '{name}'; choose from {', '.join(ARCHITECTURES)}")
        if self.epochs is not None and self.epochs < 1:
            raise EarmarkError("a training needs at least one epoch")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise EarmarkError("the learning rate must be a number above 0")
        architecture = ARCHITECTURES[name]
        if (self.teacher or self.background) and not architecture.mixing:
            raise EarmarkError(f"'{name}' trains on plain clips, so it takes no teacher and no background")
        if start:
            if not start.weights or not architecture.mixing or self.network:
                raise ModelError("--from starts a 'compact' network from a 'compact' model, and no others")
            spec = start.spec
            architecture = replace(architecture, name=spec.architecture, front_end=spec.front_end, schedule=FINE_TUNING)
        if self.network is not None:
            if self.teacher:
                raise EarmarkError("a teacher trains earmark's own networks, not one that is passed in")
            architecture = _with_own_network(architecture, self.network)
        schedule = replace(
            architecture.schedule,
            epochs=self.epochs or architecture.schedule.epochs,
            learning_rate=self.learning_rate or architecture.schedule.learning_rate,
        )
        return replace(architecture, schedule=schedule)


def _with_own_network(architecture: Architecture, own: nn.Module | Callable[[int], nn.Module]) -> Architecture:
    size, bands = architecture.windowing.window_frames, architecture.front_end.mel_bands

    def build(class_count: int) -> Network:
        # A copy, so that each fold starts afresh and the caller's module stays as it is.
        network = PatchNetwork(copy.deepcopy(own) if isinstance(own, nn.Module) else own(class_count))
        needed = f"the network must turn (batch, 1, {size}, {bands}) into (batch, {class_count})"
        try:
            with torch.no_grad():
                shape = tuple(network.eval().embed(torch.zeros(2, 1, size, bands)).shape)
        except (RuntimeError, AttributeError, ValueError) as error:
            raise ModelError(f"{needed}: {str(error).splitlines()[0]}") from error
        if shape != (2, class_count):
            raise ModelError(f"{needed}; for a batch of 2 it gives {shape}")
        return network

    return replace(
        architecture, name="own", build=build, windowing=replace(architecture.windowing, embedding_frames=size)
    )
