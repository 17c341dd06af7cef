"""One line of time for all of a store's recorders, on which an hour that the clock repeats is still two hours."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from earmark.store.clock import DAY_S
from earmark.store.database import Store
from earmark.store.reading import coverage

Stretch = tuple[float, float]
"""From one instant to another."""


class Calendar:
    """Turns the store's clock times into instants, and instants into the local time of the place.

    An instant is UTC in seconds since 1970. If any recording's offset from UTC is unknown, it is the local clock.
    """

    def __init__(self, store: Store) -> None:
        spans = [span for span in coverage(store) if span.clock_s is not None]
        self.knows_utc = all(span.utc_offset_s is not None for span in spans) and bool(spans)
        self._changes, self._offsets_s = [-math.inf], [0]
        if not self.knows_utc:
            return
        timed = sorted((self.instant(span.clock_s, span.utc_offset_s), span) for span in spans)
        ends = {span.source: instant + span.offset - span.onset for instant, span in timed}
        # Where recorders disagree on the local time, the first one's clock holds for as long as it records.
        leader = timed[0][1]
        self._offsets_s = [leader.utc_offset_s or 0]
        for instant, span in timed:
            if span.source == leader.source or instant >= ends[leader.source] - 2:
                leader = span
                if span.utc_offset_s != self._offsets_s[-1]:
                    self._changes.append(instant)
                    self._offsets_s.append(span.utc_offset_s or 0)

    def instant(self, clock_s: float | None, utc_offset_s: int | None) -> float:
        return (clock_s or 0) - ((utc_offset_s or 0) if self.knows_utc else 0)

    @property
    def instant_sql(self) -> str:
        """The same, of a row `t`."""
        return "t.clock_s - coalesce(t.utc_offset_s, 0)" if self.knows_utc else "t.clock_s"

    def local(self, instant: float) -> tuple[float, int | None]:
        """The clock, and its offset from UTC."""
        offset_s = self._offsets_s[bisect_right(self._changes, instant) - 1]
        return instant + offset_s, offset_s if self.knows_utc else None

    def by_day(self, first: float, last: float) -> Iterator[tuple[int, float, float]]:
        """The parts of a stretch, each as a day's number since 1970 and two times of that day in seconds."""
        while first < last - 1e-5:
            following = bisect_right(self._changes, first)
            day, second = divmod(first + self._offsets_s[following - 1], DAY_S)
            change = self._changes[following] if following < len(self._changes) else math.inf
            end = max(first + 1e-5, min(last, first + DAY_S - second, change))
            yield int(day), second, second + end - first
            first = end


class Stretches:
    """Stretches of time, in which what overlaps counts once."""

    def __init__(self, stretches: Iterable[Stretch]) -> None:
        self._firsts: list[float] = []
        self._lasts: list[float] = []
        for first, last in sorted(stretches):
            if self._lasts and first <= self._lasts[-1] + 1e-3:
                self._lasts[-1] = max(self._lasts[-1], last)
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __iter__(self) -> Iterator[Stretch]:
        return zip(self._firsts, self._lasts, strict=True)

    def within(self, first: float, last: float) -> Iterator[Stretch]:
        at = bisect_right(self._lasts, first)
        while at < len(self._firsts) and self._firsts[at] < last:
            yield max(first, self._firsts[at]), min(last, self._lasts[at])
            at += 1
