"""Clock times as the store keeps them: the local clock in seconds since 1970, and its offset from UTC."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

HOUR_S = 3600
DAY_S = 24 * HOUR_S
_EPOCH = datetime(1970, 1, 1)


def to_clock(time: datetime | None) -> tuple[float | None, int | None]:
    if time is None:
        return None, None
    offset = time.utcoffset()
    return (time.replace(tzinfo=None) - _EPOCH).total_seconds(), None if offset is None else int(offset.total_seconds())


def from_clock(clock_s: float, utc_offset_s: int | None = None, zone_name: str | None = None) -> datetime:
    time = _EPOCH + timedelta(seconds=clock_s)
    if utc_offset_s is None:
        return time
    time = time.replace(tzinfo=timezone(timedelta(seconds=utc_offset_s)))
    return time.astimezone(ZoneInfo(zone_name)) if zone_name else time


def clock_at(start: datetime | None, seconds: float) -> tuple[float | None, int | None]:
    """The clock so many seconds after `start`, which daylight saving may have moved."""
    if start is None:
        return None, None
    if start.tzinfo is None:
        return to_clock(start + timedelta(seconds=seconds))
    return to_clock((start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo))


def split_at_clock_changes(start: datetime | None, onset: float, offset: float) -> Iterator[tuple[float, float]]:
    """Spans in each of which the clock runs evenly."""
    while (utc_offset_s := clock_at(start, onset)[1]) != clock_at(start, offset)[1]:
        before, after = onset, offset
        while after - before > 1e-4:
            middle = (before + after) / 2
            before, after = (middle, after) if clock_at(start, middle)[1] == utc_offset_s else (before, middle)
        yield onset, after
        onset = after
    if offset > onset:
        yield onset, offset


def periods(first_s: float, last_s: float, period_s: int) -> Iterator[tuple[int, float]]:
    """The start of each hour or day that a span touches, and the span's seconds in it."""
    at = int(first_s // period_s) * period_s
    while at < last_s:
        yield at, min(last_s, at + period_s) - max(first_s, at)
        at += period_s
