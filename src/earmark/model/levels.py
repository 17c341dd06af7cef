"""Sound levels, measured on the samples as they came, before resampling takes anything away."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats

Levels = NDArray[np.float64]
"""Rows of (peak squared sample, sum of squared samples, number of samples)."""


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
        rows[0] = merge_levels(np.stack([rows[0], self._open_row]))
        self._open_row, self._step = rows[-1], self._step + len(ends)
        return rows[:-1]

    def finish(self) -> Levels:
        return self._open_row[None]


def merge_levels(rows: Levels) -> Levels:
    merged: Levels = rows.sum(axis=0)
    merged[0] = rows[:, 0].max()
    return merged


def to_decibels(row: Levels) -> tuple[float, float]:
    """The peak and the equivalent level, where 0 dB is a sample of 1."""
    peak_db, equivalent_db = 10 * np.log10(np.maximum([row[0], row[1] / max(row[2], 1)], 1e-20))
    return float(peak_db), float(equivalent_db)
