"""Each day's background level, against which an officer judges a noise."""

from itertools import groupby
from typing import Any

from earmark.audio.intervals import IntervalLevels, merge
from earmark.reviewing.diary.calendar import Calendar
from earmark.reviewing.diary.episodes import has_comparable_levels
from earmark.store.clock import DAY_S
from earmark.store.database import Store
from earmark.store.reading import OWNERS, where


def background_levels(
    store: Store, calendar: Calendar, since: float | None, until: float | None, source: str | None
) -> dict[int, float]:
    """LA90 by the day's number since 1970, from the levels that were measured while events were searched for."""

    def day_of(row: Any) -> int:
        return int(calendar.local(row[0] + 1e-3)[0] // DAY_S)

    # A recorder's own clock may be up to a day from the calendar's.
    clause, *parameters = where(
        {"t.clock_s >= ? - 86400": since, "t.clock_s < ? + 86400": until, "s.name = ?": source, "a.kind = ?": "events"}
    )
    rows = store.rows(
        f"""SELECT {calendar.instant_sql}, {", ".join(f"t.{name}" for name in IntervalLevels._fields)}
        FROM levels t {OWNERS} {clause} AND t.clock_s IS NOT NULL AND length(t.detail) AND t.covered_s > 0
        AND {has_comparable_levels(store)} ORDER BY 1""",
        *parameters,
    )
    return {
        day: round(merge([IntervalLevels._make(row[1:]) for row in of_day]).la90_db, 1)
        for day, of_day in groupby(rows, day_of)
    }
