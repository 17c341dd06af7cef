"""The part of a store that one time axis of the page shows.

On the `clock` axis are the recordings whose start is known. On the `files` axis the others lie end to end from second
0. Temporary views stand in for the store's tables and give them that time, so the same queries serve both axes.
"""

import json
import os
from collections.abc import Sequence
from typing import Literal

from earmark.store.database import Store

Axis = Literal["clock", "files"]
AXES: tuple[Axis, ...] = ("clock", "files")

# For each table: the column that names its analysis, and the time that a row gets on the `files` axis.
_TABLES = {
    "events": ("analysis_id", "p.start_s + t.onset"),
    "coverage": ("analysis_id", "p.start_s + t.onset"),
    "levels": ("analysis_id", "p.start_s + t.onset"),
    "analyses": ("id", ""),
}


class Scope(Store):
    """For reading only. `recordings` narrows it to those IDs, and `labels` to those classes."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        axis: Axis,
        recordings: Sequence[int] | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        super().__init__(path)
        self.axis, self.labels = axis, labels
        self._recordings = None if recordings is None else json.dumps(list(recordings))
        self.is_whole = axis == "clock" and recordings is None and labels is None
        """Whether the store's ready-made totals hold for it."""
        self._placed: list[object] = []
        if not self.is_whole:
            self._make_views()
            self.refresh()

    def refresh(self) -> None:
        """Take in the recordings that another process has added since."""
        if self.is_whole:
            return
        chosen = f"""FROM main.recordings WHERE clock_s IS {"NULL" if self.axis == "files" else "NOT NULL"}
            AND (?1 IS NULL OR id IN (SELECT value FROM json_each(?1)))"""
        with self._lock:
            state = self.query(
                f"SELECT count(*), total(duration_s), (SELECT max(id) FROM main.analyses) {chosen}", self._recordings
            )
            if state != self._placed:
                self._placed = state
                self.query("DELETE FROM places")
                self.query(
                    f"""INSERT INTO places SELECT a.id, r.id, r.start_s FROM (
                        SELECT id, total(duration_s) OVER (ORDER BY relative_path, id) - duration_s AS start_s {chosen}
                    ) r JOIN main.analyses a ON a.recording_id = r.id""",
                    self._recordings,
                )

    def _make_views(self) -> None:
        self.query("PRAGMA temp_store = MEMORY")
        self.query("CREATE TEMP TABLE places (analysis_id INTEGER PRIMARY KEY, recording_id INTEGER, start_s REAL)")
        self.query("CREATE TEMP TABLE wanted AS SELECT value FROM json_each(?)", json.dumps(list(self.labels or ())))
        narrowed = "" if self.labels is None else "WHERE t.label IN wanted OR t.model_label IN wanted"
        for table, (owner, placed_s) in _TABLES.items():
            columns = [
                f"{placed_s} AS clock_s" if name == "clock_s" and self.axis == "files" else f"t.{name}"
                for (name,) in self.query("SELECT name FROM pragma_table_info(?, 'main')", table)
            ]
            self.query(
                f"""CREATE TEMP VIEW {table} AS SELECT {", ".join(columns)}
                FROM main.{table} t CROSS JOIN places p ON p.analysis_id = t.{owner}
                {narrowed if table == "events" else ""}"""
            )
