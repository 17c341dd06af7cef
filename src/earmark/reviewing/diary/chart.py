"""The document's picture: a strip for each day, which shows what was recorded and when the sound was heard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from earmark.reviewing.diary.calendar import Calendar, Stretch, Stretches
from earmark.reviewing.diary.days import QuietHours
from earmark.store.clock import DAY_S

_EPOCH = date(1970, 1, 1).toordinal()
_THINNEST_S = 100  # about a fifth of a millimetre on paper


def day_strips(
    calendar: Calendar,
    recorded: Stretches,
    heard: Iterable[Stretch],
    days: Iterable[date],
    quiet_hours: QuietHours | None,
) -> Iterator[str]:
    """One SVG picture for each of `days`. Hatching shows through wherever nothing was recorded."""
    recorded_by_day, heard_by_day = _by_day(calendar, recorded), _by_day(calendar, heard)
    hours = "".join(f"M{hour * 3600} 0v10" for hour in range(3, 24, 3))
    quiet = _path("quiet", quiet_hours.parts, 8.6) if quiet_hours else ""
    for day in days:
        number = day.toordinal() - _EPOCH
        marks = Stretches((first, max(last, first + _THINNEST_S)) for first, last in heard_by_day[number])
        yield (
            f'<svg class="strip" viewBox="0 0 {DAY_S} 10" preserveAspectRatio="none" aria-hidden="true">'
            f'{_path("recorded", recorded_by_day[number])}<path class="hours" d="{hours}"/>{_path("heard", marks)}'
            f"{quiet}</svg>"
        )


def _by_day(calendar: Calendar, stretches: Iterable[Stretch]) -> dict[int, list[Stretch]]:
    parts = defaultdict(list)
    for stretch in stretches:
        for day, first_s, last_s in calendar.by_day(*stretch):
            parts[day].append((first_s, last_s))
    return parts


def _path(kind: str, spans: Iterable[Stretch], top: float = 0) -> str:
    boxes = "".join(f"M{first:.0f} {top}H{last:.0f}V10H{first:.0f}z" for first, last in spans)
    return f'<path class="{kind}" d="{boxes}"/>'
