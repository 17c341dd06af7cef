"""When a recording started, as its recorder tells."""

import re
from datetime import datetime
from pathlib import Path

_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)-?(\d\d)-?(\d\d)[_T$ -]?(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)(Z(?![a-z])|\+\d{4}(?!\d))?"
)
_AUDIOMOTH = re.compile(r"Recorded at (\d\d):(\d\d):(\d\d) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)")


def recording_start(path: Path, comment: str = "") -> datetime | None:
    """From a name such as 20260903_193130.WAV, or an AudioMoth's comment. It has a UTC offset only if one is stated."""
    stated = None
    if noted := _AUDIOMOTH.search(comment):
        hour, minute, second, day, month, year, sign, offset_hours, offset_minutes = noted.groups("")
        offset = f"{sign or '+'}{offset_hours:0>2}{offset_minutes:0>2}"
        stated = _parse(year, month, day, hour, minute, second, offset)
    named = _parse(*found.groups("")) if (found := _NAME.search(path.stem)) else None
    # The name wins, since a piece cut from a recording keeps the whole's comment.
    if named and stated and not named.tzinfo:
        return named.replace(tzinfo=stated.tzinfo)
    return named or stated


def _parse(*parts: str) -> datetime | None:
    try:
        return datetime.fromisoformat(f"{''.join(parts[:3])}T{''.join(parts[3:])}")
    except ValueError:
        return None
