"""The one training loop. Each epoch has its own seed, so a resumed run ends exactly as an unbroken one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from earmark.fitting.run_scores import Curves
from earmark.parallel import prefetched
from earmark.progress import Progress
from earmark.training.checkpoint import Checkpoint
from earmark.training.network import Network
from earmark.training.optimiser import Optimiser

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
    muon: bool = False
    """The hidden layers' matrices take Muon's orthogonalised steps, and only the other weights AdamW's."""


class Task(nn.Module):
    """The batches that a network is shown, and the loss on each."""

    steps_per_epoch: int

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        raise NotImplementedError

    def loss(self, network: Network, batch: Batch) -> Tensor:
        raise NotImplementedError


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fit(
    network: Network,
    task: Task,
    schedule: Schedule,
    *,
    seed: int,
    validate: Callable[[Network], float] | None = None,
    checkpoint: Checkpoint | None = None,
    last_epoch: int | None = None,
) -> Curves:
    """Train `network` in place and return each epoch's loss and validation accuracy."""
    device = best_device()
    both = nn.ModuleList([network, task]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(both, network.hidden_matrices() if schedule.muon else [], schedule.weight_decay)
    on_cpu = device.type == "cpu"
    part_size = schedule.part_size if on_cpu else schedule.batch_size
    curves, best = checkpoint.restore(both, optimiser) if checkpoint else ([], {})
    steps = task.steps_per_epoch
    with Progress(
        None, "training", schedule.epochs * steps, False, initial=len(curves) * steps, disable=None
    ) as progress:
        for epoch in range(len(curves), last_epoch or schedule.epochs):
            rng = np.random.default_rng([seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            both.train()
            total_loss = torch.zeros((), device=device)
            batches = (tuple(tensor.to(device) for tensor in batch) for batch in task.epoch(rng))
            for step, batch in enumerate(batches if on_cpu else prefetched(batches), epoch * steps):
                for part in zip(*(torch.split(tensor, part_size) for tensor in batch), strict=True):
                    loss = task.loss(network, part) * (len(part[0]) / len(batch[0]))
                    loss.backward()  # type: ignore[no-untyped-call]
                    total_loss += loss.detach()
                optimiser.step(_learning_rate(schedule, (step + 0.5) / (schedule.epochs * steps)))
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
                checkpoint.save(both, optimiser, curves, best)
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
