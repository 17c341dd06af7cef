"""A score for each class at each step, from the first sample to the last."""

from collections.abc import Iterable

import numpy as np

from earmark.audio.blocks import Floats
from earmark.errors import ModelError
from earmark.model.file import ModelFile
from earmark.model.head import Head
from earmark.model.windows import Encode, Windows, WindowScorer


class StepScorer:
    """Gives each step the window whose newest embedding is centred on it. Step k is at frame k x `step_frames`.

    The audio is mirrored at both ends to give the steps there their context.
    """

    def __init__(self, file: ModelFile, encode: Encode) -> None:
        if not file.head.finds_events:
            raise ModelError(f"a '{file.spec.architecture}' model labels whole clips; events need a 'compact' model")
        windowing = file.spec.windowing
        self._scorer = WindowScorer(file, encode)
        self._frames_after = windowing.embedding_frames // 2
        self._frames_before = windowing.window_frames - 1 - self._frames_after
        self._closing_frames = self._frames_after + windowing.step_frames // 2
        self._recent = np.empty((0, file.spec.front_end.mel_bands), np.float32)
        self._started = False

    def feed(self, frames: Floats, *, last: bool = False) -> list[Windows]:
        self._recent = np.concatenate([self._recent, frames[-self._closing_frames :] if self._started else frames])
        # The first step is scored as soon as any later one would be, so only that much is mirrored at the start.
        if not self._started and (last or len(self._recent) > self._frames_after):
            opening = self._recent[: self._frames_after + 1]
            before = np.pad(opening, ((self._frames_before, 0), (0, 0)), "symmetric")[: self._frames_before]
            frames, self._started = np.concatenate([before, self._recent]), True
        if not self._started:
            return []
        self._recent = self._recent[-self._closing_frames :]
        if last:
            closing = np.pad(self._recent, ((0, self._closing_frames), (0, 0)), "symmetric")[len(self._recent) :]
            frames = np.concatenate([frames, closing])
        return self._scorer.feed(frames)


def step_scores(head: Head, steps: Iterable[Windows]) -> Floats:
    """(steps, classes). The window score knows better what is sounding, and the frame score when. Both must agree."""
    scores = [np.sqrt(head.scores(part.logits) * head.scores(head.frame_logits(part.embeddings))) for part in steps]
    return np.concatenate([np.empty((0, len(head.window_bias)), np.float32), *scores])


def step_margins(window_logits: Floats, frame_logits: Floats) -> Floats:
    """How far both logits may fall before the step's score, the geometric mean of their sigmoids, is below 0.5."""
    lower, ratio = np.minimum(window_logits, frame_logits), np.exp(-np.abs(window_logits - frame_logits))
    return np.asarray(lower + np.log(6 / (1 + ratio + np.sqrt((1 + ratio) ** 2 + 12 * ratio))), np.float32)
