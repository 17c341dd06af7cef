"""The list of the audio clips that were kept around live events."""

import os
from datetime import datetime
from pathlib import Path

from earmark.store.clock import to_clock
from earmark.store.database import Store


def add_clip(store: Store, recording_id: int, onset: float, offset: float, time: datetime, path: Path) -> None:
    """`time` is that of the onset."""
    row = recording_id, onset, offset, to_clock(time)[0], os.fsdecode(store.relative(path)), path.stat().st_size
    with store.transaction() as sql:
        sql.execute("INSERT INTO clips VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def prune_clips(store: Store, before_clock_s: float, max_bytes: float) -> None:
    """Deletes the clips from before that time, and then the oldest until the rest fit."""
    doomed = store.query(
        """SELECT id, path FROM (SELECT *, sum(size_bytes) OVER (ORDER BY id DESC) AS bytes_since FROM clips)
        WHERE clock_s < ? OR bytes_since > ?""",
        *(before_clock_s, max_bytes),
    )
    for _, path in doomed:  # the files first, as a full disk would not let the list change
        store.absolute(os.fsencode(path)).unlink(missing_ok=True)
    if doomed:
        with store.transaction() as sql:
            sql.executemany("DELETE FROM clips WHERE id = ?", [(clip_id,) for clip_id, _ in doomed])
