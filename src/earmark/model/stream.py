"""Finding events in audio that arrives in blocks. A file is a stream that ends."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.blocks import GATHER_S, Floats, split_blocks, to_block
from earmark.audio.frontend import Framer, Resampler
from earmark.errors import AudioError, EarmarkError
from earmark.model.events import Event, EventFinder
from earmark.model.options import DetectOptions
from earmark.model.recent import RecentAudio
from earmark.model.scorer import Scorer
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
    ) -> None:
        file, rules = scorer.file, options.rules(scorer.file)
        spec = file.spec
        self._head, self._labels, self._sample_rate, self._on_frames = file.head, spec.labels, sample_rate, on_frames
        self._resampler, self._framer = Resampler(spec.front_end, sample_rate), Framer(spec.front_end)
        self._steps, self._audio = StepScorer(file, scorer.encode), RecentAudio(sample_rate, spec.step_s)
        self._columns = [column for column, label in enumerate(spec.labels) if label in rules]
        self._finder = EventFinder([*rules], [*rules.values()], spec.step_s, self._audio, options.calibration_db)
        self._gathered: list[Floats] = []
        self._gathered_samples = 0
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
        return (self._audio.sample_count + self._gathered_samples) / self._sample_rate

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
        self._gathered.append(samples.copy())  # sound cards reuse their buffers
        return self._drain() if self._gathered_samples >= GATHER_S * self._sample_rate else []

    def finish(self) -> list[Event]:
        """End the stream and return the remaining events."""
        if self._finished:
            return []
        events = self._drain() if self._gathered_samples else []
        self._finished = True
        if self._audio.sample_count:
            events += self._advance(self._resampler.finish(), last=True)
        return events

    def run(self, blocks: Iterable[Floats]) -> Iterator[Event]:
        """Feed all of `blocks` and finish. A second core reads and resamples."""
        for block, resampled in prefetched((block, self._resampler.feed(block)) for block in blocks):
            self._audio.add(block)
            yield from self._advance(resampled)
        yield from self.finish()

    def _drain(self) -> list[Event]:
        samples = self._gathered[0] if len(self._gathered) == 1 else np.concatenate(self._gathered)
        self._gathered, self._gathered_samples, events = [], 0, []
        for block in split_blocks(samples):
            self._audio.add(block)
            events += self._advance(self._resampler.feed(block))
        return events

    def _advance(self, resampled: Floats, *, last: bool = False) -> list[Event]:
        frames = self._framer.feed(resampled, last=last)
        if self._on_frames:
            self._on_frames(frames)
        scores = step_scores(self._head, self._steps.feed(frames, last=last))
        scores = scores[: self._audio.step_count - self._finder.step_count]
        if len(scores):
            self._latest = scores[-1]
        elif not last:
            return []
        return self._finder.feed(scores[:, self._columns], last=last)
