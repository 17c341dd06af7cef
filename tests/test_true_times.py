"""What the commands make of recordings with gaps, tracks, offsets and clock times."""

import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark.audio.frontend import STREAMING_FRONT_END
from earmark.data.clips import Clip
from earmark.data.features import load_features
from tests import sounds
from tests.conftest import STORED_MODEL
from tests.sounds import RATE_HZ
from tests.test_decode import ffmpeg

SIREN_S = 9


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    """`a.wav` is a quiet room, and then a siren."""
    monkeypatch.chdir(tmp_path)
    room = 0.002 * np.random.default_rng(0).standard_normal(SIREN_S * RATE_HZ)
    soundfile.write("a.wav", samples := sounds.pcm(np.concatenate([room, sounds.siren()])), RATE_HZ)
    return samples


@pytest.fixture
def detect(cli):
    return lambda *arguments: cli("detect", *arguments, "--model", STORED_MODEL, "--format", "json").json


def onsets(events):
    return [(event["label"], event["onset"]) for event in events]


def siren_at(onset_s):
    return [("siren", pytest.approx(onset_s, abs=0.4))]


def test_a_gap_moves_no_event_and_is_not_quiet(cli, detect):
    ffmpeg(".", "-i a.wav -af aselect='not(between(t,2,7))' -c:a flac gap.mkv")
    assert onsets(detect("gap.mkv")) == siren_at(SIREN_S)
    [gap], [whole] = (cli("levels", name, "--format", "json").json for name in ("gap.mkv", "a.wav"))
    assert (gap["covered_s"], gap["offset"]) == pytest.approx((8, 13), abs=0.2)
    assert gap["la90_db"] == pytest.approx(whole["la90_db"], abs=0.2)


def test_each_command_reads_the_default_track_or_the_one_named(cli, detect):
    ffmpeg(".", "-t 3 -i a.wav -i a.wav -map 0 -map 1 -disposition:a:0 0 -disposition:a:1 default -c:a flac two.mkv")
    assert (onsets(detect("two.mkv")), detect("two.mkv", "--track", 1)) == (siren_at(SIREN_S), [])
    assert cli("levels", "two.mkv", "--track", 1).rows[0]["covered_s"] == "3.0"
    for command in ("classify", "plot"):
        cli(command, "two.mkv", "--track", 3).refused("no track 3: it has 2")


def test_a_wav_whose_header_was_never_finished(detect, tmp_path):
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "cut.wav").write_bytes(data[:40] + struct.pack("<I", 44) + data[44:])
    assert onsets(detect("cut.wav")) == onsets(detect("a.wav")) == siren_at(SIREN_S)


def test_a_triggered_recording_is_on_the_clock(cli, detect, samples):
    marker = np.int16([1 if (600 * RATE_HZ // 256 + 1) >> bit & 1 else -1 for bit in range(32)] + [0] * 224)
    soundfile.write(name := "20240501_220000T.WAV", np.insert(samples, 4 * RATE_HZ, marker), RATE_HZ)
    assert [event["onset_time"][:18] for event in detect(name)] == ["2024-05-01T22:10:0"]
    rows = cli("levels", name, "--every", "5m").rows
    assert [(row["onset_time"][11:16], row["covered_s"]) for row in rows] == [("22:00", "4.0"), ("22:10", "9.0")]


def test_a_dc_offset_or_a_dead_channel_changes_no_level(detect, samples):
    soundfile.write("offset.wav", samples + np.int16(3000), RATE_HZ)
    soundfile.write("dead.wav", np.column_stack([samples, 0 * samples]), RATE_HZ)
    levels_db = [event["leq_db"] for event in detect("a.wav", "offset.wav", "dead.wav") if event["label"] == "siren"]
    assert levels_db == pytest.approx(levels_db[:1] * 3, abs=0.3)


def test_a_time_format_and_a_zone_hold_across_daylight_saving(cli, detect, tmp_path):
    (tmp_path / "a.wav").rename(name := "garden 29.03.2026_00-59-55.wav")
    options = ("--time-format", "%d.%m.%Y_%H-%M-%S", "--timezone", "Europe/London")
    [event] = detect(name, *options)
    assert (event["onset_time"][:18], event["onset_time"][-6:]) == ("2026-03-29T02:00:0", "+01:00")
    edges = [row["onset_time"] for row in cli("levels", name, *options).rows]
    assert edges == ["2026-03-29T00:45:00+00:00", "2026-03-29T02:00:00+01:00"]


def test_a_label_after_a_gap_gives_the_audio_that_a_player_shows_there():
    ffmpeg(".", "-i a.wav -af aselect='not(between(t,2,7))' -c:a flac gap.mkv")
    clips = [Clip(Path(name), "a", "a", span_s=span_s) for name in ("gap.mkv", "a.wav") for span_s in ((0, 1), (8, 12))]
    features = load_features(clips, STREAMING_FRONT_END)
    spectra_db = [features.of(index).mean(axis=0) for index in range(4)]
    assert features.lengths[:2] == pytest.approx(features.lengths[2:], abs=1)
    assert np.abs(np.subtract(spectra_db[:2], spectra_db[2:])).max() < 1
