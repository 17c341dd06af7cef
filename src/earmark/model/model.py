"""A loaded model, as `earmark.load` returns it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Audio, Floats
from earmark.audio.decode import Source, open_audio
from earmark.audio.frontend import frame_blocks, resampled_blocks
from earmark.model.clip import Classification, clip_logits, decide
from earmark.model.events import Event
from earmark.model.file import ModelFile, read_model_file
from earmark.model.options import DetectOptions, Threshold
from earmark.model.scorer import Scorer
from earmark.model.stream import Stream
from earmark.model.windows import Windows
from earmark.parallel import prefetched


@dataclass(frozen=True)
class Timeline:
    starts_s: NDArray[np.float64]
    window_s: float
    scores: Floats
    """(windows, classes), in the order of `Model.labels`."""


class Model:
    """Safe to share between threads. Each method takes a path, or samples with their `sample_rate`."""

    def __init__(self, file: ModelFile) -> None:
        self.file, self.spec = file, file.spec
        self.scorer = Scorer(file)

    def __reduce__(self) -> tuple[type["Model"], tuple[ModelFile]]:
        return Model, (self.file,)

    @property
    def labels(self) -> list[str]:
        return list(self.spec.labels)

    def classify(
        self, source: Source, *, sample_rate: float | None = None, channel: int | None = None
    ) -> Classification:
        """Give a whole clip one label."""
        with open_audio(source, sample_rate, channel) as audio:
            return decide(self.file, clip_logits(self.file.head, self._windows(audio)))

    def timeline(self, source: Source, *, sample_rate: float | None = None, channel: int | None = None) -> Timeline:
        """Score every window of a recording."""
        with open_audio(source, sample_rate, channel) as audio:
            logits = np.concatenate([part.logits for part in self._windows(audio)])
        starts_s = np.arange(len(logits), dtype=np.float64) * self.spec.step_s
        return Timeline(starts_s, self.spec.window_s, self.file.head.scores(logits))

    def detect(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        threshold: Threshold = None,
        labels: Iterable[str] | None = None,
        calibration_db: float = 0.0,
    ) -> Iterator[Event]:
        """Yield the events of a recording as they end, reading only as far as needed."""
        with open_audio(source, sample_rate, channel) as audio:
            stream = self.stream(
                sample_rate=audio.sample_rate, threshold=threshold, labels=labels, calibration_db=calibration_db
            )
            yield from stream.run(audio.blocks)

    def stream(
        self,
        *,
        sample_rate: float,
        threshold: Threshold = None,
        labels: Iterable[str] | None = None,
        calibration_db: float = 0.0,
    ) -> Stream:
        """Start finding events in audio that will be fed in blocks."""
        return Stream(self.scorer, sample_rate, DetectOptions(threshold, labels, calibration_db))

    def _windows(self, audio: Audio) -> Iterator[Windows]:
        front_end = self.spec.front_end
        return self.scorer.windows(frame_blocks(front_end, prefetched(resampled_blocks(front_end, audio))))


def load(path: str | os.PathLike[str] = "default") -> Model:
    """Open a model file, or a bundled model by its name."""
    return Model(read_model_file(path))
