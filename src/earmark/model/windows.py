"""Scoring every window of frames that arrive in blocks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.audio.frontend import mean_square
from earmark.model.file import ModelFile
from earmark.model.head import pool
from earmark.model.rules import FAINT_PENALTY, faint_mean_squares

Encode = Callable[[Floats], Floats]
"""From (frames, bands) to (steps, values)."""


@dataclass(frozen=True)
class Windows:
    """Consecutive windows, one in each row."""

    vectors: Floats
    """The mean of the window's embeddings, then their maximum."""
    logits: Floats
    embeddings: Floats
    """The window's newest embedding, which gives the frame scores."""
    mean_square: Floats


class WindowScorer:
    def __init__(self, file: ModelFile, encode: Encode) -> None:
        self._spec, self._head, self._encode = file.spec, file.head, encode
        self._faint = faint_mean_squares(file.rules)
        size = file.spec.windowing.window_frames
        self._mean_kernel = np.full(size, 1 / size, np.float32)
        # Both from the start of the next window.
        self._frames = np.empty((0, file.spec.front_end.mel_bands), np.float32)
        self._embeddings = np.empty((0, file.head.embedding_size), np.float32)
        self._scored_any = False

    def feed(self, frames: Floats) -> list[Windows]:
        """Return the windows that are now complete, as one item or none."""
        windowing = self._spec.windowing
        size, step = windowing.window_frames, windowing.step_frames
        frames = np.concatenate([self._frames, frames])
        count = max(0, (len(frames) - size) // step + 1)
        self._frames = frames[count * step :]
        if count == 0:
            return []
        frames = frames[: (count - 1) * step + size]
        embeddings = np.concatenate([self._embeddings, self._encode(frames[len(self._embeddings) * step :])])
        self._embeddings, self._scored_any = embeddings[count:], True
        vectors = pool(embeddings, windowing.pooled_steps)
        logits = self._head.window_logits(vectors)
        levels = np.convolve(mean_square(self._spec.front_end, frames), self._mean_kernel, "valid")[::step]
        logits[levels < self._faint[logits.argmax(axis=1)]] -= FAINT_PENALTY
        return [Windows(vectors, logits, embeddings[-count:], levels)]

    def finish(self) -> list[Windows]:
        """A clip shorter than one window is repeated to fill it, as in training."""
        if self._scored_any or not len(self._frames):
            return []
        clip, self._frames = self._frames, self._frames[:0]
        return self.feed(np.resize(clip, (self._spec.windowing.window_frames, clip.shape[1])))
