"""`earmark levels` and `earmark.levels`."""

import subprocess
import sys
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earmark
from earmark.api import detect_job, levels_job
from earmark.audio.clock import Clock
from earmark.audio.clock_intervals import FileParts, Grid
from earmark.audio.intervals import IntervalLevels
from tests import sounds
from tests.conftest import STORED_MODEL

RATE_HZ = 8000
LEVELS = ("laeq_db", "lafmax_db", "la10_db", "la90_db", "lcpeak_db")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def opened(monkeypatch):
    """The files that are read."""
    paths, open_audio = [], levels_job.open_audio
    for module in (levels_job, detect_job):
        monkeypatch.setattr(module, "open_audio", lambda path, **rest: paths.append(path) or open_audio(path, **rest))
    return paths


def tone(level_db, duration_s, rate_hz=RATE_HZ):
    return 2**0.5 * 10 ** (level_db / 20) * np.sin(2 * np.pi * 1000 * np.arange(int(duration_s * rate_hz)) / rate_hz)


def write(name, *parts, rate_hz=RATE_HZ):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, np.concatenate(parts), rate_hz)
    return name


def column(rows, name):
    return [row[name] for row in rows]


def test_intervals_are_on_the_clock_and_run_across_files(cli):
    write("site/20260907_221420.wav", tone(-40, 60))
    write("site/20260907_221520.wav", tone(-20, 20))
    write("site/20260907_230000.wav", tone(-30, 5))
    rows = cli("levels", "site", "--format", "json").json
    assert column(rows, "onset_time") == [f"2026-09-07T{time}:00" for time in ("22:00", "22:15", "23:00")]
    assert column(rows, "covered_s") == [40, 40, 5]
    across = rows[1]
    assert (across["offset_time"], across["onset"], across["offset"]) == ("2026-09-07T22:30:00", 40, 80)
    assert [across[name] for name in LEVELS] == pytest.approx([-23, -20, -20, -40, -17], abs=0.4)
    assert not across["overload"]
    assert [{**row, "loudest": ""} for row in rows] == earmark.levels("site").rows()


def test_a_file_with_no_time_counts_from_its_start(cli):
    write("a.wav", tone(-40, 7), tone(0, 3).clip(-1, 1))
    write("b.wav", tone(-40, 1))
    outcome = cli("levels", ".", "--every", "7s")
    found = [(row["file"], row["onset"], row["onset_time"], row["overload"]) for row in outcome.rows]
    assert found[::2] == [("a.wav", "0.0", "", "False"), ("b.wav", "0.0", "", "False")]
    assert found[1] == ("a.wav", "7.0", "", "True")
    assert outcome.err.count("2 of 2 files had no clock time") == 1


@pytest.mark.parametrize("names", [("site/A_{}.wav", "site/B_{}.wav"), ("front/{}.wav", "back/{}.wav")])
def test_two_recorders_are_never_mixed(names):
    for name, level_db in zip(names, (-20, -40), strict=True):
        for time in ("20260907_220000", "20260907_220030"):
            write(name.format(time), tone(level_db, 30))
    assert sorted((row.laeq_db, row.covered_s) for row in earmark.levels(".")) == [(-40, 60), (-20, 60)]


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Berlin", "America/Santiago", "Asia/Kolkata"])
@pytest.mark.parametrize("day", ["2026-03-28", "2026-04-04", "2026-09-05", "2026-10-24"])
@pytest.mark.parametrize("every_s", [900, 3600, 7200, 7 * 3600, 86_400])
def test_intervals_fit_together_across_daylight_saving(zone, day, every_s):
    start, grid = Clock(timezone=zone).localise(datetime.fromisoformat(day)), Grid(every_s)
    detail = bytes(200)
    steps = [(IntervalLevels(at, at + 900, 900, 0, 0, 0, 0, 0, False, detail), {}) for at in range(0, 50 * 3600, 900)]
    rows = list(grid.intervals([FileParts(Path("a.wav"), start, grid.parts(start, steps))]))
    for row, following in pairwise(rows):
        assert row.offset_time.isoformat() == following.onset_time.isoformat()
        assert row.offset_time.timestamp() - row.onset_time.timestamp() == row.covered_s
        assert row.offset_time.replace(tzinfo=None) - row.onset_time.replace(tzinfo=None) < timedelta(hours=26)
    if every_s == 86_400:
        assert [row.onset_time.day for row in rows[:2]] == [start.day, start.day + 1]


def test_a_calibrator_gives_sound_pressure_levels(cli):
    knock = np.random.default_rng(0).uniform(-0.9, 0.9, 2000)
    write("site/tone.wav", tone(-70, 2), knock, tone(-20, 5), knock)
    write("site/night.wav", tone(-50, 5))
    assert column(cli("levels", "site", "--calibrate", "site/tone.wav").rows, "laeq_db") == ["64.0"]
    assert earmark.levels("site", calibrate="site/tone.wav", tone_db=114)[0].laeq_db == 84


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--every 0", "whole number of seconds"),
        ("--every 0.5s", "whole number of seconds"),
        ("--every 2d", "up to a day"),
        ("--calibrate noise.wav", "no steady tone"),
        ("--calibrate clipped.wav", "full scale"),
        ("--calibrate a.wav --calibration-db 100", "use one"),
        ("--calibration-db nan", "number of decibels"),
        ("--loud 70", "--calibrate"),
        ("--timezone Mars", "no time zone"),
        ("--track 2", "no track 2"),
        ("-o a.wav", "an input"),
        ("-o site.csv --store site.csv", "same path"),
    ],
)
def test_wrong_options_are_refused(cli, arguments, cause):
    write("a.wav", tone(-20, 2))
    write("noise.wav", np.random.default_rng(0).uniform(-0.1, 0.1, 3 * RATE_HZ))
    write("clipped.wav", tone(-2, 3).clip(-1, 1))
    cli("levels", "a.wav", *arguments.split()).refused(cause)


def test_a_bad_file_costs_only_itself(cli):
    write("20260907_220000.wav", tone(-20, 2))
    Path("20260907_230000.wav").write_text("no sound")
    for extra in ([], ["--store", "site.db"], ["--loud", "-30"]):
        outcome = cli("levels", ".", *extra)
        outcome.refused("20260907_230000.wav")
        assert column(outcome.rows, "laeq_db") == ["-20.0"]


def test_each_interval_names_its_loudest_sources(cli, opened):
    rate_hz, rng = sounds.RATE_HZ, np.random.default_rng(0)
    quiet = 1e-4 * rng.standard_normal(60 * rate_hz)
    siren, thud = quiet.copy(), quiet.copy()
    siren[20 * rate_hz : 24 * rate_hz] = sounds.siren()
    thud[20 * rate_hz : 20 * rate_hz + rate_hz // 5] = tone(-10, 0.2, rate_hz)
    write("20260907_220000.wav", siren, quiet, thud, rate_hz=rate_hz)
    rows = cli("levels", ".", "--every", "1m", "--loud", "-30", "--model", STORED_MODEL).rows
    assert column(rows, "loudest") == ["siren", "", "unknown"]
    assert len(opened) == 1


def test_a_store_reads_no_recording_twice(cli, opened):
    write("site/20260907_221420.wav", tone(-40, 50), tone(-30, 20))
    direct, first, second = (cli("levels", "site", *extra).out for extra in ([], *[["--store", "site.db"]] * 2))
    assert direct == first == second
    assert len(earmark.levels("site", every_s=3600, store="site.db")) == 1
    assert len(opened) == 2
    assert len(cli("levels", "site", "--every", "10s", "--store", "site.db").rows) == 7
    outcome = cli("levels", "site", "--calibration-db", 100, "--store", "site.db")
    assert (outcome.rows[0]["laeq_db"], len(opened)) == ("60.0", 4)
    assert "measured again" in outcome.err


def test_the_levels_that_detect_stored_are_used(opened):
    write("site/20260907_221420.wav", tone(-40, 50))
    earmark.detect("site", store="site.db")
    assert [row.laeq_db for row in earmark.levels("site", store="site.db")] == [-40, -40]
    assert len(opened) == 1


def test_a_start_that_the_store_was_given_holds():
    write("a.wav", tone(-40, 50))
    earmark.detect("a.wav", store="site.db", start=datetime(2026, 9, 7, 22, 14, 20))
    for _ in range(2):
        assert [row.covered_s for row in earmark.levels("a.wav", store="site.db")] == [40, 10]


def test_levels_need_no_model():
    program = "import earmark, sys; print(earmark.levels('a.wav')[0].laeq_db, 'onnxruntime' in sys.modules)"
    write("a.wav", tone(-20, 2))
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "-20.0 False\n"
