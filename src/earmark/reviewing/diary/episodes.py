"""Joining events of one class into episodes, whichever file or recorder they came from."""

import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from earmark.reviewing.diary.calendar import Calendar, Stretch
from earmark.store.clock import DAY_S, from_clock
from earmark.store.database import Store
from earmark.store.reading import EVENT_COLUMNS, OWNERS, StoredEvent, event_conditions, settings, where

DEFAULT_GAP_S = 30.0


@dataclass(slots=True)
class LevelTally:
    """The A-weighted levels of events together."""

    energy: float = 0.0
    seconds: float = 0.0
    lafmax_db: float | None = None

    def add(self, laeq_db: float | None, lafmax_db: float | None, seconds: float) -> None:
        if laeq_db is not None:
            self.energy += 10 ** (laeq_db / 10) * seconds
            self.seconds += seconds
        if lafmax_db is not None and (self.lafmax_db is None or lafmax_db > self.lafmax_db):
            self.lafmax_db = lafmax_db

    @property
    def laeq_db(self) -> float | None:
        return round(10 * math.log10(self.energy / self.seconds), 1) if self.energy else None


@dataclass(slots=True)
class Episode:
    """Events of one class, with no long pause between them."""

    label: str
    clock_s: float
    utc_offset_s: int | None
    instant: float
    """Its start on the `Calendar`."""
    loudest: StoredEvent
    length_s: float = 0.0
    """From the first event's start to the last one's end."""
    events: int = 0
    checked: int = 0
    """How many of the events a person confirmed or relabelled."""
    sources: tuple[str, ...] = ()
    score: float = 0.0
    levels: LevelTally = field(default_factory=LevelTally)
    edges: "array[float]" = field(default_factory=lambda: array("d"))
    """The instants at which the sound began and stopped, in turn."""

    @property
    def start(self) -> datetime:
        return from_clock(self.clock_s, self.utc_offset_s)

    @property
    def heard(self) -> Iterator[Stretch]:
        return zip(self.edges[::2], self.edges[1::2], strict=True)

    @property
    def sound_s(self) -> float:
        """Its length without the pauses."""
        return sum(last - first for first, last in self.heard)

    @property
    def laeq_db(self) -> float | None:
        return self.levels.laeq_db

    @property
    def lafmax_db(self) -> float | None:
        return self.levels.lafmax_db


def episodes(
    store: Store,
    gap_s: float = DEFAULT_GAP_S,
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    labels: Iterable[str] | None = None,
    min_score: float | None = None,
    calendar: Calendar | None = None,
) -> list[Episode]:
    """Those that touch the period, whole and by their start. Rejected events, and those with no time, are left out."""
    calendar = calendar or Calendar(store)
    labels = None if labels is None else list(labels)
    margin_s = gap_s + 3600
    while True:  # an episode at the period's edge may have begun long before it
        first_s, last_s = None if since is None else since - margin_s, None if until is None else until + margin_s
        found = [
            episode
            for episode in _join(
                store, event_conditions(store, first_s, last_s, source, labels, min_score), gap_s, calendar
            )
            if (since is None or episode.clock_s + episode.length_s > since)
            and (until is None or episode.clock_s < until)
        ]
        if not any(
            (first_s is not None and episode.clock_s - gap_s <= first_s)
            or (last_s is not None and episode.clock_s + episode.length_s + gap_s >= last_s)
            for episode in found
        ):
            return found
        margin_s = 4 * margin_s + DAY_S


def is_calibrated(store: Store) -> bool:
    """Whether the diary's levels are sound pressure levels. If so, those of uncalibrated recordings are left out."""
    return any(used.get("calibration_db") for used in settings(store))


def has_comparable_levels(store: Store) -> str:
    """An SQL condition on an analysis `a`."""
    calibrated = "a.settings_id IN (SELECT id FROM settings WHERE json_extract(json, '$.calibration_db'))"
    return calibrated if is_calibrated(store) else "1"


def level_unit(store: Store) -> str:
    return "dB(A)" if is_calibrated(store) else "dBFS(A)"


def _join(store: Store, conditions: dict[str, object], gap_s: float, calendar: Calendar) -> list[Episode]:
    clause, *parameters = where(conditions)
    instant = calendar.instant_sql
    rows = store.rows(
        f"""SELECT {instant}, t.continues IS NULL, {has_comparable_levels(store)}, {EVENT_COLUMNS}
        FROM events t {OWNERS} {clause} AND t.clock_s IS NOT NULL AND t.verdict IS NOT 'rejected' ORDER BY {instant}""",
        *parameters,
    )
    found: list[Episode] = []
    latest: dict[str, Episode] = {}
    for row in rows:
        (first, is_whole, has_level), event = row[:3], StoredEvent._make(row[3:])
        episode, last = latest.get(event.label), first + event.offset - event.onset
        if episode is None or first - episode.edges[-1] > gap_s + 1e-4:
            episode = latest[event.label] = Episode(event.label, *calendar.local(first), first, event)
            found.append(episode)
        if episode.edges and first <= episode.edges[-1]:
            episode.edges[-1] = max(episode.edges[-1], last)
        else:
            episode.edges.extend((first, last))
        episode.length_s = episode.edges[-1] - episode.instant
        episode.events += is_whole
        episode.checked += is_whole and event.verdict is not None
        episode.score = max(episode.score, event.score)
        if event.source not in episode.sources:
            episode.sources += (event.source,)
        if has_level:
            episode.levels.add(event.laeq_db, event.lafmax_db, last - first)
        if _loudness_db(event) > _loudness_db(episode.loudest):
            episode.loudest = event
    return found


def _loudness_db(event: StoredEvent) -> float:
    level_db = event.peak_db if event.lafmax_db is None else event.lafmax_db
    return -math.inf if level_db is None else level_db
