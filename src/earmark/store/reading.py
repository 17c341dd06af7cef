"""Questions to a store. `since` and `until` are clock times as the store keeps them, and `source` is a name."""

import io
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.store.database import Store
from earmark.store.identity import as_text
from earmark.store.identity import audio_path as audio_path
from earmark.store.joining import joined_values

OWNERS = """CROSS JOIN analyses a ON a.id = t.analysis_id CROSS JOIN recordings r ON r.id = a.recording_id
    CROSS JOIN sources s ON s.id = r.source_id"""
"""Joins a table `t` to its analysis, recording and source. CROSS keeps SQLite to the table's own indexes."""

IS_GUESS = "(a.kind != 'events' AND t.verdict IS NULL)"
"""Whether an event `t` is a search's hit that nobody has heard yet."""

EVENT_COLUMNS = """t.id, r.id, s.name, t.onset, t.offset, t.clock_s, t.utc_offset_s, t.label, t.model_label, t.score,
    t.peak_db, t.leq_db, t.laeq_db, t.lafmax_db, t.verdict"""
"""The fields of a `StoredEvent`."""

MEASURED_ONCE: dict[str, object] = {
    "(a.kind = ? OR NOT EXISTS (SELECT 1 FROM main.analyses WHERE recording_id = r.id AND kind = 'levels'))": "levels"
}
"""For `where`: each recording's levels from one of its analyses."""

_EVENTS = f"""SELECT {EVENT_COLUMNS},
    t.continues IS NOT NULL OR EXISTS (SELECT 1 FROM events WHERE continues = t.id) FROM events t {OWNERS}"""


class StoredEvent(NamedTuple):
    id: int
    recording_id: int
    source: str
    onset: float
    offset: float
    clock_s: float | None
    utc_offset_s: int | None
    label: str
    """As a person corrected it, or else the model's."""
    model_label: str
    score: float
    peak_db: float | None
    leq_db: float | None
    laeq_db: float | None
    lafmax_db: float | None
    verdict: str | None


class StoredRecording(NamedTuple):
    id: int
    source: str
    name: str
    """The file's name without its folder. A live recording has its source's name."""
    clock_s: float | None
    utc_offset_s: int | None
    duration_s: float
    live: bool


class CoveredSpan(NamedTuple):
    recording_id: int
    source: str
    onset: float
    offset: float
    clock_s: float | None
    utc_offset_s: int | None


class StoredLevels(NamedTuple):
    recording_id: int
    source: str
    onset: float
    offset: float
    clock_s: float | None
    utc_offset_s: int | None
    covered_s: float
    laeq_db: float | None
    lafmax_db: float | None
    la10_db: float | None
    la90_db: float | None
    lcpeak_db: float | None
    overload: bool
    detail: bytes


class Failure(NamedTuple):
    name: str
    kind: str
    message: str
    clock_s: float | None


def where(conditions: dict[str, object]) -> tuple[Any, ...]:
    """A WHERE clause and its parameters, from those conditions whose value is not None. A list becomes JSON."""
    given = {text: value for text, value in conditions.items() if value is not None}
    parameters = [json.dumps(value) if isinstance(value, list) else value for value in given.values()]
    return f"WHERE {' AND '.join(given) or 1}", *parameters


def event_conditions(
    store: Store,
    since: float | None,
    until: float | None,
    source: str | None = None,
    labels: Iterable[str] | None = None,
    min_score: float | None = None,
) -> dict[str, object]:
    # The index knows only when events begin, so the search starts as much earlier as the longest one lasts.
    [(longest_s,)] = store.query("SELECT coalesce(max(offset - onset), 60) FROM events WHERE offset - onset > 60")
    return {
        "t.clock_s >= ?": None if since is None else since - longest_s,
        **_overlapping(since, until, source),
        "t.label IN (SELECT value FROM json_each(?))": None if labels is None else list(labels),
        "t.score >= ?": min_score,
    }


def events(
    store: Store,
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    labels: Iterable[str] | None = None,
    min_score: float | None = None,
    recording_id: int | None = None,
    verdicts: Iterable[str | None] | None = None,
    limit: int | None = None,
) -> list[StoredEvent]:
    """By time, after those that have none. An event that runs across files is one, and passes its file's end."""
    clause, *parameters = where(
        {
            **event_conditions(store, since, until, source, labels, min_score),
            "t.analysis_id IN (SELECT id FROM analyses WHERE recording_id = ?)": recording_id,
            "coalesce(t.verdict, '') IN (SELECT value FROM json_each(?))": (
                None if verdicts is None else [verdict or "" for verdict in verdicts]
            ),
        }
    )
    found, joined_ids = [], set[int]()
    for *fields, has_pieces in store.query(
        f"{_EVENTS} {clause} ORDER BY t.clock_s, t.id LIMIT ?", *parameters, limit or -1
    ):
        if not has_pieces:
            found.append(StoredEvent(*fields))
        elif fields[0] not in joined_ids:
            parts = pieces(store, fields[0])
            joined_ids.update(part.id for part in parts)
            found.append(joined(parts))
    return found


def pieces(store: Store, event_id: int) -> list[StoredEvent]:
    """The event's part in each file that it runs across, in order. Empty if there is no such event."""
    return event_pieces(
        store,
        """WHERE t.id IN (
            WITH RECURSIVE chain(id, continues) AS (
                SELECT id, continues FROM events WHERE id = ?
                UNION SELECT e.id, e.continues FROM chain JOIN events e ON e.id = chain.continues
                UNION SELECT e.id, e.continues FROM chain JOIN events e ON e.continues = chain.id
            ) SELECT id FROM chain
        ) ORDER BY t.clock_s - coalesce(t.utc_offset_s, 0)""",
        event_id,
    )


def event_pieces(store: Store, clause: str, *parameters: object) -> list[StoredEvent]:
    """Events as they lie in single files."""
    return [StoredEvent(*row[:-1]) for row in store.query(f"{_EVENTS} {clause}", *parameters)]


def sources(store: Store) -> list[str]:
    used = "SELECT name FROM sources WHERE id IN (SELECT source_id FROM recordings) ORDER BY name"
    return [name for (name,) in store.query(used)]


def recordings(
    store: Store,
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    ids: Iterable[int] | None = None,
) -> list[StoredRecording]:
    clause, *parameters = where(
        {
            "r.clock_s + r.duration_s > ?": since,
            "r.clock_s < ?": until,
            "s.name = ?": source,
            "r.id IN (SELECT value FROM json_each(?))": None if ids is None else list(ids),
        }
    )
    rows = store.query(
        f"""SELECT r.id, s.name, r.name, r.clock_s, r.utc_offset_s, r.duration_s
        FROM recordings r JOIN sources s ON s.id = r.source_id {clause} ORDER BY r.clock_s, r.relative_path""",
        *parameters,
    )
    return [
        StoredRecording(row[0], row[1], _name(row[2]) if row[2] else row[1], row[3], row[4], row[5], not row[2])
        for row in rows
    ]


def failures(store: Store) -> list[Failure]:
    rows = store.query("SELECT * FROM failures ORDER BY clock_s, relative_path")
    return [Failure(_name(path), *rest) for path, *rest in rows]


def settings(
    store: Store,
    kind: str = "events",
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
) -> list[dict[str, Any]]:
    """Each set of settings that results in the store were made with."""
    clause, *parameters = where(
        {"a.kind = ?": kind, "r.clock_s + r.duration_s > ?": since, "r.clock_s < ?": until, "s.name = ?": source}
    )
    owners = (
        ""
        if len(parameters) == 1
        else "JOIN recordings r ON r.id = a.recording_id JOIN sources s ON s.id = r.source_id"
    )
    used = f"SELECT json FROM settings WHERE id IN (SELECT settings_id FROM analyses a {owners} {clause}) ORDER BY id"
    return [json.loads(text) for (text,) in store.query(used, *parameters)]


def coverage(
    store: Store,
    *,
    kind: str = "events",
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    label: str | None = None,
) -> list[CoveredSpan]:
    """The stretches that were heard; with `label`, only those in which that class was searched for."""
    searched = (
        "a.settings_id IN (SELECT settings.id FROM settings, json_each(settings.json, '$.labels') WHERE value = ?)"
    )
    clause, *parameters = where({"a.kind = ?": kind, searched: label, **_overlapping(since, until, source)})
    columns = "r.id, s.name, t.onset, t.offset, t.clock_s, t.utc_offset_s"
    rows = store.query(f"SELECT {columns} FROM coverage t {OWNERS} {clause} ORDER BY t.clock_s, t.id", *parameters)
    return list(map(CoveredSpan._make, rows))


def levels(
    store: Store,
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    analysis_id: int | None = None,
) -> list[StoredLevels]:
    """A recording that both `detect` and `levels` have measured gives the rows of `levels`."""
    chosen = MEASURED_ONCE if analysis_id is None else {"t.analysis_id = ?": analysis_id}
    clause, *parameters = where(chosen | _overlapping(since, until, source))
    columns = ", ".join(f"t.{name}" for name in StoredLevels._fields[2:])
    statement = f"SELECT r.id, s.name, {columns} FROM levels t {OWNERS} {clause} ORDER BY t.clock_s, t.rowid"
    return [
        row._replace(overload=bool(row.overload))
        for row in map(StoredLevels._make, store.query(statement, *parameters))
    ]


def array(store: Store, analysis_id: int, name: str) -> NDArray[Any] | None:
    rows = store.query("SELECT npy FROM arrays WHERE analysis_id = ? AND name = ?", analysis_id, name)
    return np.load(io.BytesIO(rows[0][0]), allow_pickle=False) if rows else None


def _overlapping(since: float | None, until: float | None, source: str | None) -> dict[str, object]:
    return {"t.clock_s + t.offset - t.onset > ?": since, "t.clock_s < ?": until, "s.name = ?": source}


def joined(parts: Sequence[StoredEvent]) -> StoredEvent:
    """The event that these are the pieces of, as it lies in the first one's file."""
    if len(parts) == 1:
        return parts[0]
    first, last = parts[0], parts[-1]
    apart_s = (last.clock_s or 0) - (last.utc_offset_s or 0) - (first.clock_s or 0) + (first.utc_offset_s or 0)
    return first._replace(offset=round(first.onset + apart_s + last.offset - last.onset, 3), **joined_values(parts))


def _name(path: bytes) -> str:
    return as_text(os.path.basename(os.fsdecode(path)))
