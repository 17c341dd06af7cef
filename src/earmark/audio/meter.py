"""A sound level meter for audio that arrives in blocks."""

import math
from collections.abc import Callable
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.blocks import MissingAudio, Piece, Samples, check_sample_rate, mend, to_block, to_samples
from earmark.audio.intervals import FLOOR_POWER, IntervalLevels, decibels, summarise
from earmark.audio.level_history import LevelHistory
from earmark.audio.ticks import Ticker, Ticks
from earmark.errors import AudioError, EarmarkError

_MAX_CALIBRATION_DB = 300
_GATHER_S = 0.05  # enough to tell the DC offset from


class SoundLevelMeter:
    """Gives the levels of each interval as it ends. 0 dB is a sample of 1, until `calibration_db` is added."""

    def __init__(
        self,
        sample_rate: float,
        *,
        start: datetime | None = None,
        calibration_db: float = 0.0,
        every_s: int = 60,
        recall_s: float = 600.0,
        on_ticks: Callable[[Ticks, Samples], None] | None = None,
    ) -> None:
        """`every_s` divides a minute. The intervals are on the clock, if the audio's `start` is known."""
        check_sample_rate(sample_rate)
        if not abs(calibration_db) <= _MAX_CALIBRATION_DB:
            raise EarmarkError(f"the calibration must be a number of decibels, within {_MAX_CALIBRATION_DB} of 0")
        self._sample_rate, self._calibration_db, self._every_s = sample_rate, calibration_db, every_s
        self._phase_s = (start.second + start.microsecond / 1e6) % every_s if start else 0.0
        self._on_ticks, self._history = on_ticks, LevelHistory(recall_s)
        self._ticker: Ticker | None = None
        self._held: Samples | None = None
        self._open: list[Ticks] = []
        self._open_number = 0
        self._sample_count, self._missing_s = 0, 0.0

    @property
    def duration_s(self) -> float:
        return self._sample_count / self._sample_rate + self._missing_s

    def feed(self, samples: ArrayLike) -> list[IntervalLevels]:
        block = mend(to_samples(samples))[0]
        if self._ticker is None:
            self._ticker = Ticker(self._sample_rate, block.shape[1], self.duration_s)
        self._sample_count += len(block)
        if (held := self._held) is not None:
            if held.shape[1] != block.shape[1]:
                raise AudioError(f"a block of {block.shape[1]} channels came after blocks of {held.shape[1]}")
            block = np.concatenate([held, block] if held.dtype == block.dtype else [to_block(held), to_block(block)])
        whole = len(block) - len(block) % self._ticker.tick_samples if len(block) > _GATHER_S * self._sample_rate else 0
        self._held = block[whole:].copy()
        return self._measure(block[:whole])

    def skip(self, seconds: float) -> list[IntervalLevels]:
        """Pass over time that was not recorded."""
        ended = [] if self._held is None else self._measure(self._held)
        self._ticker = self._held = None
        self._missing_s += seconds
        return ended + (self._close() if self._number_at(self.duration_s) > self._open_number else [])

    def take(self, piece: Piece) -> list[IntervalLevels]:
        return self.skip(piece.duration_s) if isinstance(piece, MissingAudio) else self.feed(piece)

    def finish(self) -> list[IntervalLevels]:
        return self.skip(0.0) + self._close()

    def event_levels(self, onset: float, offset: float) -> tuple[float, float]:
        """LAeq and LAFmax between two times, to a tenth of a decibel. Ask within `recall_s` of the offset."""
        laeq_db, lafmax_db = self._history.measure(onset, offset)
        return round(laeq_db + self._calibration_db, 1), round(lafmax_db + self._calibration_db, 1)

    def _number_at(self, time_s: float) -> int:
        return math.floor((time_s + self._phase_s) / self._every_s)

    def _measure(self, block: Samples) -> list[IntervalLevels]:
        if self._ticker is None or not len(block):
            return []
        ticks, ended = self._ticker.measure(block), []
        self._history.add(ticks)
        if self._on_ticks:
            self._on_ticks(ticks, block)
        middles_s, first = ticks.onsets_s + ticks.lengths_s / 2, 0
        while first < len(middles_s):
            if (number := self._number_at(middles_s[first])) != self._open_number:
                ended += self._close()
                self._open_number = number
            end = max(first + 1, int(middles_s.searchsorted((number + 1) * self._every_s - self._phase_s)))
            self._open.append(ticks.part(first, end))
            first = end
        return ended

    def _close(self) -> list[IntervalLevels]:
        if not self._open:
            return []
        ticks, self._open = Ticks._make(map(np.concatenate, zip(*self._open, strict=True))), []
        # Ticks do not end on the clock's seconds, so the edges are the interval's own wherever the audio crosses them.
        edge_s, tick_s = self._open_number * self._every_s - self._phase_s, float(ticks.lengths_s.max())
        first_s, last_s = float(ticks.onsets_s[0]), float(ticks.onsets_s[-1] + ticks.lengths_s[-1])
        onset = max(0.0, edge_s) if first_s - edge_s < tick_s else first_s
        offset = min(self.duration_s, edge_s + self._every_s) if edge_s + self._every_s - last_s < tick_s else last_s
        recorded_s = float(ticks.lengths_s.sum())
        la10_db, la90_db, detail = summarise(
            10 * np.log10(ticks.settled_power.clip(FLOOR_POWER)) + self._calibration_db
        )
        powers = (ticks.a_power @ ticks.lengths_s / recorded_s, ticks.fast_power.max(), float(ticks.c_peak.max()) ** 2)
        laeq_db, lafmax_db, lcpeak_db = (decibels(float(power)) + self._calibration_db for power in powers)
        covered_s = max(1 / self._sample_rate, offset - onset - (last_s - first_s - recorded_s))
        # Before it has settled, the Fast level can read higher than it ever then gets.
        la10_db, la90_db = min(la10_db, lafmax_db), min(la90_db, lafmax_db)
        overload = bool(ticks.overload.any())
        return [
            IntervalLevels(onset, offset, covered_s, laeq_db, lafmax_db, la10_db, la90_db, lcpeak_db, overload, detail)
        ]
