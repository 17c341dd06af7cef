"""Finding events in audio that arrives in blocks. A file is a stream that ends."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.blocks import GATHER_S, Floats, split_blocks, to_block
from earmark.audio.frontend import Framer, Resampler
from earmark.errors import AudioError, EarmarkError
from earmark.model.events import Event, EventFinder
from earmark.model.levels import LevelMeter, Levels
from earmark.model.moments import MomentScorer
from earmark.model.spec import Spec
from earmark.model.windows import Runner
from earmark.parallel import prefetched


@dataclass(frozen=True)
class DetectOptions:
    threshold: float | None = None
    labels: Iterable[str] | None = None
    calibration_db: float = 0.0

    def event_thresholds(self, spec: Spec) -> list[float]:
        """One for each class, out of reach for those that were not asked for."""
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise EarmarkError(f"the threshold is {self.threshold:g}; it must be above 0 and at most 1")
        if not math.isfinite(self.calibration_db):
            raise EarmarkError("the calibration must be a number of decibels")
        asked = [self.labels] if isinstance(self.labels, str) else self.labels
        wanted = spec.labels if asked is None else [spec.find_label(name) for name in asked]
        return [
            (self.threshold or own) if label in wanted else math.inf
            for label, own in zip(spec.labels, spec.event_thresholds, strict=True)
        ]


class Stream:
    def __init__(
        self,
        spec: Spec,
        run: Runner,
        sample_rate: float,
        options: DetectOptions,
        on_frames: Callable[[Floats], None] | None = None,
    ) -> None:
        self._on_frames = on_frames
        self._resampler, self._framer = Resampler(spec.front_end, sample_rate), Framer(spec.front_end)
        self._meter, self._scorer = LevelMeter(sample_rate, spec.step_s), MomentScorer(spec, run)
        thresholds = options.event_thresholds(spec)
        self._finder = EventFinder(spec.labels, thresholds, spec.event_steps, spec.step_s, options.calibration_db)
        self._sample_rate, self._labels = sample_rate, spec.labels
        self._gathered: list[Floats] = []
        self._gathered_samples = 0
        self._levels: Levels = np.empty((0, 3))
        self._latest = np.zeros(len(spec.labels), np.float32)
        self._finished = False

    @property
    def open_events(self) -> list[Event]:
        """The events that have started and not yet ended, as they stand so far."""
        return self._finder.open_events()

    @property
    def scores(self) -> dict[str, float]:
        """Each class's latest score."""
        return dict(zip(self._labels, self._latest.tolist(), strict=True))

    @property
    def duration_s(self) -> float:
        return (self._meter.sample_count + self._gathered_samples) / self._sample_rate

    def feed(self, block: ArrayLike) -> list[Event]:
        """Take samples as (samples,) or (samples, channels), and return the events that have ended."""
        if self._finished:
            raise EarmarkError("this stream has finished; start another with model.stream()")
        samples = to_block(block)
        if self._gathered and samples.shape[1] != self._gathered[0].shape[1]:
            raise AudioError(
                f"a block of {samples.shape[1]} channels came after blocks of {self._gathered[0].shape[1]}"
            )
        self._gathered_samples += len(samples)
        if self._gathered_samples < GATHER_S * self._sample_rate:
            self._gathered.append(samples.copy())  # sound cards reuse their buffers
            return []
        self._gathered.append(samples)
        return self._drain()

    def finish(self) -> list[Event]:
        """End the stream and return the remaining events."""
        if self._finished:
            return []
        events = self._drain() if self._gathered_samples else []
        self._finished = True
        if self._meter.sample_count:
            events += self._advance(self._resampler.finish(), self._meter.finish(), last=True)
        return events

    def run(self, blocks: Iterator[Floats]) -> Iterator[Event]:
        """Feed all of `blocks` and finish. A second core reads and resamples."""
        for resampled, levels in prefetched(map(self._prepare, blocks)):
            yield from self._advance(resampled, levels)
        yield from self.finish()

    def _drain(self) -> list[Event]:
        samples = self._gathered[0] if len(self._gathered) == 1 else np.concatenate(self._gathered)
        self._gathered, self._gathered_samples = [], 0
        return [event for block in split_blocks(samples) for event in self._advance(*self._prepare(block))]

    def _prepare(self, block: Floats) -> tuple[Floats, Levels]:
        return self._resampler.feed(block), self._meter.feed(block)

    def _advance(self, resampled: Floats, levels: Levels, *, last: bool = False) -> list[Event]:
        frames = self._framer.feed(resampled, last=last)
        if self._on_frames:
            self._on_frames(frames)
        self._levels = np.concatenate([self._levels, levels])
        scores = self._scorer.feed(frames, last=last)[: len(self._levels)]
        if len(scores):
            self._latest = scores[-1]
        elif not last:
            return []
        levels, self._levels = self._levels[: len(scores)], self._levels[len(scores) :]
        return self._finder.feed(scores, levels, self.duration_s if last else math.inf, last=last)
