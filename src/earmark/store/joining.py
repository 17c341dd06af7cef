"""The rule by which an event that runs across consecutive files is one event."""

import math
from collections.abc import Sequence
from typing import Any

from earmark.store.database import Store

MAX_FILE_GAP_S = 2.0
"""Names give a start to the second, and a recorder takes a moment to begin its next file."""
EDGE_S = 0.6
"""How near to a file's edge an event must come. The detector bridges gaps as long."""

# Both are spelled as in the indexes of `recordings`.
_START = "clock_s - coalesce(utc_offset_s, 0)"
_END = f"{_START} + duration_s"


def join_to_neighbours(store: Store, analysis_id: int) -> None:
    """Link the events at this file's edges to those of the files before and after it, which come in any order."""
    columns = f"a.id, {_START}, duration_s"
    for source_id, *own in store.query(
        f"""SELECT source_id, {columns} FROM analyses a JOIN recordings r ON r.id = a.recording_id
        WHERE a.id = ? AND path IS NOT NULL AND clock_s IS NOT NULL""",
        analysis_id,
    ):
        before, after = (
            store.query(
                f"""SELECT {columns} FROM recordings r CROSS JOIN analyses a ON a.recording_id = r.id
                WHERE kind = 'events' AND path IS NOT NULL AND source_id = ? AND {edge} BETWEEN ? AND ?""",
                *(source_id, at - MAX_FILE_GAP_S, at + MAX_FILE_GAP_S),
            )
            for edge, at in ((_END, own[1]), (_START, own[1] + own[2]))
        )
        for first, second in [*((other, own) for other in before), *((own, other) for other in after)]:
            if first[1] < second[1]:
                store.query(
                    """UPDATE OR IGNORE events SET continues = (
                        SELECT id FROM events earlier WHERE analysis_id = ? AND offset >= ?
                        AND label = events.label AND verdict IS events.verdict
                    ) WHERE analysis_id = ? AND onset <= ? AND continues IS NULL""",
                    *(first[0], first[2] - EDGE_S, second[0], EDGE_S),
                )


def joined_values(pieces: Sequence[Any]) -> dict[str, Any]:
    """The score and levels of the event that these are the pieces of."""

    def highest(name: str) -> float | None:
        return max((value for piece in pieces if (value := getattr(piece, name, None)) is not None), default=None)

    def mean(name: str) -> float | None:
        return mean_level_db([(getattr(piece, name, None), piece.offset - piece.onset) for piece in pieces])

    return {name: highest(name) for name in ("score", "peak_db", "lafmax_db")} | {
        name: mean(name) for name in ("leq_db", "laeq_db")
    }


def mean_level_db(parts: Sequence[tuple[float | None, float]]) -> float | None:
    """The equivalent level of parts, each given as its level and its seconds."""
    known = [(level_db, seconds) for level_db, seconds in parts if level_db is not None and seconds > 0]
    if not known:
        return None
    top_db = max(level_db for level_db, _ in known)
    energy = sum(10 ** ((level_db - top_db) / 10) * seconds for level_db, seconds in known)
    return round(top_db + 10 * math.log10(energy / sum(seconds for _, seconds in known)), 1)
