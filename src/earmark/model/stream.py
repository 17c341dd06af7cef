"""Finding events in audio that arrives in blocks. A file is a stream that ends."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.blocks import GATHER_S, Floats, MissingAudio, Piece, Samples, mend, split_blocks, to_samples
from earmark.audio.clock import time_after
from earmark.audio.frontend import Framer
from earmark.errors import AudioError, EarmarkError, warn
from earmark.model.events import Event, EventFinder
from earmark.model.intake import Intake, Resampled
from earmark.model.options import DetectOptions
from earmark.model.recent import RecentAudio
from earmark.model.scorer import Scorer
from earmark.model.sources import as_array
from earmark.model.steps import StepScorer, step_scores
from earmark.parallel import prefetched


class Stream:
    """Takes audio block by block and tells of its events. Start one with `Model.stream`. It belongs to one thread."""

    def __init__(
        self,
        scorer: Scorer,
        sample_rate: float,
        options: DetectOptions,
        on_frames: Callable[[Floats], None] | None = None,
        start: datetime | None = None,
    ) -> None:
        if not isinstance(start, datetime | None):
            raise EarmarkError(f"the start is {start!r}; it must be a datetime")
        self._scorer, self._sample_rate, self._on_frames, self._start = scorer, sample_rate, on_frames, start
        self._rules, self._calibration_db = options.rules(scorer.file), options.calibration_db
        self._labels = scorer.file.spec.labels
        self._columns = [column for column, label in enumerate(self._labels) if label in self._rules]
        self._intake = Intake(scorer.file.spec.front_end, sample_rate)
        self._gathered: list[Samples] = []
        self._gathered_samples = self._taken_samples = 0
        self._missing_s = 0.0
        self._latest = np.zeros(len(self._labels), np.float32)
        self._finished = self._warned = False
        self._begin_stretch(0.0)

    @property
    def open_events(self) -> list[Event]:
        """The events that have started and not yet ended, as they stand so far."""
        return self._with_times(self._finder.open_events())

    @property
    def scores(self) -> dict[str, float]:
        """Each class's latest score."""
        return dict(zip(self._labels, self._latest.tolist(), strict=True))

    @property
    def duration_s(self) -> float:
        """The time since the start, with any that was skipped."""
        return (self._taken_samples + self._gathered_samples) / self._sample_rate + self._missing_s

    def feed(self, block: ArrayLike) -> list[Event]:
        """Take samples as (samples,) or (samples, channels), and return the events that have ended."""
        self._check_unfinished()
        samples = to_samples(as_array(block))
        if self._gathered and samples.shape[1] != self._gathered[0].shape[1]:
            raise AudioError(
                f"a block of {samples.shape[1]} channels came after blocks of {self._gathered[0].shape[1]}"
            )
        events = self._drain() if self._gathered and samples.dtype != self._gathered[0].dtype else []
        self._gathered.append(samples.copy())  # sound cards reuse their buffers
        self._gathered_samples += len(samples)
        return events + self._drain() if self._gathered_samples >= GATHER_S * self._sample_rate else events

    def skip(self, seconds: float) -> list[Event]:
        """Say that so much audio is missing, and return the events that have ended.

        Later events keep their true times. The gap counts neither as silence nor as the start of a sound. An event
        goes on across a gap of up to a second, and a longer gap ends it.
        """
        self._check_unfinished()
        if not isinstance(seconds, Real) or not 0 <= seconds < math.inf:
            raise EarmarkError(f"cannot skip {seconds!r} seconds")
        return self._drain() + self._take(MissingAudio(float(seconds)))

    def finish(self) -> list[Event]:
        """End the stream and return the remaining events."""
        events, self._finished = self._drain(), True
        return events + [event for part in self._intake.finish() for event in self._advance(part)]

    def run(self, pieces: Iterable[Piece]) -> Iterator[Event]:
        """Feed all of a decoder's pieces and finish. A second core reads and resamples."""
        for piece, parts in prefetched((piece, self._intake.take(piece)) for piece in pieces):
            yield from self._count_and_advance(piece, parts)
        yield from self.finish()

    def _check_unfinished(self) -> None:
        if self._finished:
            raise EarmarkError("this stream has finished; start another with model.stream()")

    def _drain(self) -> list[Event]:
        gathered, count = self._gathered, self._gathered_samples
        self._gathered, self._gathered_samples = [], 0
        if not count:
            return []
        samples, mended = mend(gathered[0] if len(gathered) == 1 else np.concatenate(gathered))
        if mended and not self._warned:
            self._warned = True
            warn("some samples are NaN or infinite, and are replaced by their neighbours")
        return [event for block in split_blocks(samples) for event in self._take(block)]

    def _take(self, piece: Piece) -> list[Event]:
        return self._count_and_advance(piece, self._intake.take(piece))

    def _count_and_advance(self, piece: Piece, parts: list[Resampled]) -> list[Event]:
        if isinstance(piece, MissingAudio):
            self._missing_s += piece.duration_s
        else:
            self._taken_samples += len(piece)
        return [event for part in parts for event in self._advance(part)]

    def _begin_stretch(self, start_s: float) -> None:
        """After a long gap the audio is heard afresh, as a new file would be."""
        file = self._scorer.file
        self._framer, self._steps = Framer(file.spec.front_end), StepScorer(file, self._scorer.encode)
        self._audio = RecentAudio(self._sample_rate, file.spec.step_s, start_s)
        labels, rules = list(self._rules), list(self._rules.values())
        self._finder = EventFinder(labels, rules, file.spec.step_s, self._audio, self._calibration_db)

    def _advance(self, part: Resampled) -> list[Event]:
        if part.gap_s:
            self._audio.add_gap(part.gap_s)
        if part.block is not None:
            self._audio.add(part.block)
        last = part.block is None
        frames = self._framer.feed(part.samples, last=last)
        if self._on_frames:
            self._on_frames(frames)
        scores = step_scores(self._scorer.file.head, self._steps.feed(frames, last=last))
        scores = scores[: self._audio.step_count - self._finder.step_count]
        if len(scores):
            self._latest = scores[-1]
        elif not last:
            return []
        events = self._finder.feed(scores[:, self._columns], last=last)
        if last:
            self._begin_stretch(self._audio.end_s)
        return self._with_times(events)

    def _with_times(self, events: list[Event]) -> list[Event]:
        if not (start := self._start):
            return events
        return [
            replace(event, onset_time=time_after(start, event.onset), offset_time=time_after(start, event.offset))
            for event in events
        ]
