"""A store of made-up events, for a tenth of a year and a year: opening it, adding to it, and its diary.

python -m benchmarks.store
"""

import sys
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np

import earmark
from benchmarks.timing import median_s, run, save
from earmark.store import reading, writing
from earmark.store.clock import DAY_S, HOUR_S, to_clock
from earmark.store.database import Store
from earmark.store.identity import FileIdentity
from earmark.store.totals import refresh_totals, totals

FIRST = datetime(2026, 1, 1)
LABELS = [f"class_{number}" for number in range(10)]
EPISODES_PER_HOUR, EVENTS_PER_EPISODE = 10, 23


def begin_hour(store: Store, hour: int) -> writing.Analysis:
    file = FileIdentity(store.folder / f"yard/{hour}.flac", 1, 1, str(hour))
    start = FIRST + timedelta(hours=hour)
    analysis = writing.begin_analysis(store, file, "events", {"labels": LABELS}, start=start, duration_s=HOUR_S)
    writing.add_coverage(store, analysis, 0, HOUR_S)
    return analysis


def onsets(rng: np.random.Generator) -> list[tuple[float, str]]:
    starts, labels = rng.uniform(0, 3400, EPISODES_PER_HOUR).tolist(), rng.choice(LABELS, EPISODES_PER_HOUR).tolist()
    return [
        (at + 6 * step, label) for at, label in zip(starts, labels, strict=True) for step in range(EVENTS_PER_EPISODE)
    ]


def fill(store: Store, day_count: int) -> None:
    """Events go in as plain rows, so that making the store takes seconds."""
    rng, first_s = np.random.default_rng(0), to_clock(FIRST)[0]
    with store.transaction() as sql:
        for hour in range(24 * day_count):
            own = begin_hour(store, hour).id, first_s + hour * HOUR_S
            sql.executemany(
                """INSERT INTO events
                VALUES (NULL, ?1, ?3, ?3 + 2, ?2 + ?3, NULL, ?4, ?4, 0.9, -9, -30, -31, -20, NULL, NULL)""",
                (own + event for event in onsets(rng)),
            )
        for day in range(day_count):
            refresh_totals(store, first_s + day * DAY_S, first_s + (day + 1) * DAY_S - 1)


def open_store(path: Path) -> None:
    """What a first look needs: the period, every day's totals and recorded time, and the last day's events."""
    with Store(path) as store:
        reading.coverage(store), reading.sources(store), reading.failures(store)
        reading.events(store, since=totals(store, "day")[-1].clock_s)


def add_hour(store: Store, hour: int) -> None:
    events = [earmark.Event(at, at + 2, label, 0.9, -9, -30) for at, label in onsets(np.random.default_rng(0))]
    with store.transaction():
        writing.add_events(store, begin_hour(store, hour), events)


def measure(folder: Path, day_count: int) -> dict:
    path = folder / f"{day_count}.db"
    with Store(path, create=True) as store:
        fill(store, day_count)
        [(event_count,)] = store.query("SELECT count(*) FROM events")
        add_s = median_s(lambda: add_hour(store, 24 * day_count - 1))
    week = {"since": date(2026, 1, 5), "until": date(2026, 1, 11), "output": folder / f"{day_count}.html"}
    command = sys.executable, "-m", "earmark", "diary", path
    return {
        "events": event_count,
        "size_mb": round(path.stat().st_size / 1e6),
        "open_s": median_s(lambda: open_store(path)),
        "add_an_hour_s": add_s,
        "document_of_a_week_s": median_s(lambda: earmark.diary(path, **week), 1, warm_up=False),
        "diary_command_on_all_days_s": median_s(lambda: run(*command), 1, warm_up=False),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save("store", {f"{day_count} days": measure(Path(scratch), day_count) for day_count in (36, 365)})
