"""The one training loop. Each epoch has its own seed, so a resumed run ends exactly as an unbroken one."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from earmark.atomic import replacing
from earmark.fitting.run_scores import Curves
from earmark.training.network import Network

Batch = tuple[Tensor, ...]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    part_size: int
    """On a CPU the batch's gradient is summed over parts of this size, which stay in the cache."""
    learning_rate: float
    one_cycle: bool = False
    weight_decay: float = 0.0
    keep_best_epoch: bool = False


class Lesson(nn.Module):
    """What a network is shown and how its answers are marked."""

    steps_per_epoch: int

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        raise NotImplementedError

    def loss(self, network: Network, batch: Batch) -> Tensor:
        raise NotImplementedError


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fit(
    network: Network,
    lesson: Lesson,
    schedule: Schedule,
    *,
    seed: int,
    validate: Callable[[Network], float] | None = None,
    checkpoint: Path | None = None,
) -> Curves:
    """Train `network` in place and return each epoch's loss and validation accuracy."""
    device = best_device()
    both = nn.ModuleList([network, lesson]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    matrices, vectors = ([p for p in both.parameters() if (p.ndim > 1) == wanted] for wanted in (True, False))
    optimiser = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": schedule.weight_decay}, {"params": vectors, "weight_decay": 0.0}],
        eps=1e-7,  # Keras's value, which the paper used
        fused=True,
    )
    curves: Curves = []
    best: dict[str, Tensor] = {}
    if checkpoint and checkpoint.exists():
        curves, best = _restore(checkpoint, both, optimiser)
    steps = lesson.steps_per_epoch
    with tqdm(None, "training", schedule.epochs * steps, False, initial=len(curves) * steps, disable=None) as progress:
        for epoch in range(len(curves), schedule.epochs):
            rng = np.random.default_rng([seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            both.train()
            total_loss = torch.zeros((), device=device)
            for step, batch in enumerate(lesson.epoch(rng), epoch * steps):
                for group in optimiser.param_groups:
                    group["lr"] = _learning_rate(schedule, (step + 0.5) / (schedule.epochs * steps))
                part_size = schedule.part_size if device.type == "cpu" else schedule.batch_size
                for part in zip(*(torch.split(tensor.to(device), part_size) for tensor in batch), strict=True):
                    loss = lesson.loss(network, part) * (len(part[0]) / len(batch[0]))
                    loss.backward()  # type: ignore[no-untyped-call]
                    total_loss += loss.detach()
                optimiser.step()
                optimiser.zero_grad()
                network.constrain()
                progress.update()
            curves.append({"loss": total_loss.item() / steps})
            if validate:
                with torch.no_grad():
                    accuracy = curves[-1]["validation_accuracy"] = validate(network.eval())
                if schedule.keep_best_epoch and all(accuracy >= past["validation_accuracy"] for past in curves):
                    best = {name: value.clone() for name, value in network.state_dict().items()}
            progress.set_postfix(curves[-1])
            if checkpoint:
                _save(checkpoint, both, optimiser, curves, best)
    if best:
        network.load_state_dict(best)
    network.cpu().eval()
    return curves


def _learning_rate(schedule: Schedule, progress: float) -> float:
    if not schedule.one_cycle:
        return schedule.learning_rate
    warm_up = 0.1
    share = min(progress / warm_up, math.cos(max(0, progress - warm_up) / (1 - warm_up) * math.pi / 2) ** 2)
    return schedule.learning_rate * share


def _save(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, curves: Curves, best: dict[str, Tensor]
) -> None:
    sections = {"model": model.state_dict(), "best": best, **optimiser.state_dict()["state"]}
    arrays = {f"{key}/{name}": value.cpu().numpy() for key, part in sections.items() for name, value in part.items()}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, curves=json.dumps(curves), **arrays)


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[Curves, dict[str, Tensor]]:
    sections: dict[str, dict[str, Tensor]] = {"best": {}}
    with np.load(path, allow_pickle=False) as arrays:
        curves = json.loads(str(arrays["curves"]))
        for key in set(arrays) - {"curves"}:
            section, name = key.split("/")
            sections.setdefault(section, {})[name] = torch.from_numpy(arrays[key])
    model.load_state_dict(sections.pop("model"))
    best = sections.pop("best")
    state = {int(index): moments for index, moments in sections.items()}
    # The fused optimiser walks a weight and its moments in memory order, so their layouts must match.
    for index, weight in enumerate(p for group in optimiser.param_groups for p in group["params"]):
        for name in state.get(index, {}).keys() - {"step"}:
            state[index][name] = torch.empty_like(weight).copy_(state[index][name])
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return curves, best
