"""Training on a bank of scenes."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.training.loop import Batch, Task
from earmark.training.network import Network
from earmark.training.scenes.losses import (
    Distillation,
    LossWeights,
    ranking_loss,
    soft_label_loss,
    step_loss,
    window_loss,
)
from earmark.training.scenes.selection import Scenes
from earmark.training.scenes.targets import Labeller

_EQUALISER_DB, _EQUALISER_KNOTS = 4.0, 10
_BAND_SHIFTS = (-1, 0, 0, 1)
_SCENES_FOR_STATISTICS = 4000


class SceneTask(Task):
    steps_per_epoch = 100

    def __init__(
        self, scenes: Scenes, labels: Sequence[str], batch_size: int, weights: LossWeights, vector_size: int
    ) -> None:
        super().__init__()
        bank, rows = self._bank, self._rows = scenes.bank, scenes.rows
        self._labeller = Labeller(scenes.clips, labels, scenes.teacher_classes)
        self._batch_size, self._weights = batch_size, weights
        self.distillation = None
        if bank["teacher_embedding"].size:
            some = rows[:: -(-len(rows) // _SCENES_FOR_STATISTICS)]
            answers = (bank[name][some].astype(np.float32) for name in ("teacher_embedding", "teacher_scores"))
            self.distillation = Distillation(vector_size, len(labels), *answers)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        records = self._bank.view(np.uint8).reshape(len(self._bank), -1)  # as bytes they are copied far faster
        for _ in range(self.steps_per_epoch):
            scenes = records[rng.choice(self._rows, self._batch_size)].view(self._bank.dtype)[:, 0]
            heard = (scenes[name].copy() for name in ("frames", "teacher_embedding", "teacher_scores"))
            knots_db = rng.uniform(-_EQUALISER_DB, _EQUALISER_DB, (len(scenes), 1, _EQUALISER_KNOTS)).astype(np.float32)
            shifts = rng.choice(_BAND_SHIFTS, (len(scenes), 1, 1))
            yield tuple(map(torch.from_numpy, (*heard, knots_db, shifts, *self._labeller.targets(scenes))))

    def loss(self, network: Network, batch: Batch) -> Tensor:
        frames, teacher_embedding, teacher_scores, knots_db, shifts, shares, window, steps, known, timed = batch
        answers, weights = network.answer(_varied(frames.float(), knots_db, shifts)), self._weights
        logits, teacher_embedding = answers.window_logits.float(), teacher_embedding.float()

        def label_loss(logits: Tensor) -> Tensor:
            ranking = ranking_loss(logits, shares, window, known)
            return weights.ranking * ranking + weights.window * window_loss(logits, window, known)

        loss = label_loss(logits)
        if answers.step_logits is not None:
            loss = loss + weights.steps * step_loss(answers.step_logits.float(), steps, window, known, timed)
        if self.distillation:
            loss = loss + self.distillation(answers.vectors, teacher_embedding, teacher_scores.float(), weights)
            if weights.soft_labels:
                taught = self.distillation.teacher_logits(teacher_embedding)
                loss = loss + label_loss(taught) + weights.soft_labels * soft_label_loss(logits, taught)
        return loss


def _varied(frames: Tensor, knots_db: Tensor, shifts: Tensor) -> Tensor:
    """A scene is shown several times, so it gets a slightly different microphone and pitch each time."""
    count = frames.shape[2]
    frames = frames + functional.interpolate(knots_db, count, mode="linear")
    bands = (torch.arange(count, device=frames.device) + shifts).clamp(0, count - 1)
    return frames.gather(2, bands.expand_as(frames))[:, None]
