"""A score for each class at each step, from the first sample to the last."""

import numpy as np

from earmark.audio.blocks import Floats
from earmark.errors import ModelError
from earmark.model.spec import Spec
from earmark.model.windows import Runner, WindowScorer, to_scores


class MomentScorer:
    """Step k is centred on frame k x `step_frames`. The audio is mirrored at both ends to give those steps context."""

    def __init__(self, spec: Spec, run: Runner) -> None:
        if not spec.windowing.streams:
            raise ModelError(f"a '{spec.architecture}' model labels whole clips; events need a 'compact' model")
        self._spec = spec
        self._scorer = WindowScorer(spec, run)
        self._frames_after = spec.windowing.moment_frames // 2
        self._frames_before = spec.windowing.window_frames - 1 - self._frames_after
        self._recent = np.empty((0, spec.front_end.mel_bands), np.float32)
        self._started = False

    def feed(self, frames: Floats, *, last: bool = False) -> Floats:
        """Return (steps, classes)."""
        self._recent = np.concatenate([self._recent, frames])
        # The first step is scored as soon as any later one would be, so only that much is mirrored at the start.
        if not self._started and (last or len(self._recent) > self._frames_after):
            opening = self._recent[: self._frames_after + 1]
            before = np.pad(opening, ((self._frames_before, 0), (0, 0)), "symmetric")[: self._frames_before]
            frames, self._started = np.concatenate([before, self._recent]), True
        if not self._started:
            return np.empty((0, len(self._spec.labels)), np.float32)
        after = self._frames_after + self._spec.windowing.step_frames // 2
        self._recent = self._recent[-after:]
        if last:
            frames = np.concatenate([frames, np.pad(self._recent, ((0, after), (0, 0)), "symmetric")[-after:]])
        # The window knows better what is sounding, the moment better when. Both must agree.
        scores = [
            np.sqrt(to_scores(self._spec, part.logits) * to_scores(self._spec, part.moment_logits))
            for part in self._scorer.feed(frames)
        ]
        return np.concatenate([np.empty((0, len(self._spec.labels)), np.float32), *scores])
