"""Sound levels, measured on the samples as they came, before resampling takes anything away."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats

Level = Sequence[float]
"""The peak squared sample, the sum of squared samples, and the number of samples."""
Levels = NDArray[np.float64]
"""A level in each row."""
SILENT: Level = (0.0, 0.0, 0.0)


class LevelMeter:
    """One row of levels per step. Step k is centred on k x `step_s`."""

    def __init__(self, sample_rate: float, step_s: float) -> None:
        self._step_samples = sample_rate * step_s
        self._open_row = np.zeros(3)
        self._step = 0
        self.sample_count = 0

    def feed(self, block: Floats) -> Levels:
        """Return the rows of the steps that are now complete."""
        start, self.sample_count = self.sample_count, self.sample_count + len(block)
        ends = np.ceil((np.arange(self._step, self.sample_count / self._step_samples + 1) + 0.5) * self._step_samples)
        ends = ends[ends < self.sample_count].astype(int)
        firsts = np.concatenate([[0], ends - start]) * block.shape[1]
        with np.errstate(over="ignore"):
            squares = np.square(block).ravel()
        counts = np.diff(firsts, append=len(squares))
        rows = np.column_stack([np.maximum.reduceat(squares, firsts), np.add.reduceat(squares, firsts), counts])
        rows[counts == 0] = 0  # reduceat gives an empty stretch its next value
        rows[0] = merge_levels(rows[0].tolist(), self._open_row.tolist())
        self._open_row, self._step = rows[-1], self._step + len(ends)
        return rows[:-1]

    def finish(self) -> Levels:
        return self._open_row[None]


def merge_levels(first: Level, second: Level) -> Level:
    return max(first[0], second[0]), first[1] + second[1], first[2] + second[2]


def to_decibels(row: Level) -> tuple[float, float]:
    """The peak and the equivalent level, where 0 dB is a sample of 1."""
    return 10 * math.log10(max(row[0], 1e-20)), 10 * math.log10(max(row[1] / max(row[2], 1), 1e-20))
