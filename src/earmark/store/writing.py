"""Putting results into a store. Wrap a file's calls in one transaction, so that it is there whole or not at all."""

import io
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.intervals import IntervalLevels
from earmark.model.events import Event
from earmark.store.clock import clock_at, from_clock, split_at_clock_changes, to_clock
from earmark.store.clock_options import chosen_start, given_options
from earmark.store.database import Store
from earmark.store.identity import FileIdentity, as_text, default_source, find_recording
from earmark.store.joining import EDGE_S, MAX_FILE_GAP_S, join_to_neighbours
from earmark.store.totals import refresh_totals

Settings = Mapping[str, object]

_SHORTEST_REMAINDER_S = 1.0
_MAX_DRIFT_S = 1.0


@dataclass(frozen=True)
class Analysis:
    """One kind of work on one recording."""

    id: int
    recording_id: int
    start: datetime | None
    duration_s: float = 0.0
    warnings: tuple[str, ...] = ()
    top_hz: float = 0.0
    """The highest frequency that was listened to."""


def current_analysis(store: Store, file: FileIdentity, kind: str) -> tuple[Analysis, dict[str, Any]] | None:
    """The analysis of this very file, and the settings that it was made with, under the clock that holds now."""
    recording_id, unchanged = find_recording(store, file) or (None, False)
    rows = store.query(
        """SELECT a.id, r.clock_s, r.utc_offset_s, r.timezone, r.duration_s, a.warnings, a.top_hz,
        json_patch(s.json, r.clock_options)
        FROM analyses a JOIN recordings r ON r.id = a.recording_id JOIN settings s ON s.id = a.settings_id
        WHERE r.id = ? AND a.kind = ? AND NOT a.stale""",
        *(recording_id, kind),
    )
    if not (recording_id and unchanged and rows):
        return None
    analysis_id, clock_s, utc_offset_s, zone_name, duration_s, warnings, top_hz, used = rows[0]
    start = None if clock_s is None else from_clock(clock_s, utc_offset_s, zone_name)
    return Analysis(analysis_id, recording_id, start, duration_s, tuple(json.loads(warnings)), top_hz), json.loads(used)


def as_stored(settings: Settings) -> dict[str, Any]:
    return dict(json.loads(_json(settings)))


def begin_analysis(
    store: Store,
    file: FileIdentity,
    kind: str,
    settings: Settings,
    *,
    start: datetime | None,
    duration_s: float,
    source: str | None = None,
    warnings: Iterable[str] = (),
    top_hz: float = 0.0,
) -> Analysis:
    """Clear the file's earlier results of this kind, except for the events that a person has corrected."""
    warnings = tuple(warnings)
    with store.transaction() as sql:
        recording_id = save_recording(store, file, duration_s, source)
        start = _save_start(store, recording_id, start, given_options(settings))
        earlier = store.query(
            """SELECT a.id, s.json FROM analyses a JOIN settings s ON s.id = a.settings_id
            WHERE recording_id = ? AND kind = ?""",
            *(recording_id, kind),
        )
        for analysis_id, old_settings in earlier:
            _clear(store, analysis_id, _calibration_db(settings) - _calibration_db(json.loads(old_settings)))
        [(analysis_id,)] = store.query(
            """INSERT INTO analyses (recording_id, kind, settings_id, warnings, top_hz) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET settings_id = ?3, warnings = ?4, top_hz = ?5, stale = 0 RETURNING id""",
            *(recording_id, kind, _id_of(store, "settings", "json", _json(settings)), json.dumps(warnings), top_hz),
        )
        sql.execute("DELETE FROM failures WHERE relative_path = ? AND kind = ?", (store.relative(file.path), kind))
    return Analysis(analysis_id, recording_id, start, duration_s, warnings, top_hz)


def begin_live(store: Store, source: str, settings: Settings, start: datetime) -> Analysis:
    with store.transaction():
        [(recording_id,)] = store.query(
            "INSERT INTO recordings (source_id, clock_s, utc_offset_s, duration_s) VALUES (?, ?, ?, 0) RETURNING id",
            *(_id_of(store, "sources", "name", source), *to_clock(start)),
        )
        [(analysis_id,)] = store.query(
            "INSERT INTO analyses (recording_id, kind, settings_id) VALUES (?, 'events', ?) RETURNING id",
            *(recording_id, _id_of(store, "settings", "json", _json(settings))),
        )
    return Analysis(analysis_id, recording_id, start)


def add_failure(store: Store, path: Path, kind: str, message: str, start: datetime | None = None) -> None:
    cause = as_text(message.removeprefix(f"{path}: ").replace(str(path), path.name))  # pages show it, but no paths
    with store.transaction() as sql:
        row = store.relative(path), kind, cause, to_clock(start)[0]
        sql.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?)", row)


def add_coverage(
    store: Store, analysis: Analysis, onset: float, offset: float, *, start: datetime | None = None
) -> None:
    """Note that this stretch was heard. `start` is the clock time of second 0, if it is not the analysis's own."""
    start = start or analysis.start
    with store.transaction() as sql:
        for first, last in split_at_clock_changes(start, onset, offset):
            clock_s, utc_offset_s = clock_at(start, first)
            extended = sql.execute(
                """UPDATE coverage SET offset = max(offset, ?1)
                WHERE id = (SELECT max(id) FROM coverage WHERE analysis_id = ?2) AND ?3 BETWEEN onset AND offset + 1e-3
                AND utc_offset_s IS ?4 AND coalesce(abs(clock_s + ?3 - onset - ?5), 0) < ?6""",
                (last, analysis.id, first, utc_offset_s, clock_s, _MAX_DRIFT_S),
            )
            if not extended.rowcount:
                row = analysis.id, first, last, clock_s, utc_offset_s
                sql.execute("INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?, ?)", row)
        sql.execute(
            "UPDATE recordings SET duration_s = max(duration_s, ?) WHERE id = ?", (offset, analysis.recording_id)
        )


def add_events(
    store: Store, analysis: Analysis, events: Iterable[Event], *, start: datetime | None = None
) -> list[int]:
    """Where a person has judged a sound already, their verdict stands in place of the new event."""
    start = start or analysis.start
    ids, clocks_s = [], []
    with store.transaction():
        # `detect` reports only its own events, so a hit that was right must not take the place of one.
        corrected = store.query(
            """SELECT t.onset, t.offset, t.label, t.model_label FROM analyses own
            CROSS JOIN analyses a ON a.recording_id = own.recording_id CROSS JOIN events t ON t.analysis_id = a.id
            WHERE own.id = ? AND t.verdict IS NOT NULL
            AND (a.id = own.id OR own.kind != 'events' OR t.verdict = 'rejected')""",
            analysis.id,
        )
        for event in events:
            levels_db = [getattr(event, name, None) for name in ("peak_db", "leq_db", "laeq_db", "lafmax_db")]
            for onset, offset in _unjudged(event, corrected):
                clock_s, utc_offset_s = clock_at(start, onset)
                [(event_id,)] = store.query(
                    "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL) RETURNING id",
                    *(analysis.id, onset, offset, clock_s, utc_offset_s, event.label, event.label, event.score),
                    *levels_db,
                )
                ids.append(event_id)
                clocks_s += [] if clock_s is None else [clock_s, clock_s + offset - onset]
        if clocks_s:
            join_to_neighbours(store, analysis.id)
            _refresh_around(store, min(clocks_s), max(clocks_s))
    return ids


def add_levels(
    store: Store, analysis: Analysis, rows: Iterable[IntervalLevels], *, start: datetime | None = None
) -> None:
    with store.transaction() as sql:
        sql.executemany(
            "INSERT INTO levels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((analysis.id, *row[:2], *clock_at(start or analysis.start, row.onset), *row[2:]) for row in rows),
        )


def add_array(store: Store, analysis: Analysis, name: str, values: NDArray[Any]) -> None:
    np.save(npy := io.BytesIO(), values, allow_pickle=False)
    with store.transaction() as sql:
        sql.execute("INSERT OR REPLACE INTO arrays VALUES (?, ?, ?)", (analysis.id, name, npy.getbuffer()))


def forget_before(store: Store, clock_s: float) -> None:
    """Drop what live sources heard before this time. Corrected events stay, and so does all that came from files."""
    old = """analysis_id IN (SELECT a.id FROM analyses a JOIN recordings r ON r.id = a.recording_id WHERE path IS NULL)
        AND clock_s < ?1"""
    ended = f"{old} AND clock_s + offset - onset <= ?1"
    with store.transaction() as sql:
        [(first_s,)] = store.query(f"SELECT min(clock_s) FROM events WHERE {ended} AND verdict IS NULL", clock_s)
        sql.execute(f"DELETE FROM events WHERE {ended} AND verdict IS NULL", (clock_s,))
        sql.execute(f"DELETE FROM levels WHERE {ended}", (clock_s,))
        sql.execute(f"DELETE FROM coverage WHERE {ended}", (clock_s,))
        sql.execute(f"UPDATE coverage SET onset = onset + ?1 - clock_s, clock_s = ?1 WHERE {old}", (clock_s,))
        if first_s is not None:
            refresh_totals(store, first_s, clock_s)
        _forget_empty_connections(store, clock_s)


def _forget_empty_connections(store: Store, clock_s: float) -> None:
    """A camera on a poor link makes thousands a day. Each source's newest stays, as it may still be written to."""
    is_empty = " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE analysis_id = a.id)" for table in ("events", "levels", "coverage")
    )
    with store.transaction() as sql:
        ids = store.query(
            f"""SELECT r.id FROM recordings r JOIN analyses a ON a.recording_id = r.id
            WHERE path IS NULL AND clock_s + duration_s < ? AND {is_empty}
            AND NOT EXISTS (SELECT 1 FROM clips WHERE recording_id = r.id)
            AND r.id NOT IN (SELECT max(id) FROM recordings WHERE path IS NULL GROUP BY source_id)""",
            clock_s,
        )
        sql.executemany("DELETE FROM analyses WHERE recording_id = ?", ids)
        sql.executemany("DELETE FROM recordings WHERE id = ?", ids)


def save_recording(store: Store, file: FileIdentity, duration_s: float, source: str | None = None) -> int:
    """Returns its ID."""
    recording_id, unchanged = find_recording(store, file) or (None, False)
    if recording_id is None:
        [(recording_id,)] = store.query(
            "INSERT INTO recordings (source_id, duration_s) VALUES (?, 0) RETURNING id",
            _id_of(store, "sources", "name", source or default_source(file.path)),
        )
    elif source:
        rename_source(store, recording_id, source)
    if not unchanged:
        store.query("UPDATE analyses SET stale = 1 WHERE recording_id = ?", recording_id)
    store.query(
        """UPDATE recordings SET name = ?, path = ?, relative_path = ?, size_bytes = ?, modified_ns = ?,
        fingerprint = ?, duration_s = ? WHERE id = ?""",
        *(os.fsencode(file.path.name), *store.place(file.path)),
        *(file.size_bytes, file.modified_ns, file.fingerprint, duration_s, recording_id),
    )
    return recording_id


def rename_source(store: Store, recording_id: int, source: str) -> None:
    with store.transaction():
        source_id = _id_of(store, "sources", "name", source)
        if store.query(
            "UPDATE recordings SET source_id = ?1 WHERE id = ?2 AND source_id != ?1 RETURNING id",
            source_id,
            recording_id,
        ):
            _refresh_around(store, *_event_range(store, recording_id))


def _save_start(store: Store, recording_id: int, found: datetime | None, options: dict[str, str]) -> datetime | None:
    """Returns the start that holds."""
    columns = "clock_options, clock_s, utc_offset_s, timezone"
    [(old_json, *old_clock)] = store.query(f"SELECT {columns} FROM recordings WHERE id = ?", recording_id)
    old, old_options = None if old_clock[0] is None else from_clock(*old_clock), json.loads(old_json)
    start = chosen_start(old, old_options, found, options)
    clock = [*to_clock(start), start and getattr(start.tzinfo, "key", None)]
    store.query(
        f"UPDATE recordings SET ({columns}) = (?, ?, ?, ?) WHERE id = ?",
        *(_json(old_options | options), *clock, recording_id),
    )
    if start and clock != old_clock:
        _set_clocks(store, recording_id, start)
    return start


def _set_clocks(store: Store, recording_id: int, start: datetime) -> None:
    """The recording's time has changed, and what is kept of it moves along."""
    before = _event_range(store, recording_id)
    own = "analysis_id IN (SELECT id FROM analyses WHERE recording_id = ?)"
    for table in ("events", "coverage", "levels"):
        for row_id, onset in store.query(f"SELECT rowid, onset FROM {table} WHERE {own}", recording_id):
            store.query(
                f"UPDATE {table} SET (clock_s, utc_offset_s) = (?, ?) WHERE rowid = ?", *clock_at(start, onset), row_id
            )
    _refresh_around(store, *before)
    _refresh_around(store, *_event_range(store, recording_id))


def _clear(store: Store, analysis_id: int, calibration_change_db: float) -> None:
    [(recording_id,)] = store.query("SELECT recording_id FROM analyses WHERE id = ?", analysis_id)
    before = _event_range(store, recording_id)
    for table in ("coverage", "levels", "arrays"):
        store.query(f"DELETE FROM {table} WHERE analysis_id = ?", analysis_id)
    store.query("DELETE FROM events WHERE analysis_id = ? AND verdict IS NULL", analysis_id)
    shifted = ", ".join(f"{name} = round({name} + ?1, 1)" for name in ("peak_db", "leq_db", "laeq_db", "lafmax_db"))
    store.query(f"UPDATE events SET {shifted} WHERE analysis_id = ?2", calibration_change_db, analysis_id)
    _refresh_around(store, *before)


def _unjudged(event: Event, corrected: list[Any]) -> list[tuple[float, float]]:
    spans = [(event.onset, event.offset)]
    for onset, offset, *labels in corrected:
        if event.label in labels and onset < event.offset and event.onset < offset:
            sides = [side for first, last in spans for side in ((first, min(last, onset)), (max(first, offset), last))]
            spans = [(first, last) for first, last in sides if last - first >= _SHORTEST_REMAINDER_S]
    return spans


def _event_range(store: Store, recording_id: int) -> tuple[float | None, float | None]:
    [(first_s, last_s)] = store.query(
        """SELECT min(clock_s), max(clock_s + offset - onset)
        FROM events WHERE analysis_id IN (SELECT id FROM analyses WHERE recording_id = ?)""",
        recording_id,
    )
    return first_s, last_s


def _refresh_around(store: Store, first_s: float | None, last_s: float | None) -> None:
    if first_s is not None and last_s is not None:
        refresh_totals(store, first_s, last_s + MAX_FILE_GAP_S + 2 * EDGE_S)  # the next file's event may have joined


def _id_of(store: Store, table: str, column: str, value: str) -> int:
    store.query(f"INSERT OR IGNORE INTO {table} ({column}) VALUES (?)", as_text(value))
    return int(store.query(f"SELECT id FROM {table} WHERE {column} = ?", as_text(value))[0][0])


def _calibration_db(settings: Mapping[str, Any]) -> float:
    return float(settings.get("calibration_db") or 0)


def _json(settings: Settings) -> str:
    return json.dumps(settings, sort_keys=True, default=str)
