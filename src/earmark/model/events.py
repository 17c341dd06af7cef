"""From scores per step to events.

A run of a class lasts while its score stays above a low bar, bridging short gaps. It becomes an event once enough of
its steps have reached the class's threshold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.model.levels import SILENT, Level, Levels, merge_levels, to_decibels

HOLD_RATIO = 0.35
"""The low bar, as a share of the threshold."""
MAX_GAP_STEPS = 3


@dataclass(frozen=True)
class Event:
    onset: float
    """Seconds from the start of the audio."""
    offset: float
    label: str
    score: float
    """The highest score during the event."""
    peak_db: float
    leq_db: float


@dataclass
class _Run:
    first_step: int
    last_step: int
    level: Level = SILENT
    strong_steps: int = 0
    score: float = 0.0


class EventFinder:
    def __init__(
        self,
        labels: Sequence[str],
        thresholds: Sequence[float],
        needed_steps: Sequence[int],
        step_s: float,
        calibration_db: float = 0.0,
    ) -> None:
        self._labels, self._thresholds, self._needed_steps = labels, thresholds, needed_steps
        self._low_bars = np.array(thresholds) * HOLD_RATIO
        self._step_s, self._calibration_db = step_s, calibration_db
        self._runs: dict[int, _Run] = {}
        self._step = 0
        self._recent_levels = [SILENT] * MAX_GAP_STEPS  # a gap that is bridged belongs to the event

    def feed(self, scores: Floats, levels: Levels, end_s: float = math.inf, *, last: bool = False) -> list[Event]:
        """Take the next steps, and return the events that have ended, in the order in which they did."""
        first_step, self._step = self._step, self._step + len(scores)
        rows = self._recent_levels + levels.tolist()
        self._recent_levels = rows[-MAX_GAP_STEPS:]
        rows_start = first_step - MAX_GAP_STEPS
        held = scores >= self._low_bars
        ended: list[tuple[int, _Run]] = []
        for (at, column), score in zip(np.argwhere(held).tolist(), scores[held].tolist(), strict=True):
            step, run = first_step + at, self._runs.get(column)
            if run is None or step - run.last_step > MAX_GAP_STEPS + 1:
                ended += [(column, run)] if run else []
                run = self._runs[column] = _Run(step, step - 1)
            for row in rows[run.last_step + 1 - rows_start : step + 1 - rows_start]:
                run.level = merge_levels(run.level, row)
            run.last_step, run.score = step, max(run.score, score)
            run.strong_steps += score >= self._thresholds[column]
        for column, run in list(self._runs.items()):
            if last or self._step - run.last_step > MAX_GAP_STEPS + 1:
                ended.append((column, self._runs.pop(column)))
        return self._events(sorted(ended, key=lambda pair: (pair[1].last_step, pair[0])), end_s)

    def open_events(self) -> list[Event]:
        return self._events(sorted(self._runs.items()), math.inf)

    def _events(self, runs: list[tuple[int, _Run]], end_s: float) -> list[Event]:
        return [
            Event(
                round(max(0.0, (run.first_step - 0.5) * self._step_s), 3),
                round(min(end_s, (run.last_step + 0.5) * self._step_s), 3),
                self._labels[column],
                round(run.score, 3),
                *(round(level_db + self._calibration_db, 1) for level_db in to_decibels(run.level)),
            )
            for column, run in runs
            if run.strong_steps >= self._needed_steps[column]
        ]
