"""Joining the levels of short steps into intervals on the clock, across the files of one recorder."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from earmark.audio.clock import time_after
from earmark.audio.intervals import IntervalLevels, merge
from earmark.errors import EarmarkError

_HOUR_S, _DAY_S = 3600, 86_400
_OVERLAP_S = 5.0  # names round the start, and dashcams repeat a few seconds
_LOUDEST_COUNT = 3


@dataclass(frozen=True)
class Interval:
    """The sound levels of one interval, in decibels."""

    path: Path
    """The file in which the interval's audio begins."""
    onset: float
    """Seconds from that file's start to the first and the last of the interval's audio, which may be in a later one."""
    offset: float
    onset_time: datetime | None
    """The interval's edges on the clock, if the recording's start is known."""
    offset_time: datetime | None
    covered_s: float
    """How much of the interval was recorded."""
    laeq_db: float
    lafmax_db: float
    la10_db: float
    la90_db: float
    lcpeak_db: float
    overload: bool
    """Whether the recorder reached full scale, so that the true levels may be higher."""
    loudest: tuple[str, ...] = ()
    """The classes that passed `loud_db`, from the loudest down."""


class Part(NamedTuple):
    """What one file holds of one interval."""

    edge: datetime | None
    levels: IntervalLevels
    loudest_db: Mapping[str, float]


class FileParts(NamedTuple):
    path: Path
    start: datetime | None
    parts: list[Part]


class Grid:
    """Intervals that count from each midnight, or from the start of a file that has no clock time."""

    def __init__(self, every_s: float) -> None:
        if not (isinstance(every_s, int | float | Real) and 1 <= float(every_s) <= _DAY_S and float(every_s) % 1 == 0):
            raise EarmarkError(f"the interval is {every_s!r} s; it must be a whole number of seconds, up to a day")
        self._every_s = int(every_s)
        self.step_s: int = math.gcd(self._every_s, 60)
        """The longest step on the clock that never straddles two intervals."""

    def parts(self, start: datetime | None, steps: Iterable[tuple[IntervalLevels, Mapping[str, float]]]) -> list[Part]:
        """From a file's steps, each with the levels of the classes that were loud in it."""

        def edge_s(step: tuple[IntervalLevels, object]) -> float:
            middle_s = (step[0].onset + step[0].offset) / 2
            return middle_s // self._every_s if start is None else _instant_s(self._edge(start, middle_s))

        parts = []
        for _, inside in groupby(steps, edge_s):
            rows, louds = zip(*inside, strict=True)
            edge = start and self._edge(start, (rows[0].onset + rows[0].offset) / 2)
            parts.append(Part(edge, merge(rows), _highest(louds)))
        return parts

    def intervals(self, files: Sequence[FileParts]) -> Iterator[Interval]:
        """Those of one source's files: the ones on the clock by time, and then the others by file."""
        for run in _runs([file for file in files if file.start and file.parts]):
            by_edge: dict[float, list[tuple[FileParts, Part]]] = {}
            for file in run:
                for part in file.parts:
                    by_edge.setdefault(_instant_s(part.edge), []).append((file, part))
            yield from map(self._interval, by_edge.values())
        yield from (self._interval([(file, part)]) for file in files if not file.start for part in file.parts)

    def _edge(self, start: datetime, later_s: float) -> datetime:
        time = time_after(start, later_s)
        # When the clocks go back, an hour comes twice, while a longer interval just lasts longer.
        midnight = time.replace(hour=0, minute=0, second=0, microsecond=0)
        edge = midnight + timedelta(seconds=(time - midnight).total_seconds() // self._every_s * self._every_s)
        return time_after(edge.replace(fold=time.fold if self._every_s <= _HOUR_S else 0), 0)

    def _next_edge(self, edge: datetime) -> datetime:
        later = self._edge(edge, self._every_s)
        return later if _instant_s(later) > _instant_s(edge) else self._edge(edge, self._every_s + _HOUR_S)

    def _interval(self, parts: list[tuple[FileParts, Part]]) -> Interval:
        (first, opening), (last, _) = parts[0], parts[-1]
        levels, edge = merge([part.levels for _, part in parts]), opening.edge
        offset = levels.offset + _instant_s(last.start) - _instant_s(first.start)
        loudest_db = _highest(part.loudest_db for _, part in parts)
        laeq_db, lafmax_db, la10_db, la90_db, lcpeak_db = (round(level, 1) for level in levels[3:8])
        return Interval(
            *(first.path, round(levels.onset, 3), round(offset, 3), edge, edge and self._next_edge(edge)),
            round(min(levels.covered_s, offset - levels.onset), 3),
            *(laeq_db, lafmax_db, la10_db, la90_db, lcpeak_db),
            overload=bool(levels.overload),
            loudest=tuple(sorted(loudest_db, key=lambda label: (-loudest_db[label], label))[:_LOUDEST_COUNT]),
        )


def _runs(files: list[FileParts]) -> list[list[FileParts]]:
    """Files that cover the same time come from different recorders, whose levels must not be mixed."""
    runs: list[list[FileParts]] = []
    for file in sorted(files, key=lambda file: (_instant_s(file.start), file.path)):
        free = [run for run in runs if _follows(file, run[-1])]
        if not free:
            runs.append([file])
            continue
        max(free, key=lambda run: _likeness(run[-1].path, file.path)).append(file)
    return runs


def _likeness(path: Path, other: Path) -> int:
    return sum(map(str.__eq__, str(path), str(other), strict=False))


def _follows(file: FileParts, before: FileParts) -> bool:
    has_offset = {bool(item.start and item.start.tzinfo) for item in (file, before)}
    lengths_s = [item.parts[-1].levels.offset for item in (before, file)]
    overlap_s = _instant_s(before.start) + lengths_s[0] - _instant_s(file.start)
    return len(has_offset) == 1 and overlap_s <= min(_OVERLAP_S, min(lengths_s) / 2)


def _instant_s(time: datetime | None) -> float:
    """Python compares times of one zone by the clock on the wall, and takes those of none as this computer's."""
    if time is None:
        return 0.0
    return (time.replace(tzinfo=None) - datetime(1970, 1, 1) - (time.utcoffset() or timedelta())).total_seconds()


def _highest(several: Iterable[Mapping[str, float]]) -> dict[str, float]:
    highest: dict[str, float] = {}
    for levels_db in several:
        highest |= {label: max(level_db, highest.get(label, -math.inf)) for label, level_db in levels_db.items()}
    return highest
