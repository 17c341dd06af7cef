"""Times in text: the names that recorders give their files, and patterns that users give."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import cache

from earmark.errors import EarmarkError

_DATE = r"(?P<year>(?:19|20)\d\d)(?:[-_.:/]?(?P<compact>\d{4})|(?P<dash>[-_.:/])(?P<month>\d\d)(?P=dash)(?P<day>\d\d))"
_BETWEEN = r"(?:-birdnet-(?:RTSP_\d+-)?|[ _]at[ _]|[T$]|[-_.,\s]{0,3})"
_TIME = (
    r"(?:(?P<digits>\d{6})(?P<milliseconds>\d{3})?"
    r"|(?<!\d)(?P<hour>\d\d?)(?:[-_.:h ](?P<minute>\d\d)[-_.:m ](?P<second>\d\d)s?|[.:h](?P<last_minute>\d\d)))"
    r"(?:(?:[.,]|[-_](?=\d{3}Z))(?P<fraction>\d{1,9}))?(?!\d)"
)
_HALF = r"(?:[-_\s]?(?P<half>[ap])\.?m\.?(?![a-z]))?"
_ZONE = (
    r"(?P<utc>(?:(?-i:Z)|[-_ ]?\(?(?:UTC|GMT))(?![a-z]))?"
    r"(?: ?(?P<offset>(?(utc)[-+]\d\d?(?:[-_:]?\d\d)?|(?:\+\d\d(?:[-_:]?\d\d)?|-\d\d:?\d\d)))(?!\d))?"
)
_STAMP = re.compile(rf"(?<!\d){_DATE}{_BETWEEN}{_TIME}{_HALF}{_ZONE}", re.IGNORECASE)
# Six digits could be a date in any order, so they count only in the names of phones that put the year first.
_SHORT_YEAR = re.compile(r"^((?:Voice|Call)(?:[ _].*)?[ _])(?=\d{6}_\d{6}(?!\d))")
_UTC_PREFIXES = ("PXL_", "GMT")  # Pixel phones and Zoom meetings
_ODD_WESTERN_OFFSETS_MIN = (-150, -210, -570)  # Newfoundland and the Marquesas

_FIELDS = {
    **dict.fromkeys("mdHIMS", r"\d\d?"),
    **dict.fromkeys("bBaA", r"[^\W\d_]+"),
    "Y": r"\d{4}",
    "y": r"\d\d",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "p": "[AaPp][Mm]",
    "z": r"Z|[-+]\d\d:?\d\d",
    "s": r"\d{10}",
}


def find_time(text: str) -> datetime | None:
    """The first date and time in `text`, if the year comes first. It has a UTC offset only if one is stated."""
    text = _SHORT_YEAR.sub(r"\g<1>20", text)
    if not (found := _STAMP.search(text)):
        return None
    date = found["compact"] or found["month"] + found["day"]
    time = found["digits"] or f"{found['hour']:0>2}{found['minute'] or found['last_minute']}{found['second'] or '00'}"
    hour, minute, second = int(time[:2]), int(time[2:4]), int(time[4:])
    if found["half"] and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    microsecond = int(f"{found['milliseconds'] or found['fraction'] or '':0<6}"[:6])
    zone = parse_offset(found["offset"] or "")
    if zone is None and (found["utc"] or text[: found.start()].endswith(_UTC_PREFIXES)):
        zone = UTC
    try:
        return datetime(int(found["year"]), int(date[:2]), int(date[2:]), hour, minute, second, microsecond, zone)
    except ValueError:
        return None


def parse_offset(text: str) -> timezone | None:
    """From such as -0300, +5:30 or +2. None unless some place keeps it, since -0001 after a time is a counter."""
    if not (found := re.fullmatch(r"([-+])(\d\d?)(?:[-_:]?(00|30|45))?", text)):
        return None
    minutes = int(found[1] + "1") * (60 * int(found[2]) + int(found[3] or 0))
    is_western = -720 <= minutes < 0 and (minutes % 60 == 0 or minutes in _ODD_WESTERN_OFFSETS_MIN)
    return timezone(timedelta(minutes=minutes)) if is_western or (found[1] == "+" and minutes <= 840) else None


@cache
def compile_format(time_format: str) -> re.Pattern[str]:
    """A pattern with one group for each of `strptime`'s codes in `time_format`."""
    parts = re.split("%(.?)", time_format)
    codes = parts[1::2]
    if wrong := [code for code in codes if code not in _FIELDS or codes.count(code) > 1]:
        known = " ".join(f"%{code}" for code in sorted(_FIELDS, key=str.lower))
        raise EarmarkError(f"the time format cannot use %{wrong[0]}; it takes each of these once: {known}")
    needs = {"year": "Yy", "month": "mbBj", "day": "dj", "hour": "HI", "AM or PM": "pH"}
    if "s" not in codes and (lacking := [name for name, ways in needs.items() if not set(ways) & set(codes)]):
        raise EarmarkError(f"the time format has no {lacking[0]}; a whole one looks like %d-%m-%Y_%H%M%S")
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (f"(?P<{code}>{_FIELDS[code]})" for code in codes)
    # Digits that run together need their full width to be told apart.
    pattern = re.sub(r"\?\)(?=\(\?P<[^p])", ")", "".join(parts))
    return re.compile(rf"(?<!\d){pattern}(?!\d)")


def read_format(found: re.Match[str]) -> datetime | None:
    fields = found.groupdict()
    if "s" in fields:
        return datetime.fromtimestamp(float(f"{fields['s']}.{fields.get('f', 0)}"), UTC)
    try:
        return datetime.strptime(" ".join(fields.values()), " ".join(f"%{code}" for code in fields))
    except ValueError:
        return None
