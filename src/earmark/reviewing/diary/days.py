"""A row for each day and class. Time that was not recorded is unknown, never quiet."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from earmark.errors import EarmarkError
from earmark.reviewing.diary.background import background_levels
from earmark.reviewing.diary.calendar import Calendar, Stretches
from earmark.reviewing.diary.episodes import Episode, LevelTally, level_unit
from earmark.store.clock import DAY_S, HOUR_S, from_clock
from earmark.store.database import Store
from earmark.store.reading import coverage, settings

LONGEST_LISTED_PAUSE_DAYS = 31
"""A recorder whose clock fell back to 1970 must not fill the diary with empty days."""

_TIME_OF_DAY = r"\s*(\d\d?)(?:[:.h]?(\d\d))?\s*(am|pm)?\s*"


class QuietHours(NamedTuple):
    """Two times of day in seconds. The first is the later one if they pass midnight."""

    first_s: int
    last_s: int

    @classmethod
    def parse(cls, text: str) -> QuietHours:
        fault = EarmarkError(f"the quiet hours '{text}' are not two different times like 22:00-07:00")
        if not (found := re.fullmatch(f"{_TIME_OF_DAY}(?:-|\N{EN DASH}|to){_TIME_OF_DAY}", text.lower())):
            raise fault
        times_s = []
        for hour, minute, half in (found.groups("")[:3], found.groups("")[3:]):
            hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
            times_s.append(hours * HOUR_S + int(minute or 0) * 60)
            if int(minute or 0) > 59 or times_s[-1] > DAY_S or (half and int(hour) > 12):
                raise fault
        if times_s[0] == times_s[1]:
            raise fault
        return cls(*times_s)

    @property
    def parts(self) -> list[tuple[int, int]]:
        return (
            [(self.first_s, self.last_s)] if self.first_s < self.last_s else [(0, self.last_s), (self.first_s, DAY_S)]
        )

    def seconds_in(self, first_s: float, last_s: float) -> float:
        return sum(max(0, min(last_s, end_s) - max(first_s, start_s)) for start_s, end_s in self.parts)

    def __str__(self) -> str:
        return " to ".join(f"{second // HOUR_S:02}:{second % HOUR_S // 60:02}" for second in self)


@dataclass(frozen=True)
class DiaryRow:
    """One class on one day. What is None is not known."""

    date: date
    label: str
    episodes: int | None
    """Those that began on this day."""
    minutes: float | None
    """Recorded time inside episodes, with their short pauses."""
    longest_minutes: float | None
    sound_minutes: float | None
    """Without the pauses."""
    quiet_minutes: float | None
    laeq_db: float | None
    lafmax_db: float | None
    background_la90_db: float | None
    """Of all the day's recorded time."""
    level_unit: str | None
    checked_episodes: int | None
    recorded_minutes: float
    quiet_recorded_minutes: float | None


@dataclass(slots=True)
class _Day:
    episodes: int = 0
    checked: int = 0
    seconds: float = 0.0
    longest_s: float = 0.0
    sound_s: float = 0.0
    quiet_s: float = 0.0
    recorded_s: float = 0.0
    quiet_recorded_s: float = 0.0
    levels: LevelTally = field(default_factory=LevelTally)


def searched_labels(store: Store) -> list[str]:
    return sorted({label for used in settings(store) for label in used.get("labels") or []})


def example_labels(store: Store) -> list[str]:
    """Those of `earmark search`. It keeps only its best hits, so a day without one may not have been quiet."""
    kinds = store.query("SELECT DISTINCT kind FROM analyses WHERE kind GLOB 'search:*' ORDER BY kind")
    return [kind.removeprefix("search:") for (kind,) in kinds]


def partly_searched_labels(store: Store) -> set[str]:
    """A label that a person made up is not among them, as it could have been given anywhere."""
    by_settings = [set(used.get("labels") or []) for used in settings(store)] or [set()]
    return set(example_labels(store)).union(*by_settings) - set.intersection(*by_settings)


def recorded_stretches(store: Store, calendar: Calendar, source: str | None, label: str | None) -> Stretches:
    spans = (span for span in coverage(store, source=source, label=label) if span.clock_s is not None)
    starts = ((calendar.instant(span.clock_s, span.utc_offset_s), span) for span in spans)
    return Stretches((first, first + span.offset - span.onset) for first, span in starts)


def rows_of(
    store: Store,
    calendar: Calendar,
    found: Sequence[Episode],
    quiet_hours: QuietHours | None,
    *,
    since: float | None,
    until: float | None,
    source: str | None,
    labels: Sequence[str] | None,
) -> list[DiaryRow]:
    """For `labels`, else for the classes that were heard, else for those that were searched for."""
    by_label = defaultdict(list)
    for episode in found:
        by_label[episode.label].append(episode)
    partly, tallies = partly_searched_labels(store), {}
    all_recorded = recorded_stretches(store, calendar, source, None)
    for label in sorted(labels or by_label or searched_labels(store)):
        recorded = recorded_stretches(store, calendar, source, label) if label in partly else all_recorded
        tallies[label] = _tally(by_label[label], recorded, all_recorded, calendar, quiet_hours)
    known = {day for stretch in all_recorded for day, _, _ in calendar.by_day(*stretch)}.union(*tallies.values())
    unit, background_db = level_unit(store), background_levels(store, calendar, since, until, source)
    return [
        _row(
            from_clock(day * DAY_S).date(),
            label,
            tally[day],
            unit,
            background_db.get(day),
            has_quiet_hours=quiet_hours is not None,
        )
        for day in _listed_days(sorted(known))
        if (since is None or (day + 1) * DAY_S > since) and (until is None or day * DAY_S < until)
        for label, tally in tallies.items()
    ]


def _tally(
    found: list[Episode], searched: Stretches, recorded: Stretches, calendar: Calendar, quiet_hours: QuietHours | None
) -> dict[int, _Day]:
    tally: dict[int, _Day] = defaultdict(_Day)
    for stretch in searched:
        for day, first_s, last_s in calendar.by_day(*stretch):
            tally[day].recorded_s += last_s - first_s
            tally[day].quiet_recorded_s += quiet_hours.seconds_in(first_s, last_s) if quiet_hours else 0
    for episode in found:
        first_day = tally[int(episode.clock_s // DAY_S)]
        first_day.episodes += 1
        first_day.checked += episode.checked > 0
        whole = episode.instant, episode.instant + episode.length_s
        seconds: dict[int, float] = defaultdict(float)
        # Where audio has been forgotten, only a person's verdict tells that it was there.
        for stretch in list(recorded.within(*whole)) or episode.heard:
            for day, first_s, last_s in calendar.by_day(*stretch):
                seconds[day] += last_s - first_s
                tally[day].quiet_s += quiet_hours.seconds_in(first_s, last_s) if quiet_hours else 0
        for day, part_s in seconds.items():
            tally[day].seconds += part_s
            tally[day].longest_s = max(tally[day].longest_s, part_s)
        if len(seconds) == 1:
            tally[next(iter(seconds))].sound_s += episode.sound_s
        else:
            for stretch in episode.heard:
                for day, first_s, last_s in calendar.by_day(*stretch):
                    tally[day].sound_s += last_s - first_s
        first_day.levels.add(episode.laeq_db, episode.lafmax_db, episode.levels.seconds)
    return tally


def _listed_days(known: list[int]) -> Iterator[int]:
    for day, following in pairwise(known):
        yield from range(day, following) if following - day - 1 <= LONGEST_LISTED_PAUSE_DAYS else [day]
    yield from known[-1:]


def _row(
    day: date, label: str, tally: _Day, unit: str, background_db: float | None, *, has_quiet_hours: bool
) -> DiaryRow:
    def minutes(seconds: float, *, known: bool) -> float | None:
        return round(seconds / 60, 2) if known else None

    known, levels = bool(tally.recorded_s or tally.seconds), tally.levels
    return DiaryRow(
        day,
        label,
        tally.episodes if known else None,
        minutes(tally.seconds, known=known),
        minutes(tally.longest_s, known=known),
        minutes(tally.sound_s, known=known),
        minutes(tally.quiet_s, known=bool(tally.quiet_recorded_s or tally.quiet_s)),
        levels.laeq_db,
        levels.lafmax_db,
        background_db,
        None if levels.lafmax_db is None and background_db is None else unit,
        tally.checked if known else None,
        round(tally.recorded_s / 60, 2),
        minutes(tally.quiet_recorded_s, known=has_quiet_hours),
    )
