"""Training on a bank of scenes."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.training.loop import Batch, Task
from earmark.training.network import Network
from earmark.training.scenes.losses import Distillation, LossWeights, ranking_loss, step_loss, window_loss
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
            self.distillation = Distillation(vector_size, *answers)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(self.steps_per_epoch):
            scenes = self._bank[rng.choice(self._rows, self._batch_size)]
            frames, *teacher = (
                torch.from_numpy(scenes[name].copy()).float()
                for name in ("frames", "teacher_embedding", "teacher_scores")
            )
            # A scene is shown several times, so it gets a slightly different microphone and pitch each time.
            knots_db = rng.uniform(-_EQUALISER_DB, _EQUALISER_DB, (len(frames), 1, _EQUALISER_KNOTS))
            frames += functional.interpolate(torch.from_numpy(knots_db).float(), frames.shape[2], mode="linear")
            bands = np.arange(frames.shape[2]) + rng.choice(_BAND_SHIFTS, (len(frames), 1, 1))
            frames = frames.gather(2, torch.from_numpy(bands.clip(0, frames.shape[2] - 1)).expand_as(frames))
            yield frames[:, None], *teacher, *map(torch.from_numpy, self._labeller.targets(scenes))

    def loss(self, network: Network, batch: Batch) -> Tensor:
        frames, teacher_embedding, teacher_scores, shares, window, steps, known, timed = batch
        answers, weights = network.answer(frames), self._weights
        logits = answers.window_logits.float()
        loss = weights.ranking * ranking_loss(logits, shares, window, known)
        loss = loss + weights.window * window_loss(logits, window, known)
        if answers.step_logits is not None:
            loss = loss + weights.steps * step_loss(answers.step_logits.float(), steps, window, known, timed)
        if self.distillation:
            loss = loss + self.distillation(answers.vectors, teacher_embedding, teacher_scores, weights)
        return loss
