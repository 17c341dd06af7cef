"""What a data set is: labelled stretches of audio files."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark import limits
from earmark.audio.blocks import Audio
from earmark.audio.decode import open_audio
from earmark.data.annotations import Annotation
from earmark.errors import DataError
from earmark.model.spec import OTHER, label_key

Recordings = dict[Path, list[Annotation]]


@dataclass(frozen=True)
class Clip:
    path: Path
    label: str
    group: str
    """The recording that it comes from. A split keeps a recording on one side."""
    fold: str | None = None
    span_s: tuple[float, float] | None = None
    """The labelled part of the file, if not all of it."""
    weight: float = 1.0
    """How often `compact` draws it, relative to other clips."""
    generate: Callable[[], Audio] | None = None
    """Makes the audio of a clip that has no file, and whose path is only a name."""
    more_labels: tuple[str, ...] = ()
    """The other classes that sound in it, for a clip with several labels."""
    possible_labels: tuple[str, ...] = ()
    """Classes that may sound in it. It teaches them neither as present nor as absent."""
    rejected_label: str | None = None
    """All that is known of an event that a person struck out: it is not this class. Its `label` is `other`."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label, *self.more_labels)

    def with_labels(self, labels: Iterable[str]) -> Clip:
        """Each label counts once, and `other` only where there is no class."""
        names = tuple(label for label in dict.fromkeys(labels) if label != OTHER) or (OTHER,)
        return self if names == self.labels else replace(self, label=names[0], more_labels=names[1:])

    def rules_out(self, label: str) -> bool:
        """Whether it is an example of what that class is not."""
        if self.rejected_label:
            return label_key(label) == label_key(self.rejected_label)
        return label not in self.labels and label not in self.possible_labels

    def open(self) -> AbstractContextManager[Audio]:
        """The whole file, whatever the span."""
        return nullcontext(self.generate()) if self.generate else open_audio(self.path)

    def open_span(self) -> AbstractContextManager[Audio]:
        return open_audio(self.path, start_s=self.span_s[0], end_s=self.span_s[1]) if self.span_s else self.open()


@dataclass(frozen=True)
class DataSet:
    clips: list[Clip]
    credit: str = ""
    licence: str = ""
    recordings: Recordings | None = None
    """Where the clips were cut from recordings in which every event is labelled, those events."""


def class_names(clips: Iterable[Clip]) -> list[str]:
    """The classes in name order. `other` is none of them."""
    names = sorted({label for clip in clips for label in clip.labels} - {OTHER})
    if len(names) > limits.MAX_CLASSES:
        raise DataError(f"the data has {len(names):,} classes; earmark takes up to {limits.MAX_CLASSES:,}")
    return names


def slice_weights(clips: Sequence[Clip]) -> NDArray[np.float64]:
    """Slices of one recording are much alike, so n of them count as the square root of n."""
    slices = Counter((clip.group, clip.label) for clip in clips)
    return np.array([slices[clip.group, clip.label] ** -0.5 for clip in clips])
