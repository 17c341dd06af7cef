"""From a user's clips to the steps that a head is fitted to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.audio.frontend import FrontEnd, band_edges_hz, band_power_weights, mean_square, to_power
from earmark.fitting.negatives import most_distinct
from earmark.model.rules import SILENCE_DBFS
from earmark.model.scorer import Scorer

PRESENT, ABSENT, UNSURE = 1, 0, -1
CONTEXT_S = 1.7
"""How much of a recording on each side of a labelled stretch the stretch's windows hear."""

_LOUD_SHARE, _QUIET_SHARE = 0.1, 0.003  # of the power of the clip's loudest step
_PIECE_FRAMES = 2400  # about a minute, so that a long clip takes little memory


@dataclass(frozen=True)
class ExampleSteps:
    """Some steps of one clip, or of several."""

    vectors: Floats
    embeddings: Floats
    in_window: NDArray[np.int8]
    """Whether the clip's sound is present in the step's window, absent from it, or neither for sure."""
    in_frame: NDArray[np.int8]
    """The same for the step itself."""

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def at(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def is_silent(front_end: FrontEnd, frames: NDArray[np.floating]) -> bool:
    loudest = max(mean_square(front_end, piece).max() for _, piece in _pieces(frames))
    return bool(loudest < 10 ** (SILENCE_DBFS / 10))


def sound_steps(scorer: Scorer, frames: NDArray[np.floating], labelled: slice, count: int) -> ExampleSteps:
    """About `count` steps in which the `labelled` frames are loud."""
    power, parts = sound_power(scorer.file.spec.front_end, frames, labelled), []
    for start, piece in _pieces(frames):
        own_power, share = power[start : start + len(piece)], -(-count * len(piece) // len(frames))
        parts.append(_steps_of(scorer, piece, own_power, share))
    return ExampleSteps.joined(parts)


def other_steps(scorer: Scorer, frames: NDArray[np.floating], count: int) -> ExampleSteps:
    """About `count` steps of a clip that holds none of the classes."""
    parts = []
    for _, piece in _pieces(frames):
        steps, share = scorer.steps(piece), -(-count * len(piece) // len(frames))
        absent = np.full(len(steps.vectors), ABSENT, np.int8)
        whole = ExampleSteps(steps.vectors, steps.embeddings, absent, absent)
        parts.append(whole.at(most_distinct(np.hstack([steps.vectors, steps.embeddings]), share)))
    return ExampleSteps.joined(parts)


def sound_power(front_end: FrontEnd, frames: NDArray[np.floating], labelled: slice) -> Floats:
    """How far each labelled frame stands above the clip's background, where the highest is 1. The others are NaN."""
    weights = band_power_weights(front_end) * band_edges_hz(front_end)[1:-1].clip(max=2000)  # rumble counts for little
    background = 0.8 * to_power(np.percentile(frames[:: 1 + len(frames) // _PIECE_FRAMES], 25, 0).astype(np.float32))
    above = np.concatenate([(to_power(piece) - background).clip(min=0) @ weights for _, piece in _pieces(frames)])
    power = np.full(len(frames), np.nan, np.float32)
    power[labelled] = above[labelled] / above[labelled].max(initial=1e-30)
    return power


def truths(power: Floats, frames: NDArray[np.intp], before: int, after: int) -> NDArray[np.int8]:
    """Whether the sound is there from so many frames before each of `frames` to so many after it."""
    around = power[(frames[:, None] + np.arange(-before, after + 1)).clip(0, len(power) - 1)]
    is_loud, is_quiet = (around >= _LOUD_SHARE).any(axis=1), (around < _QUIET_SHARE).all(axis=1)
    return np.select([is_loud, is_quiet], [PRESENT, ABSENT], UNSURE).astype(np.int8)


def _steps_of(scorer: Scorer, frames: Floats, power: Floats, count: int) -> ExampleSteps:
    steps, windowing = scorer.steps(frames), scorer.file.spec.windowing
    step, reach = windowing.step_frames, windowing.embedding_frames // 2
    centres, earlier = np.arange(len(steps.vectors)) * step, windowing.window_frames - windowing.embedding_frames

    def judged(before: int) -> NDArray[np.int8]:
        """A sound at the very edge of what the encoder hears is neither present nor absent."""
        near, far = (truths(power, centres, before + margin, margin) for margin in (step, reach))
        return np.where(near == PRESENT, near, np.where(far == ABSENT, far, UNSURE)).astype(np.int8)

    found = ExampleSteps(steps.vectors, steps.embeddings, judged(earlier), judged(0))
    choices = (
        (found.in_frame == PRESENT, count),
        ((found.in_window == PRESENT) & (found.in_frame != PRESENT), count // 3),
        (found.in_window == ABSENT, -(-count // 6)),
    )
    return found.at(np.concatenate([_evenly(np.flatnonzero(chosen), most) for chosen, most in choices]))


def _evenly(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows if len(rows) <= most else rows[((np.arange(most) + 0.5) * len(rows) / max(1, most)).astype(int)]


def _pieces(frames: NDArray[np.floating]) -> Iterator[tuple[int, Floats]]:
    size = -(-len(frames) // -(-len(frames) // _PIECE_FRAMES))
    return ((start, frames[start : start + size].astype(np.float32)) for start in range(0, len(frames), size))
