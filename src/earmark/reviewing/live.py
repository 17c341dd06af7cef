"""What a running monitor tells the page about each of its sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class OpenEvent:
    """A sound that has begun and not yet ended."""

    label: str
    score: float
    duration_s: float


@dataclass(frozen=True)
class SourceStatus:
    name: str
    status: str
    """`online` while audio arrives. The page shows any other word as trouble."""
    detail: str = ""
    level_db: float | None = None
    level_unit: str = "dBFS(A)"
    open_events: Sequence[OpenEvent] = ()


LiveStatus = Callable[[], Sequence[SourceStatus]]
