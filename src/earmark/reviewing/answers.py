"""What the page asks of a store, as JSON values. The server sends them, and a saved page holds them."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark import __version__
from earmark.reviewing.scope import Scope
from earmark.store import reading
from earmark.store.clock import DAY_S
from earmark.store.joining import MAX_FILE_GAP_S
from earmark.store.reading import OWNERS, StoredEvent, where
from earmark.store.totals import totals

Json = dict[str, Any]

_MAX_PROBLEMS = 2000
_FINDS_EVENTS = "(a.kind = 'events' OR a.kind LIKE 'search:%')"
_SETTINGS = ("model", "labels", "thresholds", "calibration_db", "loud_db", "channel", "track")


@dataclass(frozen=True)
class Selection:
    """A stretch of a time axis, and the filters on it."""

    since: float
    until: float
    source: str | None = None
    labels: Sequence[str] | None = None
    min_score: float | None = None

    def overlapping(self) -> dict[str, object]:
        return {
            "t.clock_s + t.offset - t.onset > ?": self.since,
            "t.clock_s < ?": self.until,
            "s.name = ?": self.source,
        }


def summary(scopes: Sequence[Scope]) -> Json:
    axes = {scope.axis: axis for scope in scopes if (axis := _axis_summary(scope))}
    sources = sorted({name for axis in axes.values() for name in axis["sources"]})
    searches: dict[int, Json] = {}
    for scope in scopes:
        for settings_id, kind, text in scope.query(
            f"""SELECT id, kind, json FROM settings
            JOIN (SELECT DISTINCT settings_id, kind FROM analyses a WHERE {_FINDS_EVENTS}) ON settings_id = id"""
        ):
            settings = {key: json.loads(text).get(key) for key in _SETTINGS}
            settings["labels"] = [name for name in settings["labels"] or () if name in (scope.labels or [name])]
            searches[settings_id] = {"id": settings_id, "by_example": kind != "events", **settings}
    labels = {label for search in searches.values() for label in search["labels"]}
    for scope in scopes:
        labels.update(label for (label,) in scope.query("SELECT DISTINCT label FROM events WHERE verdict IS NOT NULL"))
    problems = _failures(scopes[0])
    failed = len(problems)
    problems += {(item["name"], item["message"]): item for scope in scopes for item in _warnings(scope)}.values()
    return {
        "version": __version__,
        "title": _title(scopes, axes, sources),
        "axes": axes,
        "sources": sources,
        "labels": sorted(labels),
        "searches": list(searches.values()),
        "failed": failed,
        "warned": len(problems) - failed,
        "problems": problems[:_MAX_PROBLEMS],
    }


def events(scope: Scope, selection: Selection, limit: int) -> Json:
    """In order of time. Where there are more than `limit`, those with the highest scores."""
    filters: Json = vars(selection)
    clause, *parameters = where(reading.event_conditions(scope, **filters))
    rows = f"FROM events t {OWNERS} {clause}"
    complete = not scope.query(f"SELECT 1 {rows} LIMIT 1 OFFSET ?", *parameters, limit)
    if complete:
        found = reading.events(scope, **filters)
    else:
        strongest = f"SELECT t.id {rows} AND t.continues IS NULL ORDER BY t.score DESC LIMIT ?"
        found = reading.event_pieces(scope, f"WHERE t.id IN ({strongest}) ORDER BY t.clock_s", *parameters, limit)
        continued = {event_id for (event_id,) in scope.query("SELECT continues FROM events WHERE continues > 0")}
        found = [whole_event(scope, event.id) or event if event.id in continued else event for event in found]
    return {"complete": complete, "events": event_values(scope, found)}


def whole_event(scope: Scope, event_id: int) -> StoredEvent | None:
    for first in reading.pieces(scope, event_id)[:1]:
        own = reading.events(scope, recording_id=first.recording_id, labels=[first.label], min_score=first.score)
        return next((event for event in own if event.id == first.id), None)
    return None


def event_values(scope: Scope, found: Sequence[StoredEvent]) -> list[Json]:
    names = {item.id: item.name for item in reading.recordings(scope, ids={event.recording_id for event in found})}
    return [{**event._asdict(), "recording": names[event.recording_id]} for event in found]


def hours(scope: Scope, selection: Selection) -> list[Json]:
    # With any least score, even one that all pass, the totals are counted from the events that the scope shows.
    filters: Json = vars(selection) | {"min_score": selection.min_score or (None if scope.is_whole else -1)}
    return [{**total._asdict(), "seconds": round(total.seconds, 3)} for total in totals(scope, "hour", **filters)]


def coverage(scope: Scope, selection: Selection) -> list[Json]:
    """What was recorded, with consecutive files as one. `search` is None where no events were looked for."""
    clause, *parameters = where(selection.overlapping())
    spans: list[Json] = []
    latest: dict[tuple[str, int | None], Json] = {}
    for source, search, since, until in scope.query(
        f"""SELECT s.name, iif({_FINDS_EVENTS}, a.settings_id, NULL), t.clock_s, t.clock_s + t.offset - t.onset
        FROM coverage t {OWNERS} {clause} ORDER BY t.clock_s""",
        *parameters,
    ):
        span = latest.get((source, search))
        if span and since <= span["until"] + MAX_FILE_GAP_S:
            span["until"] = max(span["until"], round(until, 3))
        else:
            spans.append({"source": source, "search": search, "since": round(since, 3), "until": round(until, 3)})
            latest[source, search] = spans[-1]
    return spans


def levels(scope: Scope, selection: Selection, columns: int) -> list[Json]:
    """Each source's levels, merged where there would be more than `columns` in the stretch."""
    clause, *parameters = where(reading.MEASURED_ONCE | selection.overlapping())
    rows = scope.query(
        f"""SELECT s.name, t.clock_s, t.clock_s + t.offset - t.onset, t.covered_s, t.laeq_db, t.lafmax_db
        FROM levels t {OWNERS} {clause} AND t.laeq_db IS NOT NULL AND t.covered_s > 0 ORDER BY s.name, t.clock_s""",
        *parameters,
    )
    if not rows:
        return []
    sources = np.array([row[0] for row in rows], object)
    since, until, covered_s, laeq_db, lafmax_db = np.array([row[1:] for row in rows], float).T
    column = since // ((selection.until - selection.since) / columns)
    starts = np.flatnonzero(np.r_[True, (column[1:] != column[:-1]) | (sources[1:] != sources[:-1])])
    energy = np.add.reduceat(10 ** (laeq_db / 10) * covered_s, starts) / np.add.reduceat(covered_s, starts)
    merged = {
        "source": sources[starts],
        "since": since[starts].round(3),
        "until": np.maximum.reduceat(until, starts).round(3),
        "laeq_db": (10 * np.log10(energy)).round(1),
        "lafmax_db": np.maximum.reduceat(np.fmax(lafmax_db, laeq_db), starts).round(1),
    }
    columns_of = (values.tolist() for values in merged.values())
    return [dict(zip(merged, row, strict=True)) for row in zip(*columns_of, strict=True)]


def _axis_summary(scope: Scope) -> Json | None:
    # Corrected events outlast the coverage of a live source.
    spans = scope.query(
        f"""SELECT min(clock_s), max(clock_s + offset - onset) FROM (
            SELECT clock_s, onset, offset FROM coverage
            UNION ALL SELECT clock_s, onset, offset FROM events WHERE verdict IS NOT NULL
        ) WHERE clock_s IS NOT NULL GROUP BY CAST(clock_s / {DAY_S} AS INTEGER)"""
    )
    if not spans:
        return None
    days = {day for first, last in spans for day in range(math.floor(first / DAY_S), math.ceil(last / DAY_S))}
    counts = scope.query(
        """SELECT s.name, count(*), count(r.path) FROM recordings r JOIN sources s ON s.id = r.source_id
        WHERE r.id IN (SELECT recording_id FROM analyses) AND (r.clock_s IS NULL) = ? GROUP BY s.name""",
        scope.axis == "files",
    )
    calibrations = scope.query(
        """SELECT DISTINCT coalesce(json_extract(json, '$.calibration_db'), 0) != 0 FROM settings
        WHERE id IN (SELECT settings_id FROM analyses WHERE kind IN ('events', 'levels'))"""
    )
    return {
        "since": min(first for first, _ in spans),
        "until": max(last for _, last in spans),
        "days": [day * DAY_S for day in sorted(days)],
        "sources": [name for name, _, _ in counts],
        "files": sum(files for _, _, files in counts),
        "calibrated": "partly" if len(calibrations) > 1 else "yes" if calibrations == [(1,)] else "no",
    }


def _failures(scope: Scope) -> list[Json]:
    """A file that several commands failed on is listed once."""
    by_kind: dict[str, Counter[tuple[str, str, float | None]]] = defaultdict(Counter)
    for item in reading.failures(scope):
        by_kind[item.kind][item.name, item.message, item.clock_s] += 1
    once = Counter[tuple[str, str, float | None]]()
    for counts in by_kind.values():
        once |= counts
    return [
        {"name": name, "message": message, "clock_s": clock_s, "failed": True}
        for name, message, clock_s in once.elements()
    ]


def _warnings(scope: Scope) -> list[Json]:
    texts = dict(scope.query("SELECT recording_id, warnings FROM analyses WHERE warnings != '[]'"))
    return [
        # A warning begins with the file's path, which the page never shows.
        {"name": item.name, "message": text.rpartition(f"{item.name}: ")[2], "clock_s": item.clock_s, "failed": False}
        for item in reading.recordings(scope, ids=texts)
        for text in json.loads(texts[item.id])
    ]


def _title(scopes: Sequence[Scope], axes: dict[Any, Json], sources: list[str]) -> str:
    if len(sources) == 1 and sum(axis["files"] for axis in axes.values()) == 1:
        [scope] = [scope for scope in scopes if scope.axis in axes]
        [(recording_id,)] = scope.query("SELECT max(recording_id) FROM analyses")
        return reading.recordings(scope, ids=[recording_id])[0].name
    return ", ".join(sources) if 0 < len(sources) <= 3 else f"{len(sources)} sources" if sources else "Nothing yet"
