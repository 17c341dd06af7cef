"""A model's answers for audio, and for frames that are already computed, as training and evaluation have them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Audio, Floats, MissingAudio, Piece
from earmark.audio.frontend import FrontEnd, frame_blocks, resampled_blocks
from earmark.model.clip import clip_logits
from earmark.model.encoder import Encoder
from earmark.model.file import ModelFile
from earmark.model.recent import Timing
from earmark.model.steps import StepScorer, step_scores
from earmark.model.windows import Encode, Windows, WindowScorer
from earmark.parallel import prefetched


class TimedFrames:
    """A recording's blocks of frames, joined across missing audio, and where that was. Go through it once."""

    def __init__(self, front_end: FrontEnd, audio: Audio) -> None:
        self._front_end, self._audio, self._sample_count = front_end, audio, 0
        self.timing = Timing()

    @property
    def heard_s(self) -> float:
        return self._sample_count / self._audio.sample_rate

    def __iter__(self) -> Iterator[Floats]:
        audio = replace(self._audio, pieces=self._noting_gaps())
        return frame_blocks(self._front_end, prefetched(resampled_blocks(self._front_end, audio)))

    def _noting_gaps(self) -> Iterator[Piece]:
        for piece in self._audio.pieces:
            if isinstance(piece, MissingAudio):
                self.timing.add_gap(self.heard_s, piece.duration_s)
            else:
                self._sample_count += len(piece)
                yield piece


class Scorer:
    """Safe to share between threads. `encode` may stand in for the file's encoder, or be shared with another scorer."""

    def __init__(self, file: ModelFile, encode: Encode | None = None) -> None:
        self.file, self.encode = file, encode or Encoder(file)

    def windows(self, blocks: Iterable[Floats]) -> Iterator[Windows]:
        """The windows that lie inside a clip, from which it gets its label."""
        scorer = WindowScorer(self.file, self.encode)
        for frames in blocks:
            yield from scorer.feed(frames)
        yield from scorer.finish()

    def timed(self, audio: Audio) -> Iterator[tuple[Windows, NDArray[np.float64]]]:
        """The windows of a recording with the time at which each starts. A window may reach across missing audio."""
        frames, step_s, count = TimedFrames(self.file.spec.front_end, audio), self.file.spec.step_s, 0
        for part in self.windows(frames):
            yield (
                part,
                frames.timing.onsets_s(np.arange(count, count := count + len(part.logits), dtype=float) * step_s),
            )

    def clip_logits(self, frames: Floats) -> Floats:
        return clip_logits(self.file.head, self.windows([frames]))

    def steps(self, frames: Floats) -> Windows:
        """One window for each step of a clip, from which it gets its events."""
        return StepScorer(self.file, self.encode).feed(frames, last=True)[0]

    def step_scores(self, frames: Floats) -> Floats:
        """(steps, classes)"""
        return step_scores(self.file.head, [self.steps(frames)])
