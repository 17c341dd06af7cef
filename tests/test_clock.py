"""Clock times are right or absent."""

import os
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from earmark import EarmarkError
from earmark.audio.clock import Clock, time_after
from earmark.audio.decode import open_audio
from tests.test_decode import ffmpeg, wav

EVENING = "2026-09-07T22:40:00"
AUDIOMOTH = "Recorded at 22:40:00 07/09/2026 (UTC-3:30) by AudioMoth 0000000000000000"


def start(name, metadata=None, **options):
    time = Clock(**options).start_of(Path(name), metadata or {})
    return time and time.isoformat()


@pytest.mark.parametrize(
    "name",
    [
        "20260907_224000.WAV",
        "20260907_224000T.WAV",
        "2026_09_07_22_40_00.mp4",
        "2026_0907_224000_001F.MP4",
        "SMA01234_0+1_20260907$224000.wav",
        "cam 2026-09-07 22.40.00.m4a",
        "2026.09.07 22.40.mp3",
        "WhatsApp Audio 2026-09-07 at 22.40.00.opus",
        "Screen Recording 2026-09-07 at 10.40.00\u202fPM.mov",
        "Voice 260907_224000.m4a",
        "Call recording Home_260907_224000.m4a",
        "2026-09-07-birdnet-22:40:00.wav",
        "2026-09-07-birdnet-RTSP_1-22:40:00.wav",
        "2026-09-07_22-40-00-front.mp4",
        "2026-09-07-22h40m00s.mkv",
        "ch01_20260907224000_20260907225000.mp4",
        "RecM01_20260907_224000_224500_6732808.mp4",
        "20260907-224000-0001.wav",
        "20260907-224000-0030.wav",
        "20260907_224000_Amsterdam.wav",
        "20260907_224000Zoo.wav",
    ],
)
def test_names_that_recorders_write(name):
    assert start(name) == EVENING


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2026-09-07T22:40:00Z.wav", f"{EVENING}+00:00"),
        ("2026-09-07-22-40-00-UTC.wav", f"{EVENING}+00:00"),
        ("GMT20260907-224000_Recording.m4a", f"{EVENING}+00:00"),
        ("PXL_20260907_214000123.mp4", "2026-09-07T21:40:00.123000+00:00"),
        ("20260907T224000-0300.wav", f"{EVENING}-03:00"),
        ("20260907T224000+0300.wav", f"{EVENING}+03:00"),
        ("2026-09-07 22.40.00 GMT+2.wav", f"{EVENING}+02:00"),
        ("2026-09-07T22:40:00.25+05:45.wav", f"{EVENING}.250000+05:45"),
        ("2026-09-07 09.30.05 PM.m4a", "2026-09-07T21:30:05"),
        ("2026-09-07 at 12.30.05 a.m..m4a", "2026-09-07T00:30:05"),
        ("2026-09-07 at 9.30.05 AM.m4a", "2026-09-07T09:30:05"),
    ],
)
def test_offsets_fractions_and_halves_of_the_day(name, expected):
    assert start(name) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("take 12.wav", "20261399_193130.WAV", "20260907_0001.wav", "2026-09-07.wav", "2026-09-07_01-02.wav"),
        *("070926_224000.wav", "07-09-2026_10-11-12.wav", "19700101_000012.WAV", "5FD8015F.WAV", "199769-1-0-12.wav"),
    ],
)
def test_a_name_that_does_not_tell_gives_no_time(name):
    assert start(name) is None


def with_chunk(name, body):
    data = wav() + name + struct.pack("<I", len(body)) + body
    return data[:4] + struct.pack("<I", len(data) - 8) + data[8:]


@pytest.mark.parametrize(
    ("data", "conversion", "expected"),
    [
        (with_chunk(b"bext", bytes(320) + b"2026:09:0722-40-00" + bytes(264)), "", EVENING),
        (with_chunk(b"bext", bytes(602)), "", None),
        (with_chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2026-09-07T22:40:00-04:00\n"), "", f"{EVENING}-04:00"),
        *((wav(comment=AUDIOMOTH), name, f"{EVENING}-03:30") for name in ("", "out.flac", "out.opus", "out.mp3")),
        (wav(), f"-metadata creation_time={EVENING}Z out.m4a", f"{EVENING}+00:00"),
        (wav(), f"-metadata creation_time={EVENING}Z out.mkv", f"{EVENING}+00:00"),
        (wav(), "out.m4a", None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_times_inside_files(tmp_path, data, conversion, expected):
    (path := tmp_path / "in.wav").write_bytes(data)
    if conversion:
        ffmpeg(tmp_path, f"-i in.wav -t 1 {conversion}")
        path = tmp_path / conversion.split()[-1]
    with open_audio(path) as audio:
        assert start(path, audio.metadata) == expected


def test_which_of_several_times_counts():
    created = {"creation_time": "2026-09-07T21:41:00.000000Z", "duration_s": "60.2"}
    assert start("20260907_225000.WAV", {"comment": AUDIOMOTH}) == "2026-09-07T22:50:00-03:30"
    assert start("20260907_224000.mp4", created) == EVENING
    assert start("a.mov", created | {"com.apple.quicktime.creationdate": f"{EVENING}+0100"}) == f"{EVENING}+01:00"
    assert start("a.mp4", created | {"com.android.version": "14"}) == "2026-09-07T21:40:00+00:00"


@pytest.mark.parametrize(
    ("name", "time_format", "expected"),
    [
        ("rec 07-09-2026_224000 (2).wav", "%d-%m-%Y_%H%M%S", EVENING),
        ("070926_224000.wav", "%d%m%y_%H%M%S", EVENING),
        ("Sep 7, 2026 1040PM.m4a", "%b %d, %Y %I%M%p", EVENING),
        ("2026-09-07/22/40.00.mp4", "%Y-%m-%d/%H/%M.%S", EVENING),
        ("1788820800.5-door.mp4", "%s.%f", f"{EVENING}.500000+00:00"),
        ("20260709_224000.wav", "%Y%d%m_%H%M%S", EVENING),
        ("20260913_224000.wav", "%Y%d%m_%H%M%S", None),
        ("20260907_224000.wav", "%d-%m-%Y_%H%M%S", EVENING),
    ],
)
def test_a_time_format(name, time_format, expected):
    assert start(name, time_format=time_format) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time_format": "%H%M%S"}, "no year"),
        ({"time_format": "%Y%m%d_%I%M"}, "no AM or PM"),
        ({"time_format": "%Y%m%d_%H%m"}, "cannot use %m"),
        ({"time_format": "%Y%m%d_%H%"}, "cannot use %;"),
        *(({"timezone": name}, "no time zone") for name in ("Mars/Olympus", "Europe", "", "../x", "+25")),
    ],
)
def test_wrong_options_are_refused(options, cause):
    with pytest.raises(EarmarkError, match=cause):
        Clock(**options)


@pytest.mark.parametrize(
    ("name", "timezone", "expected"),
    [
        ("20260907_224000.wav", "Europe/London", f"{EVENING}+01:00"),
        ("20260907_224000.wav", "europe/london", f"{EVENING}+01:00"),
        ("20260107_224000.wav", "Europe/London", "2026-01-07T22:40:00+00:00"),
        ("PXL_20260907_214000000.mp4", "Europe/London", f"{EVENING}+01:00"),
        ("20260329_013000.wav", "Europe/London", "2026-03-29T02:30:00+01:00"),
        ("20260907_224000.wav", "UTC-3", f"{EVENING}-03:00"),
        ("20260907_224000.wav", "+05:30", f"{EVENING}+05:30"),
        ("20260907_224000.wav", "utc", f"{EVENING}+00:00"),
    ],
)
def test_a_time_zone(name, timezone, expected):
    assert start(name, timezone=timezone) == expected


def test_the_hour_that_comes_twice_has_an_offset_only_where_that_is_known(tmp_path):
    (path := tmp_path / "20261025_013000.wav").touch()
    for written, expected in (("00:40", "+01:00"), ("23:00", "")):
        os.utime(path, (datetime.fromisoformat(f"2026-10-25T{written}Z").timestamp(),) * 2)
        assert start(path, timezone="Europe/London") == f"2026-10-25T01:30:00{expected}"


def test_time_passes_evenly_across_daylight_saving():
    night = Clock(timezone="Europe/London").start_of(Path("20261025_003000.wav"), {})
    later = [time_after(night, hours * 3600) for hours in (1, 2, 3)]
    assert [time.isoformat()[11:] for time in later] == ["01:30:00+01:00", "01:30:00+00:00", "02:30:00+00:00"]
    assert later[2].astimezone(UTC) - night == timedelta(hours=3)
    with pytest.raises(EarmarkError, match="off the calendar"):
        time_after(datetime(9999, 12, 31, 23, 59, 59), 5)
