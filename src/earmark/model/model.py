"""A loaded model, as `earmark.load` returns it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import earmark
from earmark.audio.blocks import Floats, MissingAudio
from earmark.audio.clock import Clock
from earmark.audio.decode import Source
from earmark.errors import ModelError
from earmark.model.clip import Classification, clip_logits, decide
from earmark.model.events import Event
from earmark.model.file import ModelFile, read_model_file
from earmark.model.options import DetectOptions, Threshold
from earmark.model.scorer import Scorer
from earmark.model.sources import open_source
from earmark.model.stream import Stream


@dataclass(frozen=True)
class Timeline:
    """The scores of every window of a recording."""

    starts_s: NDArray[np.float64]
    window_s: float
    scores: Floats
    """(windows, classes), in the order of `Model.labels`."""
    labels: list[str]

    def rows(self) -> list[dict[str, float]]:
        """A row for each window with a column for each class, as `pandas.DataFrame` takes them."""
        names = ["start_s", *(f"{label}_score" if label == "start_s" else label for label in self.labels)]
        return [dict(zip(names, row, strict=True)) for row in np.column_stack([self.starts_s, self.scores]).tolist()]


@dataclass(frozen=True)
class Embeddings:
    """What the encoder makes of every window of a recording."""

    starts_s: NDArray[np.float64]
    window_s: float
    vectors: Floats
    """(windows, values): the mean of the encoder's output over the window, followed by its maximum."""


class Model:
    """A model that threads can share, and that can be pickled to a worker. `earmark.load` makes one.

    The methods that read audio have these arguments in common.

    Args:
        source: A path, an open binary file, a file's content as bytes, or samples.
        sample_rate: The rate of samples, in Hz. A file has its own.
        channel: Use only this channel, counted from 1.
        track: Read this audio track of a video, counted from 1, and not the default one.
    """

    def __init__(self, file: ModelFile) -> None:
        self.file, self.spec = file, file.spec
        self.scorer = Scorer(file)

    def __reduce__(self) -> tuple[type[Model], tuple[ModelFile]]:
        return Model, (self.file,)

    def __repr__(self) -> str:
        return f"<earmark.Model with {len(self.spec.labels)} classes>"

    @property
    def labels(self) -> list[str]:
        """The classes, without `other`."""
        return list(self.spec.labels)

    def classify(
        self, source: Source, *, sample_rate: float | None = None, channel: int | None = None, track: int | None = None
    ) -> Classification:
        """Give a whole clip one label.

        >>> load().classify(np.zeros(16_000), sample_rate=16_000).label
        'other'
        """
        with open_source(source, sample_rate, channel, track) as audio:
            return decide(self.file, clip_logits(self.file.head, (part for part, _ in self.scorer.timed(audio))))

    def timeline(
        self, source: Source, *, sample_rate: float | None = None, channel: int | None = None, track: int | None = None
    ) -> Timeline:
        """Score every window of a recording.

        >>> load().timeline(np.zeros(48_000), sample_rate=16_000).scores.shape
        (5, 10)
        """
        with open_source(source, sample_rate, channel, track) as audio:
            logits, starts_s = zip(*((part.logits, times) for part, times in self.scorer.timed(audio)), strict=True)
        scores = self.file.head.scores(np.concatenate(logits))
        return Timeline(np.concatenate(starts_s), self.spec.window_s, scores, self.labels)

    def embed(
        self, source: Source, *, sample_rate: float | None = None, channel: int | None = None, track: int | None = None
    ) -> Embeddings:
        """Describe every window of a recording by a vector, for clustering or for a classifier of your own.

        >>> load().embed(np.zeros(48_000), sample_rate=16_000).vectors.shape
        (5, 256)
        """
        with open_source(source, sample_rate, channel, track) as audio:
            vectors, starts_s = zip(*((part.vectors, times) for part, times in self.scorer.timed(audio)), strict=True)
        return Embeddings(np.concatenate(starts_s), self.spec.window_s, np.concatenate(vectors))

    def detect(
        self,
        source: Source,
        *,
        sample_rate: float | None = None,
        channel: int | None = None,
        track: int | None = None,
        threshold: Threshold = None,
        labels: Iterable[str] | None = None,
        calibration_db: float = 0.0,
        start: datetime | None = None,
    ) -> Iterator[Event]:
        """Give the events of a recording as they end, reading only as far as needed.

        It takes the options of `stream`. Unless `start` is given, it comes from a file's name or metadata.

        >>> list(load().detect(np.zeros(48_000), sample_rate=16_000, labels=["siren"]))
        []
        """
        options = DetectOptions(threshold, labels, calibration_db)

        def events() -> Iterator[Event | None]:
            with open_source(source, sample_rate, channel, track) as audio:
                named = Path(source) if isinstance(source, str | os.PathLike) else None
                known_start = start or (Clock().start_of(named, audio.metadata) if named else None)
                stream, opening = Stream(self.scorer, audio.sample_rate, options, start=known_start), []
                for piece in audio.pieces:
                    opening.append(piece)
                    if not isinstance(piece, MissingAudio):
                        break
                yield None
                yield from stream.run(chain(opening, audio.pieces))

        next(started := events())  # so that a wrong argument raises now
        return cast(Iterator[Event], started)

    def stream(
        self,
        *,
        sample_rate: float,
        threshold: Threshold = None,
        labels: Iterable[str] | None = None,
        calibration_db: float = 0.0,
        start: datetime | None = None,
    ) -> Stream:
        """Start finding events in audio that will be fed in blocks.

        Args:
            sample_rate: The rate of the samples, in Hz.
            threshold: The score that an event must reach, in place of the model's own: one number for all the
                classes, or a mapping from some of them to numbers.
            labels: Find only these classes.
            calibration_db: Is added to every level.
            start: The clock time of the first sample, which gives events an `onset_time` and an `offset_time`.

        >>> stream = load().stream(sample_rate=16_000, threshold={"siren": 0.9})
        >>> stream.feed(np.zeros(1024)) + stream.finish()
        []
        """
        return Stream(self.scorer, sample_rate, DetectOptions(threshold, labels, calibration_db), start=start)

    def search(
        self,
        examples: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        **options: Any,
    ) -> earmark.Hits:
        """`earmark.search` with this model's encoder: the stretches of `paths` that are most like the examples."""
        return earmark.search(examples, paths, model=self, **options)


def load(path: str | os.PathLike[str] = "default") -> Model:
    """Open a model file, or a bundled model by its name."""
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"expected a model's name or path, not {type(path).__name__}")
    file = read_model_file(path)
    try:
        return Model(file)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
