"""The store's tables.

`onset` and `offset` are seconds into a recording. `clock_s` is the local clock at the onset, as seconds since 1970, and
`utc_offset_s` is how far that clock was ahead of UTC. Either is NULL where it is not known.
"""

APPLICATION_ID = int.from_bytes(b"EARM")

_VERSION_1 = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);

-- A file, or one connection to a live source, which has no path. Paths are bytes, as not every name is Unicode.
-- `clock_options` is JSON: the start, time format and time zone that a person gave for it.
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL REFERENCES sources,
    name BLOB,
    path BLOB,
    relative_path BLOB,
    size_bytes INTEGER,
    modified_ns INTEGER,
    fingerprint TEXT,
    clock_s REAL,
    utc_offset_s INTEGER,
    timezone TEXT,
    clock_options TEXT NOT NULL DEFAULT '{}',
    duration_s REAL NOT NULL
);
CREATE INDEX recordings_by_content ON recordings (name, fingerprint);
CREATE INDEX recordings_by_path ON recordings (path);
CREATE INDEX recordings_by_relative_path ON recordings (relative_path);
CREATE INDEX recordings_by_time ON recordings (clock_s);
CREATE INDEX files_by_start ON recordings (source_id, clock_s - coalesce(utc_offset_s, 0)) WHERE path IS NOT NULL;
CREATE INDEX files_by_end ON recordings (source_id, clock_s - coalesce(utc_offset_s, 0) + duration_s)
    WHERE path IS NOT NULL;

-- It is stale once its file has changed.
CREATE TABLE analyses (
    id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    kind TEXT NOT NULL,
    settings_id INTEGER NOT NULL REFERENCES settings,
    warnings TEXT NOT NULL DEFAULT '[]',
    top_hz REAL NOT NULL DEFAULT 0,
    stale INTEGER NOT NULL DEFAULT 0,
    UNIQUE (recording_id, kind)
);

CREATE TABLE failures (
    relative_path BLOB NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    clock_s REAL,
    PRIMARY KEY (relative_path, kind)
);

CREATE TABLE coverage (
    id INTEGER PRIMARY KEY,
    analysis_id INTEGER NOT NULL REFERENCES analyses,
    onset REAL NOT NULL,
    offset REAL NOT NULL,
    clock_s REAL,
    utc_offset_s INTEGER
);
CREATE INDEX coverage_by_analysis ON coverage (analysis_id);

-- An event with a verdict is a person's work, and no analysis removes it. IDs are never used again, so a page that
-- was left open cannot correct the wrong event. `continues` is the event's piece in the file before.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    analysis_id INTEGER NOT NULL REFERENCES analyses,
    onset REAL NOT NULL,
    offset REAL NOT NULL,
    clock_s REAL,
    utc_offset_s INTEGER,
    label TEXT NOT NULL,
    model_label TEXT NOT NULL,
    score REAL NOT NULL,
    peak_db REAL,
    leq_db REAL,
    laeq_db REAL,
    lafmax_db REAL,
    verdict TEXT CHECK (verdict IN ('confirmed', 'rejected', 'relabelled')),
    continues INTEGER REFERENCES events ON DELETE SET NULL
);
CREATE INDEX events_by_analysis ON events (analysis_id);
CREATE INDEX events_by_time ON events (clock_s);
CREATE INDEX events_by_length ON events (offset - onset) WHERE offset - onset > 60;
CREATE INDEX events_corrected ON events (analysis_id) WHERE verdict IS NOT NULL;
CREATE UNIQUE INDEX events_continued ON events (continues) WHERE continues IS NOT NULL;

-- Derived from the events. Source 0 stands for all sources together.
CREATE TABLE hour_totals (
    source_id INTEGER NOT NULL,
    clock_s INTEGER NOT NULL,
    label TEXT NOT NULL,
    events INTEGER NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (source_id, clock_s, label)
) WITHOUT ROWID;

CREATE TABLE levels (
    analysis_id INTEGER NOT NULL REFERENCES analyses,
    onset REAL NOT NULL,
    offset REAL NOT NULL,
    clock_s REAL,
    utc_offset_s INTEGER,
    covered_s REAL NOT NULL,
    laeq_db REAL,
    lafmax_db REAL,
    la10_db REAL,
    la90_db REAL,
    lcpeak_db REAL,
    overload INTEGER NOT NULL,
    detail BLOB NOT NULL
);
CREATE INDEX levels_by_analysis ON levels (analysis_id);
CREATE INDEX levels_by_time ON levels (clock_s);

CREATE TABLE arrays (
    analysis_id INTEGER NOT NULL REFERENCES analyses,
    name TEXT NOT NULL,
    npy BLOB NOT NULL,
    PRIMARY KEY (analysis_id, name)
);

-- The files that were written for a recording. One whose digest has changed was edited by a person.
CREATE TABLE result_files (
    relative_path BLOB PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    format TEXT NOT NULL,
    digest TEXT NOT NULL
);
CREATE INDEX result_files_by_recording ON result_files (recording_id);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT NOT NULL,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL
);

CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    onset REAL NOT NULL,
    offset REAL NOT NULL,
    clock_s REAL,
    path TEXT NOT NULL,
    size_bytes INTEGER NOT NULL
);
CREATE INDEX clips_by_recording ON clips (recording_id, onset);
"""

MIGRATIONS = [_VERSION_1]
"""Script n takes a store from version n to n + 1. A released script never changes."""
