"""What a data set is: labelled stretches of audio files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from earmark import limits
from earmark.errors import DataError
from earmark.model.spec import OTHER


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


@dataclass(frozen=True)
class DataSet:
    clips: list[Clip]
    credit: str = ""
    licence: str = ""


def class_names(clips: Iterable[Clip]) -> list[str]:
    """The classes in name order. `other` is none of them."""
    names = sorted({clip.label for clip in clips} - {OTHER})
    if len(names) > limits.MAX_CLASSES:
        raise DataError(f"the data has {len(names):,} classes; earmark takes up to {limits.MAX_CLASSES:,}")
    return names
