"""Sounds that pass a level, whatever they are."""

import math
from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Samples, to_block
from earmark.audio.intervals import decibels
from earmark.audio.ticks import Ticks
from earmark.errors import EarmarkError
from earmark.model.events import Event
from earmark.model.recent import LevelSum

UNKNOWN = "unknown"
_CELL_TICKS = 25  # about a tenth of a second
_JOIN_S = 1.0
_MARGIN_S = 0.5  # an event's edges are not exact, so what is loud this close to it belongs to it
_COLUMNS = 7


def check_loud_db(loud_db: float, calibration_db: float) -> None:
    if not abs(loud_db) < 300:
        raise EarmarkError("the loud level must be a number of decibels")
    if loud_db > 0 and not calibration_db:
        raise EarmarkError(
            f"nothing can pass {loud_db:g} dB, since without a calibration 0 dB is full scale; "
            "calibrate, or give a level such as -30"
        )


class LoudSounds:
    """Keeps the levels of the loud moments, since the model's events are known only later."""

    def __init__(self, sample_rate: float, loud_db: float, calibration_db: float) -> None:
        check_loud_db(loud_db, calibration_db)
        self._sample_rate, self._calibration_db = sample_rate, calibration_db
        self._loud_power = 10 ** ((loud_db - calibration_db) / 10)
        self._cells = array("d")
        self._kept_until_s = -math.inf

    def add(self, ticks: Ticks, block: Samples) -> None:
        # The Fast level lingers after a sound has stopped, and the sound's own power does not.
        is_loud = np.minimum(ticks.fast_power, ticks.a_power) >= self._loud_power
        if not is_loud.any() and ticks.onsets_s[0] > self._kept_until_s:
            return
        firsts = np.arange(0, len(is_loud), _CELL_TICKS)
        onsets_s, lengths_s = ticks.onsets_s[firsts], np.add.reduceat(ticks.lengths_s, firsts)
        a_powers = np.add.reduceat(ticks.a_power * ticks.lengths_s, firsts) / lengths_s
        highest, louds = np.maximum.reduceat(ticks.fast_power, firsts), np.logical_or.reduceat(is_loud, firsts)
        for cell in np.column_stack([onsets_s, lengths_s, louds, a_powers, highest]).tolist():
            onset_s, length_s, loud = cell[:3]
            if loud:
                self._kept_until_s = onset_s + length_s + _JOIN_S
            if onset_s <= self._kept_until_s:
                first, level = round((onset_s - onsets_s[0]) * self._sample_rate), LevelSum()
                level.add(to_block(block[first : first + round(length_s * self._sample_rate)]))
                self._cells.extend([*cell, *level.decibels()])

    def outside(self, events: Sequence[Event]) -> list[Event]:
        """What is loud and in none of `events`."""
        cells = np.frombuffer(self._cells).reshape(-1, _COLUMNS)
        onsets_s, offsets_s, loud = cells[:, 0].copy(), cells[:, 0] + cells[:, 1], cells[:, 2] > 0
        for event in events:
            first = offsets_s.searchsorted(event.onset - _MARGIN_S)
            loud[first : onsets_s.searchsorted(event.offset + _MARGIN_S)] = False
        numbers = np.flatnonzero(loud)
        breaks = np.flatnonzero(onsets_s[numbers[1:]] - offsets_s[numbers[:-1]] > _JOIN_S) + 1
        return [self._event(cells[run[0] : run[-1] + 1]) for run in np.split(numbers, breaks) if len(run)]

    def _event(self, cells: NDArray[np.float64]) -> Event:
        onsets_s, lengths_s, _, a_powers, highest, peaks_db, leqs_db = cells.T
        powers = (np.average(10 ** (leqs_db / 10), weights=lengths_s), np.average(a_powers, weights=lengths_s))
        levels_db = (float(peaks_db.max()), *(decibels(float(power)) for power in (*powers, highest.max())))
        peak_db, leq_db, laeq_db, lafmax_db = (round(level + self._calibration_db, 1) for level in levels_db)
        onset, offset = round(float(onsets_s[0]), 3), round(float(onsets_s[-1] + lengths_s[-1]), 3)
        return Event(onset, offset, UNKNOWN, 1.0, peak_db, leq_db, laeq_db=laeq_db, lafmax_db=lafmax_db)
