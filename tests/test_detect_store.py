"""`earmark.detect` and `detect --store`, on audio."""

import io
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earmark
from earmark.sinks.overview import read_overview
from earmark.store import reading
from earmark.store.corrections import correct
from earmark.store.database import Store
from tests.conftest import STORED_MODEL, need, on_a_full_disk
from tests.sounds import RATE_HZ
from tests.test_result_folder import in_a_project as in_a_project
from tests.test_result_folder import read as read

NIGHT = "card/20260907_220000.wav"


@pytest.fixture
def run(cli):
    return lambda *arguments: cli("detect", *arguments, "--model", STORED_MODEL)


@pytest.fixture
def night(scene_file):
    return shutil.copy(scene_file, NIGHT)


def test_the_calls_do_what_the_command_does(run, model, night):
    [recording] = earmark.detect("card", model=model, timezone="Europe/London")
    assert recording.events == list(model.detect(night, start=recording.start))
    assert recording.events[0].onset_time.isoformat(timespec="seconds") == "2026-09-07T22:00:02+01:00"
    for format_name in ("csv", "raven"):
        earmark.write_events(recording, text := io.StringIO(), format=format_name)
        assert text.getvalue() == run("card", "--timezone", "Europe/London", "--format", format_name).out
    with pytest.raises(earmark.EarmarkError, match="no format 'xml'"):
        earmark.write_events(recording, "out", format="xml")


def test_a_store_reads_no_recording_twice_and_keeps_corrections(run, night, read):
    first = run("card", "--store", "site.db")
    assert (run("card", "--store", "site.db").out, len(read)) == (first.out, 1)
    assert "laeq_db" not in run("card").rows[0]
    assert all(float(row["laeq_db"]) < float(row["lafmax_db"]) < 0 for row in first.rows)
    with Store("site.db") as store:
        siren, horn, *_ = reading.events(store)
        correct(store, siren.id, "rejected")
        correct(store, horn.id, "relabelled", "bus_horn")
    rows = run("card", "--store", "site.db", "--threshold", 0.6).rows
    assert [row["label"] for row in rows] == ["bus_horn", "gun_shot", "siren"]


@pytest.mark.parametrize(
    ("given", "clock"),
    [
        ("--start 2026-01-01T10:00", "2026-01-01T10:00:02"),
        ("--time-format %Y%d%m_%H%M%S", "2026-07-09T22:00:02"),
        ("--timezone Europe/London", "2026-09-07T22:00:02+01:00"),
        ("--timezone +05:30", "2026-09-07T22:00:02+05:30"),
    ],
)
def test_a_clock_that_was_given_holds_until_another_is(run, cli, night, read, given, clock):
    def first_onset(*options):
        text = run("card", "--store", "site.db", *options).rows[0]["onset_time"]
        return datetime.fromisoformat(text).isoformat(timespec="seconds")

    assert (first_onset(*given.split()), first_onset(), len(read)) == (clock, clock, 1)
    assert cli("levels", "card", "--store", "site.db", "--every", "10s").rows[0]["onset_time"][:16] == clock[:16]
    assert first_onset() == first_onset("--threshold", 0.6) == clock
    assert first_onset("--timezone", "Asia/Tokyo") == f"{clock[:19]}+09:00"
    cli("levels", "card", "--store", "site.db", "--timezone", "UTC")
    assert first_onset("--timezone", "Asia/Tokyo") == f"{clock[:19]}+09:00"
    assert first_onset("--start", "2027-01-01T00:00") == "2027-01-01T00:00:02+09:00"


def test_an_event_across_files_is_one_row_and_two_labels(run, scene):
    for start_s, samples in zip((0, 6), np.split(scene, [6 * RATE_HZ]), strict=True):
        soundfile.write(f"card/20260907_22000{start_s}.wav", samples, RATE_HZ)
    siren, *others = run("card", "--store", "site.db").rows
    first, second = [row for row in run("card").rows if row["label"] == "siren"][:2]
    assert (siren["onset"], len(others)) == (first["onset"], 3)
    assert float(siren["offset"]) == pytest.approx(6 + float(second["offset"]))
    assert run("card", "--store", "site.db", "--format", "dcase").out.count("siren") == 3
    assert run("card/20260907_220006.wav", "--store", "site.db").rows[0]["onset"] == "0.0"


def test_a_file_that_failed_is_kept_until_it_works(run, scene_file):
    Path(NIGHT).write_bytes(b"RIFF")
    assert run("card", "absent.wav", "--store", "site.db").status == 1
    with Store("site.db") as store:
        assert [(item.name, "card" in item.message) for item in reading.failures(store)] == [(NIGHT[5:], False)]
        shutil.copy(scene_file, NIGHT)
        run("card", "--store", "site.db")
        assert reading.failures(store) == []


def test_a_full_disk_is_one_line_and_loses_nothing(run, night):
    before = run("card", "--store", "site.db").out
    on_a_full_disk("detect", "card", "--store", "site.db", "--labels", "siren").refused("site.db")
    with Store("site.db") as store:
        assert len(reading.events(store)) == before.count("\n") - 1


def test_a_tone_calibrates_and_a_loud_sound_of_no_class_is_unknown(run):
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(10 * RATE_HZ) / RATE_HZ)
    soundfile.write("card/tone.wav", tone, RATE_HZ)
    soundfile.write(NIGHT, np.concatenate([tone / 1000, tone[: 3 * RATE_HZ] / 10, tone / 1000]), RATE_HZ)
    outcome = run("card", "--calibrate", "card/tone.wav", "--loud", 60, "--labels", "gun_shot")
    [row] = outcome.rows
    assert (row["label"], outcome.err) == ("unknown", "")
    assert (float(row["onset"]), float(row["lafmax_db"])) == pytest.approx((10, 74), abs=0.3)
    run("card", "--loud", 60).refused("--calibrate")


def test_files_with_no_time_are_counted_once(run, night, siren_file):
    for name in ("a", "07.09.2026 um 23h15"):
        shutil.copy(siren_file, f"card/{name}.wav")
    assert run("card").err.count("2 of 3 files had no clock time") == 1
    outcome = run("card", "--time-format", "%d.%m.%Y um %Hh%M")
    assert "1 of 3 files" in outcome.err
    assert outcome.rows[0]["onset_time"].startswith("2026-09-07T23:15:0")
    assert run("card/a.wav").err == ""


def test_a_start_at_the_end_of_the_calendar_is_refused(run, night):
    run(night, "--start", "9999-12-31T23:59:59").refused("9999")
    with pytest.raises(earmark.EarmarkError, match="date and time"):
        earmark.detect(night, start=datetime(2026, 9, 7).date())


def test_a_track_is_chosen_and_a_gap_is_not_recorded_time(run, cli, night):
    inputs = "-f", "lavfi", "-i", "anullsrc=r=22050:cl=mono:d=30", "-i", night, "-map", "0", "-map", "1"
    gap = "-filter:a:1", "aselect='not(between(t,11,22))'"
    subprocess.run([need("ffmpeg"), "-v", "error", *inputs, *gap, "-c:a", "pcm_s16le", "two.mkv"], check=True)
    assert run("two.mkv").rows == []
    assert cli("classify", "two.mkv", "--track", 2, "--model", STORED_MODEL).rows[0]["label"] == "siren"
    rows = run("two.mkv", "--track", 2, "--store", "site.db").rows
    assert [(row["label"], round(float(row["onset"]))) for row in rows[:2]] == [("siren", 3), ("siren", 23)]
    with Store("site.db") as store:
        assert [edge for span in reading.coverage(store) for edge in span[2:4]] == pytest.approx(
            [0, 11, 22, 30], abs=0.3
        )
        _, shades = read_overview(reading.array(store, 1, "overview").tobytes())
    assert np.flatnonzero(~shades.any(axis=1)).tolist() == [4, 5, 6]  # from 12 s to 21 s


def test_fewer_classes_are_answered_from_the_store_and_take_nothing_from_it(run, night, read):
    everything = run("card", "--store", "site.db").rows
    sirens = run("card", "--store", "site.db", "--labels", "siren")
    assert (sirens.rows, sirens.err) == ([row for row in everything if row["label"] == "siren"], "")
    assert (run("card", "--store", "site.db").rows, len(read)) == (everything, 1)
    assert run("card", "--store", "site.db", "--calibration-db", 90).err.endswith("last run: calibration_db\n")
    run("card", "--store", "few.db", "--labels", "siren")
    assert run("card", "--store", "few.db").rows == everything
