"""Clock times, statuses and the caller's queue, with sources that the tests feed by hand."""

import time
from datetime import datetime

import numpy as np
import pytest

import earmark
from earmark import AudioError
from earmark.audio.live.arrivals import Chunk
from earmark.monitoring import notices
from earmark.monitoring.clock import LiveClock
from tests import sounds
from tests.live import HandFed, started

EPOCH_S = 1_800_000_000


def stamped(duration_s, arrived_s, step_s=0):
    return Chunk(np.empty(round(duration_s * 1000)), 1000, 8, arrived_s, EPOCH_S + arrived_s + step_s)


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
def test_times_follow_the_clock_through_drift_and_delays_and_never_go_back(drift):
    rng, clock, times_s = np.random.default_rng(0), LiveClock(0, stamped(0.2, 0.2)), []
    for end_s in np.arange(1, 18_000) * 0.2:
        late_s = rng.exponential(0.1) + (5 - end_s % 100 if end_s % 100 < 5 else 0)
        assert clock.observe(stamped(0.2, end_s * (1 + drift) + late_s), end_s) == 0
        times_s.append(clock.time(end_s).timestamp())
        assert times_s[-1] - EPOCH_S == pytest.approx(end_s * (1 + drift), abs=0.4)
    assert np.diff(times_s).min() > 0
    assert clock.time(200).timestamp() == pytest.approx(times_s[999], abs=0.03)


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_times_follow_a_clock_that_is_set(step_s):
    clock = LiveClock(0, stamped(1, 1))
    assert [round(clock.observe(stamped(1, end_s, step_s * (end_s > 2)), end_s)) for end_s in (1, 2, 3, 4)] == [
        0,
        0,
        step_s,
        0,
    ]
    assert [clock.time(second).timestamp() - EPOCH_S for second in (1, 4)] == [1, 4 + step_s]


def test_a_new_connection_begins_after_the_last_unless_the_clock_was_set_far_back():
    ended = LiveClock(0, stamped(1, 1)).time(10)
    starts = [LiveClock(10, stamped(1, 11, step_s), ended).time(0) for step_s in (2, -2, -60)]
    assert [(start - ended).total_seconds() for start in starts] == pytest.approx([2, 0.001, -60], abs=1e-4)


def test_a_burst_is_dated_by_its_arrival_not_by_when_it_is_read(model):
    parts = np.split(sounds.siren(), 20)
    arrived = {"arrived_s": time.monotonic() - 5, "unix_s": time.time() - 5}
    source = HandFed().give(*(Chunk(part, sounds.RATE_HZ, **arrived) for part in parts), None)
    with started(model, source) as told:
        start, end = (notice.event for notice in told.to_the_end().notices)
    assert start.onset_time == end.onset_time
    assert end.onset_time.timestamp() == pytest.approx(arrived["unix_s"] - 4 + end.onset, abs=0.01)


def test_audio_that_trickles_in_gives_the_levels_of_a_file(model, scene, scene_file, tmp_path):
    with started(model, source := HandFed(labels=None)) as told:
        for part in np.split(scene, 150):
            source.give(part)
            time.sleep(0.003)
        source.give(None)
        told.to_the_end()
    [recording] = earmark.detect(scene_file, model=model, start=datetime(2026, 1, 1), store=tmp_path / "site.db")
    assert [(event.laeq_db, event.lafmax_db) for event in told.events] == [
        pytest.approx((event.laeq_db, event.lafmax_db), abs=0.11) for event in recording.events
    ]


def test_falling_behind_is_told_and_changes_no_event(model, scene, scene_file):
    late = {"stall_s": 600, "arrived_s": time.monotonic() - 20, "unix_s": time.time() - 20}
    source = HandFed(labels=None).give(*(Chunk(part, sounds.RATE_HZ, **late) for part in np.split(scene, 150)))
    with started(model, source) as told:
        told.told("s behind the audio")
        told.until(lambda: source.give(scene[:10] * 0) and "has caught up" in told.warnings)
        told.stop()
    assert [(event.label, event.onset) for event in told.events] == [
        (event.label, event.onset) for event in model.detect(scene_file)
    ]


def test_a_source_that_hangs_goes_offline_and_its_event_ends(model):
    source = HandFed().give(Chunk(sounds.siren(), sounds.RATE_HZ, stall_s=0.1))
    with started(model, source) as told:
        for outages in (1, 2):
            told.told("lost audio", outages)
            assert (len(told.events), told.listener.sources[0].status) == (outages, "offline")
            source.give(Chunk(sounds.siren(), sounds.RATE_HZ, stall_s=0.1))
    assert told.events[1].onset_time >= told.events[0].offset_time


def test_unattended_a_source_is_waited_for_and_one_that_cannot_work_stops_no_other(model):
    late, wrong = HandFed("late"), HandFed("wrong", channel=2).give(sounds.siren())
    late.give(AudioError("no answer"), sounds.siren())
    with started(model, late, wrong, HandFed("file").give(None), unattended=True) as told:
        told.told("came to its end; it is not tried again")
        told.told("wrong: lost audio")
        told.until(lambda: told.notices)
        assert [source.status for source in told.listener.sources] == ["online", "offline", "offline"]
    assert "late: no audio" in told.warnings and "there is no channel 2" in told.warnings


@pytest.mark.parametrize("stored", [False, True])
def test_a_slow_caller_loses_nothing_unless_a_store_has_it_all(model, scene, tmp_path, monkeypatch, stored):
    monkeypatch.setattr(notices, "MAX_UNREAD", 2)
    with started(model, HandFed().give(scene, None), store=tmp_path / "site.db" if stored else None) as told:
        assert told.listener._service.wait(30 if stored else 0.5) == stored
        told.to_the_end()
    assert (len(told.notices), "lacks 2 starts" in told.warnings) == ((2, True) if stored else (4, False))
