"""Events per hour and day. A moment that two recorders heard counts once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from earmark.store.clock import DAY_S, HOUR_S, periods
from earmark.store.database import Store
from earmark.store.reading import OWNERS, event_conditions, where

Period = Literal["hour", "day"]

_PERIOD_S = {"hour": HOUR_S, "day": DAY_S}
_ALL_SOURCES = 0


class Total(NamedTuple):
    clock_s: int
    label: str
    events: int
    """Those that began in the period."""
    seconds: float


def totals(
    store: Store,
    period: Period,
    *,
    since: float | None = None,
    until: float | None = None,
    source: str | None = None,
    labels: Iterable[str] | None = None,
    min_score: float | None = None,
) -> list[Total]:
    """Without rejected events. `since` and `until` should be whole hours."""
    period_s = _PERIOD_S[period]
    if min_score:
        tallies = _tally(_counted(store, event_conditions(store, since, until, source, labels, min_score)), period_s)
        return sorted(
            Total(clock_s, label, int(count), seconds)
            for (clock_s, label), (count, seconds) in tallies.items()
            if (since is None or clock_s + period_s > since) and (until is None or clock_s < until)
        )
    clause, *parameters = where(
        {
            "source_id = ?": _ALL_SOURCES if source is None else None,
            "source_id = (SELECT id FROM sources WHERE name = ?)": source,
            "clock_s >= ?": since,
            "clock_s < ?": until,
            "label IN (SELECT value FROM json_each(?))": None if labels is None else list(labels),
        }
    )
    start = f"clock_s - (clock_s % {period_s} + {period_s}) % {period_s}"  # SQL's remainder is negative before 1970
    statement = (
        f"SELECT {start}, label, sum(events), sum(seconds) FROM hour_totals {clause} GROUP BY 1, 2 ORDER BY 1, 2"
    )
    return list(map(Total._make, store.query(statement, *parameters)))


def refresh_totals(store: Store, first_s: float, last_s: float) -> None:
    """Count again the hours that this span touches, after its events have changed."""
    since, until = first_s // HOUR_S * HOUR_S, (last_s // HOUR_S + 1) * HOUR_S
    with store.transaction() as sql:
        groups = defaultdict(list, {_ALL_SOURCES: _counted(store, event_conditions(store, since, until))})
        for row in groups[_ALL_SOURCES]:
            groups[row[0]].append(row)
        sql.execute(
            """DELETE FROM hour_totals
            WHERE source_id IN (SELECT id FROM sources UNION SELECT ?) AND clock_s >= ? AND clock_s < ?""",
            (_ALL_SOURCES, since, until),
        )
        sql.executemany(
            "INSERT INTO hour_totals VALUES (?, ?, ?, ?, ?)",
            (
                (source_id, clock_s, label, *tally)
                for source_id, rows in groups.items()
                for (clock_s, label), tally in _tally(rows, HOUR_S).items()
                if since <= clock_s < until
            ),
        )


def _counted(store: Store, conditions: dict[str, object]) -> list[Any]:
    clause, *parameters = where(conditions)
    return store.query(
        f"""SELECT s.id, t.label, t.clock_s, t.offset - t.onset, t.continues IS NULL FROM events t {OWNERS}
        {clause} AND t.clock_s IS NOT NULL AND t.verdict IS NOT 'rejected' ORDER BY t.clock_s""",
        *parameters,
    )


def _tally(rows: Iterable[Any], period_s: int) -> dict[tuple[int, str], list[float]]:
    """Takes source, label, clock, length and whether it counts as an event, in order of time."""
    tallies: dict[tuple[int, str], list[float]] = defaultdict(lambda: [0, 0.0])
    counted_until: dict[str, float] = {}
    for _, label, clock_s, length_s, is_event in rows:
        own_s = int(clock_s // period_s) * period_s
        tally = tallies[own_s, label]
        tally[0] += is_event
        first_s, last_s = max(clock_s, counted_until.get(label, clock_s)), clock_s + length_s
        if last_s <= first_s:
            continue
        counted_until[label] = last_s
        if last_s <= own_s + period_s:
            tally[1] += last_s - first_s
        else:
            for start_s, seconds in periods(first_s, last_s, period_s):
                tallies[start_s, label][1] += seconds
    return tallies
