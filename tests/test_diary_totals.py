"""Episodes and daily totals, from stores whose events are made up."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from earmark import EarmarkError
from earmark.reviewing.diary.days import QuietHours
from earmark.reviewing.diary.entries import DiarySelection, Entries
from earmark.reviewing.diary.episodes import episodes
from earmark.store.corrections import correct
from tests.test_store import NOON, NOON_S, SETTINGS, analyse, event
from tests.test_store import store as store

NIGHT = QuietHours.parse("22:00-07:00")
BERLIN = ZoneInfo("Europe/Berlin")


def days(store, gap_s=30, quiet_hours=None):
    return Entries(store, DiarySelection(gap_s, quiet_hours, None, None, None, None, None)).days


def test_a_pause_longer_than_the_gap_ends_an_episode(store):
    ids = analyse(store, "a.wav", [event(0, 2), event(32, 34, level_db=-9), event(65, 66), event(1, 3, "siren")])
    found = [(item.label, item.length_s, item.sound_s, item.events, item.loudest.id) for item in episodes(store)]
    assert found == [("dog", 34, 4, 2, ids[1]), ("siren", 2, 2, 1, ids[3]), ("dog", 1, 1, 1, ids[2])]
    assert len(episodes(store, 31, labels=["dog"])) == 1
    correct(store, ids[0], "rejected")
    correct(store, ids[1], "confirmed")
    correct(store, ids[3], "relabelled", "fox")
    assert [
        (row.label, row.episodes, row.checked_episodes, row.minutes, row.recorded_minutes) for row in days(store)
    ] == [
        ("dog", 2, 1, 0.05, 10),
        ("fox", 1, 1, 0.03, 10),
    ]


def test_a_period_gets_whole_episodes(store):
    analyse(store, "a.wav", [event(at, at + 1) for at in range(0, 30_000, 20)], duration_s=30_000)
    assert episodes(store, since=NOON_S + 15_000, until=NOON_S + 15_001) == episodes(store)


@pytest.mark.parametrize("seed", range(3))
def test_rows_are_those_of_counting_every_second(store, seed):
    rng, seconds = np.random.default_rng(seed), 3 * 86_400
    heard, recorded = np.zeros((2, seconds), bool)
    for index in range(8):
        first, length = int(rng.integers(seconds - 30_000)), int(rng.integers(5_000, 30_000))
        found = [event(at, at + int(rng.integers(1, 200))) for at in rng.integers(length - 200, size=60).tolist()]
        analyse(store, f"recorder{index}/a.wav", found, datetime(2026, 9, 7) + timedelta(seconds=first), length)
        recorded[first : first + length] = True
        for item in found:
            heard[first + item.onset : first + item.offset] = True
    inside, loud = heard.copy(), np.flatnonzero(heard)
    for at in np.flatnonzero(np.diff(loud) <= 301):
        inside[loud[at] : loud[at + 1]] = True
    quiet = (np.arange(seconds) // 3600 + 2) % 24 < 9
    rows = days(store, 300, NIGHT)
    assert len(rows) >= 2
    for row in rows:
        day = slice((row.date.day - 7) * 86_400, (row.date.day - 6) * 86_400)
        masks = inside & recorded, heard, inside & recorded & quiet, recorded, recorded & quiet
        got = row.minutes, row.sound_minutes, row.quiet_minutes, row.recorded_minutes, row.quiet_recorded_minutes
        assert [value or 0 for value in got] == pytest.approx([mask[day].sum() / 60 for mask in masks], abs=0.01)
        assert (row.episodes or 0) == (np.diff(inside.astype(int), prepend=0) == 1)[day].sum()


def test_what_was_not_recorded_or_searched_is_not_quiet(store):
    analyse(store, "a.wav", [event(1, 2)])
    analyse(store, "c.wav", [], NOON + timedelta(days=2))
    analyse(store, "d.wav", [], NOON + timedelta(days=3), settings=SETTINGS | {"labels": ["siren"]})
    analyse(store, "reset.wav", [], datetime(1970, 1, 1, 12))
    analyse(store, "untimed.wav", [event(1, 2)], None)
    assert [
        (row.date.day, row.episodes, row.quiet_minutes, row.recorded_minutes) for row in days(store, 30, NIGHT)
    ] == [
        (1, 0, None, 10),
        (7, 1, None, 10),
        (8, None, None, 0),
        (9, 0, None, 10),
        (10, None, None, 0),
    ]


def test_the_day_on_which_clocks_go_back_has_25_hours(store):
    start = datetime(2026, 10, 25, tzinfo=BERLIN)
    analyse(store, "a.wav", [event(at, at + 60) for at in (2.5 * 3600, 3.5 * 3600)], start, 25 * 3600)
    [row] = days(store, 30, NIGHT)
    assert (row.date, row.episodes, row.minutes) == (date(2026, 10, 25), 2, 2)
    assert (row.recorded_minutes, row.quiet_recorded_minutes) == (1500, 600)
    assert [item.start.isoformat()[11:] for item in episodes(store)] == ["02:30:00+02:00", "02:30:00+01:00"]


def test_recorders_on_different_clocks_hear_one_episode(store):
    start = datetime(2026, 9, 7, 12, tzinfo=BERLIN)
    analyse(store, "phone/a.wav", [event(0, 3600)], start, 3600)
    analyse(store, "moth/a.wav", [event(0, 3000)], (start + timedelta(seconds=60)).astimezone(UTC), 3000)
    [row] = days(store)
    assert (row.episodes, row.minutes, row.recorded_minutes) == (1, 60, 60)


@pytest.mark.parametrize("text", ["22:00-07:00", "22-7", "10pm - 7AM", "22.00 to 07.00", "2200\N{EN DASH}0700"])
def test_quiet_hours_as_people_write_them(text):
    assert QuietHours.parse(text) == (22 * 3600, 7 * 3600)


@pytest.mark.parametrize("text", ["night", "22:00", "25-7", "22:61-7", "7-7", "13pm-7am"])
def test_wrong_quiet_hours_are_refused(text):
    with pytest.raises(EarmarkError, match="22:00-07:00"):
        QuietHours.parse(text)
