"""What a bundled encoder makes of everyday sound. `learn` and `search` set a user's examples against it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.atomic import replacing
from earmark.audio.blocks import Floats
from earmark.errors import ModelError
from earmark.model.file import ModelFile
from earmark.model.registry import bundled_names, bundled_path

_CODE_STEP = 0.3  # in standard deviations of a value's square root, which leaves under four bits to store
_COMPARED_VALUES = 96


@dataclass(frozen=True)
class NegativeBank:
    """Steps that were chosen to be unlike each other, so that a few thousand stand for hours of sound."""

    vectors: Floats
    embeddings: Floats
    clips: NDArray[np.intp]
    """The number of each step's clip."""
    groups: NDArray[np.intp]
    """The same for clips of one recording or one recordist, which a split keeps together."""
    sounds: list[str]
    labelled: NDArray[np.bool_]
    """(sounds, steps): whether the step's clip holds that sound, by its publisher's label."""
    possible: NDArray[np.bool_]
    """Whether it holds or may hold it."""
    hours: float
    """How much sound they were chosen from."""


def negatives_path(name: str) -> Path:
    return bundled_path(name).with_suffix(".negatives.npz")


def negatives_for(file: ModelFile) -> NegativeBank:
    for path in filter(Path.exists, map(negatives_path, bundled_names())):
        with np.load(path) as stored:
            if stored["encoder_hash"] == file.encoder_hash:
                return read_negatives(path)
    raise ModelError(
        f"this needs a bundled model ({', '.join(bundled_names())}) or one that 'earmark learn' made from it; "
        "'earmark train --from' builds on any other"
    )


@cache
def read_negatives(path: Path) -> NegativeBank:
    with np.load(path) as stored:
        rows = np.square(stored["codes"] * stored["code_steps"][:, None]).T
        vectors, embeddings = (np.ascontiguousarray(part) for part in np.hsplit(rows, [rows.shape[1] // 3 * 2]))
        clips, groups = (stored[name].astype(np.intp) for name in ("clips", "groups"))
        labels = stored["sounds"].tolist(), stored["labelled"], stored["possible"]
        return NegativeBank(vectors, embeddings, clips, groups, *labels, float(stored["hours"]))


def write_negatives(bank: NegativeBank, file: ModelFile, path: Path) -> None:
    roots = np.sqrt(np.hstack([bank.vectors, bank.embeddings])).T
    steps = np.maximum(_CODE_STEP * roots.std(axis=1), roots.max(axis=1) / 255).clip(min=1e-6)
    with replacing(path) as partial, partial.open("wb") as output:
        np.savez_compressed(
            output,
            encoder_hash=file.encoder_hash,
            codes=np.ascontiguousarray((roots / steps[:, None]).round(), np.uint8),
            code_steps=steps,
            clips=bank.clips.astype(np.int16),
            groups=bank.groups.astype(np.int16),
            sounds=bank.sounds,
            labelled=bank.labelled,
            possible=bank.possible,
            hours=bank.hours,
        )


def most_distinct(rows: Floats, count: int) -> NDArray[np.intp]:
    """The positions of up to `count` rows, each as far as possible from those that were taken before it."""
    if len(rows) <= count:
        return np.arange(len(rows))
    points = rows - rows.mean(axis=0)
    if count > _COMPARED_VALUES:  # a long search repays the projection
        points = points @ np.linalg.eigh(points.T @ points)[1][:, -_COMPARED_VALUES:]
    squares = np.einsum("rv,rv->r", points, points)
    taken, distances = [int(squares.argmax())], np.full(len(points), np.inf, np.float32)
    while len(taken) < count:
        np.minimum(distances, squares + squares[taken[-1]] - 2 * (points @ points[taken[-1]]), out=distances)
        taken.append(int(distances.argmax()))
    return np.unique(taken)
