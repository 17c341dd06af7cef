"""The A-weighted levels of the past, for events, whose extent is known only once they have ended."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.intervals import decibels
from earmark.audio.ticks import Ticks

_CELL_AT_RECALL_S = 0.15
_THINNING_CELLS_PER_S = 150


class LevelHistory:
    """Keeps the last `recall_s` tick by tick, and older time in cells that grow with its age, to bound the memory.

    One thread may add while another measures.
    """

    def __init__(self, recall_s: float) -> None:
        self._recall_s = recall_s
        self._parts: list[NDArray[np.float64]] = []  # rows: onset, length, energy, highest Fast power
        self._new_cells = 0

    def add(self, ticks: Ticks) -> None:
        self._parts.append(
            np.array([ticks.onsets_s, ticks.lengths_s, ticks.a_power * ticks.lengths_s, ticks.fast_power])
        )
        self._new_cells += len(ticks.onsets_s)
        if self._new_cells > _THINNING_CELLS_PER_S * self._recall_s:
            self._parts, self._new_cells = _thinned(self._parts, self._recall_s), 0

    def measure(self, onset_s: float, offset_s: float) -> tuple[float, float]:
        """LAeq and LAFmax, where 0 dB is full scale."""
        seconds = energy = highest = 0.0
        for cells in reversed(self._parts):
            first, end = cells[0].searchsorted(onset_s, "right") - 1, cells[0].searchsorted(offset_s)
            inside = cells[:, max(0, first) : end]
            if inside.size:
                seconds, energy = seconds + inside[1].sum(), energy + inside[2].sum()
                highest = max(highest, inside[3].max())
            if first >= 0:
                break
        return decibels(energy / seconds if seconds else 0.0), decibels(highest)


def _thinned(parts: list[NDArray[np.float64]], recall_s: float) -> list[NDArray[np.float64]]:
    now_s = parts[-1][0, -1]
    if not (old := [part for part in parts if part[0, -1] < now_s - recall_s]):
        return parts
    cells = np.concatenate(old, axis=1)
    widths_s = np.exp2(np.floor(np.log2((now_s - cells[0]) / recall_s * _CELL_AT_RECALL_S)))
    firsts = np.flatnonzero(np.diff(np.floor(cells[0] / widths_s) * widths_s, prepend=-1.0))
    merged = np.vstack(
        [cells[0, firsts], np.add.reduceat(cells[1:3], firsts, 1), np.maximum.reduceat(cells[3], firsts)]
    )
    return [merged, *parts[len(old) :]]
