"""What a stream remembers of the audio that it is still judging: the samples for levels, and the gaps for times."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats, Samples, to_block

_DEAD_SHARE = 1e-4  # a channel with less than this share of the strongest one's power has no microphone on it


class Timing:
    """From seconds of audio heard to seconds on the recording's own time line, which also counts the gaps."""

    def __init__(self, start_s: float = 0.0) -> None:
        self._heard_s, self._delays_s = [-math.inf], [start_s]

    def add_gap(self, heard_s: float, gap_s: float) -> None:
        self._delays_s.append(self._delays_s[-1] + gap_s)  # first, since another thread may be reading
        self._heard_s.append(heard_s)

    def onsets_s(self, heard_s: NDArray[np.float64]) -> NDArray[np.float64]:
        if len(self._heard_s) == 1:
            return heard_s + self._delays_s[0]
        return np.array([self.onset_s(time_s) for time_s in heard_s.tolist()])

    def onset_s(self, heard_s: float) -> float:
        return heard_s + self._delays_s[bisect_right(self._heard_s, heard_s) - 1]

    def offset_s(self, heard_s: float) -> float:
        """An end that meets a gap lies before it."""
        return heard_s + self._delays_s[bisect_left(self._heard_s, heard_s) - 1]

    def stretches(self, heard_s: float) -> list[tuple[float, float]]:
        """The start and the end of each unbroken part of the first so many seconds that were heard."""
        edges = pairwise([0.0, *self._heard_s[1:], heard_s])
        return [(self.onset_s(first), self.offset_s(last)) for first, last in edges if first < last]

    def forget_before(self, heard_s: float) -> None:
        passed = max(1, bisect_left(self._heard_s, heard_s))
        del self._heard_s[1:passed], self._delays_s[: passed - 1]


class LevelSum:
    """The peak and the power of some samples as they came, channel by channel, about their mean."""

    def __init__(self) -> None:
        self._count = 0
        self._rows: NDArray[np.float64] | None = None  # the highest, the negated lowest, the sum and the sum of squares

    def add(self, block: Samples) -> None:
        rows = np.array([_measure(np.ascontiguousarray(channel)) for channel in to_block(block).T]).T
        if self._rows is not None:
            rows[:2] = np.maximum(rows[:2], self._rows[:2])
            rows[2:] += self._rows[2:]
        self._rows, self._count = rows, self._count + len(block)

    def decibels(self) -> tuple[float, float]:
        """The peak and the equivalent level, where 0 dB is a sample of 1."""
        highest, negated_lowest, total, squares = np.zeros((4, 1)) if self._rows is None else self._rows
        mean = total / max(self._count, 1)
        power = (squares / max(self._count, 1) - mean**2).clip(min=1e-20)
        peak = max(np.max(highest - mean), np.max(negated_lowest + mean), 1e-10)
        return 20 * math.log10(peak), 10 * math.log10(power[power >= _DEAD_SHARE * power.max()].mean())


def _measure(samples: Floats) -> tuple[float, float, float, float]:
    total, squares = float(np.einsum("i->", samples)), float(np.einsum("i,i", samples, samples))
    if not total**2 / len(samples) < squares / 2 < math.inf:  # single precision would lose the sound under the offset
        exact = samples.astype(np.float64)
        total, squares = float(exact.sum()), float(np.einsum("i,i", exact, exact))
    return float(samples.max()), -float(samples.min()), total, squares


class RecentAudio:
    """Step k is centred on k x `step_s`. Most audio is in no event, so levels are measured only when asked for."""

    def __init__(self, sample_rate: float, step_s: float, start_s: float = 0.0) -> None:
        self._sample_rate, self._step_s = sample_rate, step_s
        self._blocks: deque[tuple[int, Samples]] = deque()
        self._timing = Timing(start_s)
        self.sample_count = 0

    @property
    def step_count(self) -> int:
        """The steps that hold a sample."""
        return math.floor((self.sample_count - 1) / (self._sample_rate * self._step_s) + 0.5) + 1

    @property
    def end_s(self) -> float:
        return self._timing.offset_s(self.sample_count / self._sample_rate)

    def add(self, block: Samples) -> None:
        """The block is kept, so nothing may write to it later."""
        self._blocks.append((self.sample_count, block))
        self.sample_count += len(block)

    def add_gap(self, gap_s: float) -> None:
        self._timing.add_gap(self.sample_count / self._sample_rate, gap_s)

    def onset_s(self, step: int) -> float:
        return self._timing.onset_s(max(0.0, (step - 0.5) * self._step_s))

    def offset_s(self, step: int) -> float:
        return self._timing.offset_s(min(self.sample_count / self._sample_rate, (step + 0.5) * self._step_s))

    def measure(self, first_step: int, last_step: int, level: LevelSum) -> None:
        first, end = self._first_sample(first_step), self._first_sample(last_step + 1)
        for start, block in self._blocks:
            if len(part := block[max(0, first - start) : max(0, end - start)]):
                level.add(part)

    def forget_before(self, step: int) -> None:
        first = self._first_sample(step)
        while len(self._blocks) > 1 and self._blocks[1][0] <= first:
            self._blocks.popleft()
        self._timing.forget_before((step - 1) * self._step_s)

    def _first_sample(self, step: int) -> int:
        return math.ceil((step - 0.5) * self._sample_rate * self._step_s)
