"""The rule by which an event that runs across consecutive files is one event."""

import math
from collections.abc import Sequence
from typing import Any

MAX_FILE_GAP_S = 2.0
"""Names give a start to the second, and a recorder takes a moment to begin its next file."""
EDGE_S = 0.6
"""How near to a file's edge an event must come. The detector bridges gaps as long."""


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
