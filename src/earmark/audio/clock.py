"""When a recording started, as its recorder tells. A time that cannot be known is left out, and never guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from earmark.audio.named_times import compile_format, find_time, parse_offset, read_format
from earmark.errors import EarmarkError

_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+\d:]*)\)")
_GUANO = re.compile(r"^\s*Timestamp\s*:(.*)", re.MULTILINE)
_FIRST_YEAR = 1990  # a clock that was never set starts in 1904, 1970 or 1980


@dataclass(frozen=True)
class Clock:
    time_format: str | None = None
    """`strptime`'s codes, for names that are not read without them. With a slash it reaches into the folders."""
    timezone: str | None = None
    """A name such as Europe/London, or an offset. Times without an offset are in it, and all are shown in it."""

    def __post_init__(self) -> None:
        if self.time_format is not None:
            compile_format(self.time_format)
        self._zone()

    def start_of(self, path: Path, metadata: Mapping[str, str]) -> datetime | None:
        """It has a UTC offset only if the file states one, or the time zone settles it."""
        noted, named = _noted_time(metadata), self._named_time(path)
        # The name wins, since a piece cut from a recording keeps the whole's tags.
        if named and noted and not named.tzinfo:
            named = named.replace(tzinfo=noted.tzinfo)
        start = named or noted or _creation_time(metadata)
        if start is None:
            return None
        zone = self._zone()
        if start.tzinfo is None and zone and _comes_twice(start, zone):
            return _settle_repeated_hour(start, zone, path)
        return self.localise(start)

    def localise(self, time: datetime) -> datetime:
        zone = self._zone()
        return time if zone is None else _in_zone(time if time.tzinfo else time.replace(tzinfo=zone), zone)

    def _named_time(self, path: Path) -> datetime | None:
        if self.time_format is not None:
            depth = self.time_format.count("/") + 1
            if found := compile_format(self.time_format).search("/".join(path.absolute().parts[-depth:])):
                return read_format(found)
        return _if_set(find_time(path.stem))

    def _zone(self) -> tzinfo | None:
        if self.timezone is None:
            return None
        offset = re.sub("^(UTC|GMT)", "", self.timezone.upper())
        try:
            return UTC if self.timezone and not offset else parse_offset(offset) or _named_zone(self.timezone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise EarmarkError(
                f"there is no time zone '{self.timezone}'; give a name such as Europe/London, or one like +02:00"
            ) from None


def time_after(start: datetime, seconds: float) -> datetime:
    """What the clock shows so much later. Adding to a `datetime` would miss a change to daylight saving."""
    if start.tzinfo is None:
        return _in_zone(start.replace(tzinfo=UTC), UTC, seconds).replace(tzinfo=None)
    return _in_zone(start, start.tzinfo, seconds)


@cache
def _named_zone(name: str) -> ZoneInfo:
    return ZoneInfo(next((known for known in available_timezones() if known.lower() == name.lower()), name))


def _in_zone(time: datetime, zone: tzinfo, later_s: float = 0.0) -> datetime:
    try:
        return (time.astimezone(UTC) + timedelta(seconds=later_s)).astimezone(zone)
    except OverflowError:
        raise EarmarkError(f"a recording that starts on {time.date()} runs off the calendar") from None


def _noted_time(metadata: Mapping[str, str]) -> datetime | None:
    """From the tags that say when recording began."""
    texts = [
        *(found[1] for found in _GUANO.finditer(metadata.get("guano", ""))),
        *(found.expand(r"\4-\3-\2 \1\5") for text in metadata.values() for found in _AUDIOMOTH.finditer(text)),
        metadata.get("origination", ""),
        f"{metadata.get('date', '')} {metadata.get('creation_time', '')[:9]}",  # Broadcast WAV's, once converted
        metadata.get("com.apple.quicktime.creationdate", ""),
    ]
    return next(filter(None, (_if_set(find_time(text)) for text in texts)), None)


def _creation_time(metadata: Mapping[str, str]) -> datetime | None:
    time = _if_set(find_time(metadata.get("creation_time", "")))
    if time and "com.android.version" in metadata:  # Android writes it as it closes the file
        return time_after(time, -round(float(metadata.get("duration_s", 0))))
    return time


def _if_set(time: datetime | None) -> datetime | None:
    return time if time and time.year >= _FIRST_YEAR else None


def _comes_twice(time: datetime, zone: tzinfo) -> bool:
    return time.replace(tzinfo=zone).timestamp() < time.replace(tzinfo=zone, fold=1).timestamp()


def _settle_repeated_hour(time: datetime, zone: tzinfo, path: Path) -> datetime:
    """A file that was last written before the hour came again is from the first. Others keep only the local time."""
    first, second = (time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    with suppress(OSError):
        if first.timestamp() <= path.stat().st_mtime < second.timestamp():
            return first
    return time
