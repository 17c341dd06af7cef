import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from earmark import DataError
from earmark.audio.intervals import IntervalLevels
from earmark.model.events import Event
from earmark.store import reading, writing
from earmark.store.clock import from_clock, to_clock
from earmark.store.corrections import correct, corrections
from earmark.store.database import Store
from earmark.store.identity import identify
from earmark.store.totals import totals

NOON = datetime(2026, 9, 7, 12)
NOON_S = to_clock(NOON)[0]
SETTINGS = {"model": "test", "labels": ["dog", "siren"]}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "project/site.db", create=True) as store:
        yield store


def event(onset, offset, label="dog", score=0.9, level_db=-30.0):
    return Event(onset, offset, label, score, level_db + 10, level_db)


def analyse(store, name, events, start=NOON, duration_s=600, settings=SETTINGS, kind="events"):
    path = store.folder / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(name.encode() * 5000)
    with store.transaction():
        file = identify(store, path)
        analysis = writing.begin_analysis(store, file, kind, settings, start=start, duration_s=duration_s)
        writing.add_coverage(store, analysis, 0, duration_s)
        return writing.add_events(store, analysis, events)


def is_known(store, path, settings=SETTINGS):
    _, used = writing.current_analysis(store, identify(store, path), "events") or (None, None)
    return used == settings


def spans(store, **filters):
    return [(item.onset, item.offset, item.label, item.verdict) for item in reading.events(store, **filters)]


def test_corrections_outlast_another_analysis(store):
    ids = analyse(store, "a.wav", [event(1, 3), event(10, 12), event(20, 22), event(30, 32)])
    correct(store, ids[0], "rejected")
    correct(store, ids[1], "relabelled", "fox")
    correct(store, ids[2], "confirmed")
    louder = SETTINGS | {"calibration_db": 100}
    analyse(store, "a.wav", [event(0.8, 3.2), event(10, 18), event(40, 41)], NOON + timedelta(hours=1), 600, louder)
    assert spans(store) == [
        (1, 3, "dog", "rejected"),
        (10, 12, "fox", "relabelled"),
        (12, 18, "dog", None),
        (20, 22, "dog", "confirmed"),
        (40, 41, "dog", None),
    ]
    assert [item.leq_db for item in corrections(store)] == [70, 70, 70]
    assert totals(store, "hour") == [(NOON_S + 3600, "dog", 3, 9), (NOON_S + 3600, "fox", 1, 2)]
    correct(store, ids[1], None)
    assert totals(store, "hour") == [(NOON_S + 3600, "dog", 4, 11)]
    with pytest.raises(DataError, match="analysed again"):
        correct(store, ids[3], "confirmed")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0, 1)])
def test_an_event_across_files_is_one(store, order):
    found = [[event(590, 600, level_db=-20)], [event(0, 600, score=0.95)], [event(0, 5), event(0, 4, "siren")]]
    for index in order:
        analyse(store, f"{index}.wav", found[index], NOON + timedelta(seconds=600 * index))
    whole, siren = reading.events(store)
    assert (whole.onset, whole.offset, whole.score, siren.label) == (590, 1205, 0.95, "siren")
    assert whole.leq_db == pytest.approx(10 * np.log10((10 * 1e-2 + 605 * 1e-3) / 615), abs=0.05)
    assert reading.events(store, since=NOON_S + 1201, labels=["dog"]) == [whole]
    assert totals(store, "day", labels=["dog"])[0][2:] == (1, 615)
    correct(store, whole.id, "rejected")
    assert (len(corrections(store)), totals(store, "day", labels=["dog"])) == (3, [])


def test_events_do_not_join_over_a_pause_or_between_recorders(store):
    analyse(store, "north/0.wav", [event(590, 600)])
    analyse(store, "south/1.wav", [event(0, 5)], NOON + timedelta(seconds=600))
    analyse(store, "north/1.wav", [event(0, 5)], NOON + timedelta(seconds=610))
    assert len(reading.events(store)) == 3


@pytest.mark.parametrize("seed", range(3))
def test_totals_are_those_of_counting_every_second(store, seed):
    rng, heard = np.random.default_rng(seed), np.zeros((2, 4 * 3600), bool)
    for index, source in enumerate(["north", "south"]):
        found = [event(at, at + int(rng.integers(1, 2000))) for at in rng.integers(10_000, size=6).tolist()]
        analyse(store, f"{source}/2026-09-07/a.wav", found, duration_s=4 * 3600)
        for item in found:
            heard[index, item.onset : item.offset] = True
    for source, seconds in ((None, heard.any(axis=0)), ("south", heard[1])):
        expected = {NOON_S + 3600 * hour: total for hour, total in enumerate(seconds.reshape(4, -1).sum(1)) if total}
        for min_score in (None, 0.9):
            assert {row[0]: row[3] for row in totals(store, "hour", source=source, min_score=min_score)} == expected


def test_the_clock_follows_daylight_saving(store):
    start = datetime(2026, 3, 29, 1, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    analyse(store, "a.wav", [event(3000, 3001)], start, 3600)
    [found] = reading.events(store)
    assert from_clock(found.clock_s, found.utc_offset_s).isoformat() == "2026-03-29T03:20:00+02:00"
    hours = {from_clock(span.clock_s + 1).hour: round(span.offset - span.onset) for span in reading.coverage(store)}
    assert hours == {1: 1800, 3: 1800}


def test_a_file_is_known_when_moved_or_grown_and_not_when_replaced(store, tmp_path):
    [event_id] = analyse(store, "card/a.wav", [event(1, 2)])
    correct(store, event_id, "confirmed")
    assert not is_known(store, store.folder / "card/a.wav", {"model": "another"})
    path = (store.folder / "card").rename(store.folder / "disk") / "a.wav"
    assert is_known(store, path)
    assert reading.audio_path(store, 1) == path
    path.write_bytes(b"new header" + path.read_bytes()[10:] + b"more")
    assert not is_known(store, path)
    analyse(store, "disk/a.wav", [event(1, 2)])
    assert len(reading.recordings(store)) == 1
    path.write_bytes(b"x" * path.stat().st_size)
    analyse(store, "disk/a.wav", [event(5, 6)])
    assert spans(store) == [(1, 2, "dog", "confirmed"), (5, 6, "dog", None)]
    assert reading.audio_path(store, 1) is None
    store.close()
    with Store(shutil.copytree(store.folder, tmp_path / "copy") / "site.db") as copy:
        assert is_known(copy, tmp_path / "copy/disk/a.wav")


def test_a_live_source_appends_and_forgets(store):
    analysis = writing.begin_live(store, "yard", SETTINGS, NOON)
    for at in (0, 10, 20, 40):
        writing.add_coverage(store, analysis, at, at + 10)
        [event_id] = writing.add_events(store, analysis, [event(at, at + 1)])
        writing.add_levels(store, analysis, [IntervalLevels(at, at + 10, 10, 50, 60, 55, 40, 80, False, b"")])
    correct(store, event_id - 3, "confirmed")
    writing.forget_before(store, NOON_S + 20)
    assert [(span.onset, span.offset) for span in reading.coverage(store)] == [(20, 30), (40, 50)]
    assert [item.onset for item in reading.events(store)] == [0, 20, 40]
    assert [row.onset for row in reading.levels(store, source="yard")] == [20, 40]
    assert totals(store, "hour") == [(NOON_S, "dog", 3, 3)]


def test_several_writers_make_and_fill_one_store(tmp_path):
    def write(writer):
        with Store(tmp_path / "site.db", create=True) as store:
            for index in range(5):
                analyse(store, f"{writer}-{index}.wav", [event(1, 2)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    with Store(tmp_path / "site.db") as store:
        assert totals(store, "hour") == [(NOON_S, "dog", 20, 1)]


def test_a_kill_loses_only_the_open_transaction(store):
    analyse(store, "a.wav", [event(1, 2)])
    program = """if True:
        import os, sys
        from earmark.store.database import Store
        with Store(sys.argv[1]).transaction() as sql:
            sql.execute("DELETE FROM events")
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", program, store.path]).returncode == -9
    assert spans(store) == [(1, 2, "dog", None)]


def test_a_full_disk_keeps_the_earlier_analysis(store):
    analyse(store, "a.wav", [event(1, 2)])
    store.query("PRAGMA max_page_count = 1")
    with pytest.raises(DataError, match="disk is full"):
        analyse(store, "a.wav", [event(at, at + 1) for at in range(2000)])
    assert spans(store) == [(1, 2, "dog", None)]


def test_what_is_no_store_of_ours_is_refused_and_left_alone(store, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"RIFF")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE birds (name)")
    store.query("PRAGMA user_version = 99")
    for path, cause in ((tmp_path / "a.wav", "not an"), (tmp_path / "other.db", "another"), (store.path, "newer")):
        before = path.read_bytes()
        with pytest.raises(DataError, match=cause):
            Store(path, create=True)
        assert path.read_bytes() == before
