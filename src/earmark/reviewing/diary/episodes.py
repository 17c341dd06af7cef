"""Joining events of one class into episodes, whichever file or recorder they came from."""

import math
import operator
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from earmark.reviewing.diary.calendar import Calendar, Stretch
from earmark.store.clock import DAY_S, from_clock
from earmark.store.database import Store
from earmark.store.reading import IS_GUESS, OWNERS, event_conditions, settings, where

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


class Loudest(NamedTuple):
    """An episode's loudest event."""

    id: int
    source: str
    instant: float
    level_db: float


@dataclass(slots=True)
class Episode:
    """Events of one class, with no long pause between them."""

    label: str
    clock_s: float
    utc_offset_s: int | None
    instant: float
    """Its start on the `Calendar`."""
    loudest: Loudest
    events: int = 0
    checked: int = 0
    """How many of the events a person confirmed or relabelled."""
    sources: tuple[str, ...] = ()
    score: float = 0.0
    levels: LevelTally = field(default_factory=LevelTally)
    edges: array[float] = field(default_factory=lambda: array("d"))
    """The instants at which the sound began and stopped, in turn."""

    @property
    def start(self) -> datetime:
        return from_clock(self.clock_s, self.utc_offset_s)

    @property
    def length_s(self) -> float:
        """From the first event's start to the last one's end."""
        return self.edges[-1] - self.instant

    @property
    def heard(self) -> Iterator[Stretch]:
        return zip(self.edges[::2], self.edges[1::2], strict=True)

    @property
    def sound_s(self) -> float:
        """Its length without the pauses."""
        return sum(map(operator.sub, self.edges[1::2], self.edges[::2], strict=True), 0.0)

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
    """Those that touch the period, whole and by their start, without rejected or untimed events and unheard hits."""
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
    loudness = "coalesce(t.lafmax_db, t.peak_db, -1e9)"
    rows = store.rows(
        f"""SELECT {instant}, t.offset - t.onset, t.label, t.continues IS NULL, t.verdict IS NOT NULL, t.score, s.name,
        {has_comparable_levels(store)}, t.laeq_db, t.lafmax_db, {loudness}, t.id
        FROM events t {OWNERS} {clause} AND t.clock_s IS NOT NULL AND t.verdict IS NOT 'rejected'
        AND NOT {IS_GUESS} ORDER BY {instant}""",
        *parameters,
    )
    found: list[Episode] = []
    latest: dict[str, Episode] = {}
    for row in rows:
        first, length_s, label, is_whole, is_checked, score, source, has_level, laeq_db, lafmax_db, level_db, id_ = row
        episode = latest.get(label)
        if episode is None or first - episode.edges[-1] > gap_s + 1e-4:
            loudest = Loudest(id_, source, first, level_db)
            episode = latest[label] = Episode(label, *calendar.local(first), first, loudest)
            found.append(episode)
        elif level_db > episode.loudest.level_db:
            episode.loudest = Loudest(id_, source, first, level_db)
        edges, last = episode.edges, first + length_s
        if not edges or first > edges[-1]:
            edges.extend((first, last))
        elif last > edges[-1]:
            edges[-1] = last
        if is_whole:
            episode.events += 1
            episode.checked += is_checked
        if score > episode.score:
            episode.score = score
        if source not in episode.sources:
            episode.sources += (source,)
        if has_level:
            episode.levels.add(laeq_db, lafmax_db, length_s)
    return found
