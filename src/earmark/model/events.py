"""From scores per step to events, by each class's rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.model.recent import LevelSum, RecentAudio
from earmark.model.rules import Rule

Steps = NDArray[np.intp]


@dataclass(frozen=True)
class Event:
    """One sound, from its start to its end."""

    onset: float
    """Seconds from the start of the audio."""
    offset: float
    label: str
    score: float
    """The highest score during the event."""
    peak_db: float
    leq_db: float
    onset_time: datetime | None = None
    """By the clock, where the time at which the audio started is known."""
    offset_time: datetime | None = None
    laeq_db: float | None = None
    """The A-weighted equivalent level, where a sound level meter ran beside the model."""
    lafmax_db: float | None = None


class _Runs(NamedTuple):
    first_steps: Steps
    last_steps: Steps
    strong_steps: Steps
    evidence_s: NDArray[np.float64]
    scores: NDArray[np.float64]


def _find_runs(scores: Floats, rule: Rule, step_s: float) -> _Runs:
    held = np.flatnonzero(scores >= np.float64(rule.hold_bar))
    values = scores[held].astype(np.float64)
    breaks = np.ones(len(held) + 1, bool)
    breaks[1:-1] = held[1:] - held[:-1] > rule.gap_steps(step_s) + 1
    edges = np.flatnonzero(breaks)
    starts = edges[:-1]
    return _Runs(
        held[starts],
        held[edges[1:] - 1],
        np.add.reduceat(values >= rule.event_threshold, starts, dtype=np.intp),
        np.add.reduceat(values - rule.hold_bar, starts) * step_s,
        np.maximum.reduceat(values, starts),
    )


def _is_event(strong_steps: Any, evidence_s: Any, rule: Rule, step_s: float) -> Any:
    """For one run, or for arrays of them."""
    return (strong_steps >= rule.needed_steps(step_s)) | (evidence_s >= (rule.evidence_s or math.inf))


def event_steps(scores: Floats, rule: Rule, step_s: float) -> tuple[Steps, Steps]:
    """The first and the last step of each event in one class's scores."""
    runs = _find_runs(scores, rule, step_s)
    kept = _is_event(runs.strong_steps, runs.evidence_s, rule, step_s)
    return runs.first_steps[kept], runs.last_steps[kept]


def find_events(scores: Floats, labels: Sequence[str], rules: Sequence[Rule], step_s: float) -> list[Event]:
    """The events in (steps, classes), class by class. With no audio to measure, their levels are minus infinity."""
    return [
        Event(
            round(max(0.0, (first - 0.5) * step_s), 3),
            round((last + 0.5) * step_s, 3),
            label,
            round(float(column[first : last + 1].max()), 3),
            -math.inf,
            -math.inf,
        )
        for column, label, rule in zip(scores.T, labels, rules, strict=True)
        for first, last in zip(*(steps.tolist() for steps in event_steps(column, rule, step_s)), strict=True)
    ]


@dataclass
class _OpenRun:
    column: int
    onset_s: float
    measured_step: int
    """The last step that `level` holds."""
    last_step: int = 0
    offset_s: float = 0.0
    strong_steps: int = 0
    evidence_s: float = 0.0
    score: float = 0.0
    level: LevelSum = field(default_factory=LevelSum)


class EventFinder:
    """Finds the events of `find_events` in scores that arrive in blocks, and measures their levels."""

    def __init__(
        self,
        labels: Sequence[str],
        rules: Sequence[Rule],
        step_s: float,
        audio: RecentAudio,
        calibration_db: float = 0.0,
    ) -> None:
        self._labels, self._rules, self._step_s = labels, rules, step_s
        self._audio, self._calibration_db = audio, calibration_db
        self._hold_bars = np.array([rule.hold_bar for rule in rules])
        self._gap_steps = [rule.gap_steps(step_s) for rule in rules]
        self._open: dict[int, _OpenRun] = {}
        self.step_count = 0

    def feed(self, scores: Floats, *, last: bool = False) -> list[Event]:
        """Take the next steps, and return the events that have ended, in the order in which they did."""
        start, self.step_count = self.step_count, self.step_count + len(scores)
        ended = []
        for column in np.flatnonzero((scores >= self._hold_bars).any(axis=0)).tolist():
            runs = _find_runs(scores[:, column], self._rules[column], self._step_s)
            for first, final, strong_steps, evidence_s, score in zip(*(part.tolist() for part in runs), strict=True):
                run = self._open.get(column)
                if run is None or self._is_over(run, start + first):
                    ended += [run] if run else []
                    run = self._open[column] = _OpenRun(column, self._audio.onset_s(start + first), start + first - 1)
                run.last_step, run.offset_s = start + final, self._audio.offset_s(start + final)
                run.strong_steps += strong_steps
                run.evidence_s += evidence_s
                run.score = max(run.score, score)
        for run in list(self._open.values()):
            if last or self._is_over(run, self.step_count):
                ended.append(self._open.pop(run.column))
            else:
                self._measure(run)
        events = self._events(sorted(ended, key=lambda run: (run.last_step, run.column)))
        self._audio.forget_before(
            self.step_count - max(self._gap_steps, default=0)
        )  # a gap that is bridged is part of the event
        return events

    def open_events(self) -> list[Event]:
        return self._events([self._open[column] for column in sorted(self._open)])

    def _is_over(self, run: _OpenRun, next_step: int) -> bool:
        return next_step - run.last_step > self._gap_steps[run.column] + 1

    def _measure(self, run: _OpenRun) -> LevelSum:
        if run.measured_step < run.last_step:
            self._audio.measure(run.measured_step + 1, run.last_step, run.level)
            run.measured_step = run.last_step
        return run.level

    def _events(self, runs: list[_OpenRun]) -> list[Event]:
        events = []
        for run in runs:
            if _is_event(run.strong_steps, run.evidence_s, self._rules[run.column], self._step_s):
                peak_db, leq_db = (round(level + self._calibration_db, 1) for level in self._measure(run).decibels())
                onset_s, offset_s, score = (round(value, 3) for value in (run.onset_s, run.offset_s, run.score))
                events.append(Event(onset_s, offset_s, self._labels[run.column], score, peak_db, leq_db))
        return events
