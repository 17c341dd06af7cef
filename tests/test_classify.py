import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

import earmark
from earmark.audio.decode import open_audio
from earmark.data.generated import coloured_noise, mains_hum
from tests import sounds
from tests.conftest import EARMARK
from tests.sounds import RATE_HZ

SIREN = sounds.siren()


def seconds_in(path):
    with open_audio(path) as audio:
        return sum(map(len, audio.blocks)) / audio.sample_rate


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *(
            ("WAV", subtype, "FILE")
            for subtype in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "IMA_ADPCM")
        ),
        ("WAV", "PCM_16", "BIG"),
        *((container, "PCM_16", "FILE") for container in ("WAVEX", "RF64", "W64", "AIFF", "FLAC")),
        ("CAF", "ALAC_16", "FILE"),
        ("OGG", "VORBIS", "FILE"),
        ("MP3", "MPEG_LAYER_III", "FILE"),
    ],
)
def test_each_format_gives_the_same_answer(model, tmp_path, recwarn, container, subtype, endian):
    soundfile.write(tmp_path / "clip", np.stack([SIREN, SIREN], axis=1), RATE_HZ, subtype, endian, container)
    assert model.classify(tmp_path / "clip").label == "siren"
    assert seconds_in(tmp_path / "clip") == pytest.approx(4, abs=0.1)
    assert not recwarn.list


@pytest.mark.parametrize(("suffix", "codec"), [("m4a", "aac"), ("webm", "libopus"), ("mp3", "libmp3lame")])
def test_phone_and_browser_formats(cli, tmp_path, suffix, codec):
    outcome = cli("classify", sounds.encode(tmp_path / f"memo.{suffix}", SIREN, codec))
    assert (outcome.rows[0]["label"], outcome.err) == ("siren", "")


@pytest.mark.parametrize("rate_hz", [8000, 11_025, 44_100, 192_000])
def test_any_rate(model, rate_hz):
    assert model.classify(soxr.resample(SIREN, RATE_HZ, rate_hz), sample_rate=rate_hz).label == "siren"


@pytest.mark.parametrize(
    "samples",
    [
        SIREN * 0.03,
        sounds.pcm(SIREN),
        sounds.pcm(SIREN).astype(np.int32) << 16,
        np.stack([SIREN, -SIREN]),
        np.stack([0 * SIREN, SIREN, 0 * SIREN], axis=1),
        SIREN.astype(np.float64).tolist(),
    ],
)
def test_gain_type_and_channels_leave_the_scores_alone(model, samples):
    expected = model.classify(SIREN, sample_rate=RATE_HZ).scores
    assert model.classify(samples, sample_rate=RATE_HZ).scores == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("count", [1, 800, 92 * 372 - 1, 92 * 372, 92 * 372 + 1, 93 * 372 + 1])
def test_lengths_around_a_window(model, count):
    scores = model.classify(SIREN[:count], sample_rate=16_000).scores
    assert list(scores) == model.labels
    assert all(0 <= score <= 1 for score in scores.values())


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_silence_faint_noise_and_hum_are_other(model, seed):
    rng = np.random.default_rng(seed)
    for samples in (np.zeros(64_000), 1e-3 * coloured_noise(rng, 64_000, seed % 3), 0.03 * mains_hum(rng, 64_000)):
        assert model.classify(samples, sample_rate=16_000).label == "other"
        assert list(model.detect(samples, sample_rate=16_000)) == []


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (SIREN, {}, "sample_rate"),
        (SIREN, {"sample_rate": 44.1}, "sample rate"),
        ([], {"sample_rate": 8000}, "no samples"),
        (np.full(3, np.nan), {"sample_rate": 16_000}, "NaN"),
        (np.zeros((100, 100)), {"sample_rate": 8000}, "channels"),
        (np.zeros(100, np.int64), {"sample_rate": 8000}, "int64"),
        (SIREN, {"sample_rate": 8000, "channel": 2}, "no channel 2"),
    ],
)
def test_bad_samples_are_refused(model, samples, options, cause):
    with pytest.raises(earmark.AudioError, match=cause):
        model.classify(samples, **options)


def test_timeline_scores_more_than_twice_a_second(model, scene):
    timeline = model.timeline(scene, sample_rate=RATE_HZ)
    assert np.diff(timeline.starts_s).max() < 0.5
    assert model.labels[timeline.scores[np.searchsorted(timeline.starts_s, 5)].argmax()] == "siren"


def test_folders_hidden_files_and_names(cli, siren_file, tmp_path):
    folder = tmp_path / "ночь 1"
    for name in ("LOUD.WAV", "deep/サイレン.wav", "._LOUD.WAV", ".trash/old.wav", "notes.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(siren_file, folder / name)
    (folder / "deep/loop").symlink_to(folder)
    rows = cli("classify", folder, "--format", "json").json
    assert [row["file"] for row in rows] == [str(folder / "LOUD.WAV"), str(folder / "deep/サイレン.wav")]
    assert list(rows[0]) == ["file", "label", "score", "scores"]


def test_a_folder_without_audio_does_not_stop_the_rest(cli, siren_file, tmp_path):
    (tmp_path / "empty").mkdir()
    outcome = cli("classify", tmp_path / "empty", siren_file)
    outcome.refused("no audio files")
    assert len(outcome.rows) == 1


def test_a_name_that_is_not_utf8(siren_file, tmp_path):
    os.rename(siren_file, os.fsencode(tmp_path) + b"/caf\xe9.wav")
    assert b"caf\xe9.wav,siren" in subprocess.check_output([*EARMARK, "classify", tmp_path])


def test_each_bad_file_gets_a_line_and_the_rest_are_done(cli, siren_file, tmp_path):
    whole = siren_file.read_bytes()
    bad = {
        "empty.wav": b"",
        "header.wav": whole[:44],
        "junk.mp3": b"not audio" * 200,
        "junk.flac": b"fLaC" + whole[:99],
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    outcome = cli("classify", tmp_path, tmp_path / "absent.wav")
    assert (outcome.status, [row["label"] for row in outcome.rows]) == (1, ["siren"])
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == [
        str(tmp_path / name) for name in (*sorted(bad), "absent.wav")
    ]


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3"])
def test_a_truncated_file_gives_what_it_holds(cli, tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(path, SIREN, RATE_HZ)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    outcome = cli("classify", path)
    assert (outcome.status, outcome.rows[0]["label"]) == (0, "siren")
    assert len(outcome.err.splitlines()) == 1
    assert "truncated" in outcome.err


def test_a_recorder_that_never_wrote_the_length(model, siren_file):
    whole = siren_file.read_bytes()
    siren_file.write_bytes(whole[:40] + bytes(4) + whole[44:])
    assert seconds_in(siren_file) == 4


def test_channel_picks_one(cli, tmp_path):
    soundfile.write(tmp_path / "two.wav", np.stack([0 * SIREN, SIREN], axis=1), RATE_HZ)
    assert [cli("classify", tmp_path, "--channel", number).rows[0]["label"] for number in (1, 2)] == ["other", "siren"]


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile siren.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nsiren.wav\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
def test_a_file_cannot_make_the_decoder_open_another(cli, siren_file, monkeypatch, script, name):
    monkeypatch.chdir(siren_file.parent)
    siren_file.with_name(name).write_text(script)
    cli("classify", name).refused("not audio")


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
@pytest.mark.filterwarnings("ignore::earmark.EarmarkWarning")
def test_damage_never_escapes_as_another_error(model, tmp_path, suffix):
    rng, path, answers = np.random.default_rng(0), tmp_path / f"clip.{suffix}", set()
    soundfile.write(path, SIREN[:20_000], RATE_HZ)
    whole = np.fromfile(path, np.uint8)
    for _ in range(40):
        damaged = whole[: rng.integers(20, 2 * len(whole))].copy()
        damaged[rng.integers(min(len(damaged), rng.choice([60, 10**6])), size=4)] = rng.integers(256, size=4)
        damaged.tofile(path)
        try:
            answers.add(model.classify(path).label)
        except earmark.AudioError as error:
            assert str(path) in str(error)
    assert answers


def test_using_a_model_loads_no_heavy_library(siren_file):
    script = (
        "import json, sys; from earmark.cli.main import main; main(sys.argv[1:]); print(json.dumps(list(sys.modules)))"
    )
    loaded = json.loads(
        subprocess.check_output([sys.executable, "-c", script, "classify", siren_file]).splitlines()[-1]
    )
    assert not {"torch", "librosa", "scipy", "onnx", "av", "matplotlib"} & set(loaded)


def test_hundreds_of_files_give_what_each_gives_alone(cli, class_folders):
    originals = sorted(class_folders.rglob("*.wav"))
    alone = cli("classify", *originals).rows
    copies = [class_folders / f"{number}.wav" for number in range(300)]
    for copy, original in zip(copies, originals * 10, strict=True):
        copy.hardlink_to(original)
    (bad := class_folders / "bad.wav").write_text("junk")
    (cut := class_folders / "cut.wav").write_bytes(originals[0].read_bytes()[:-1000])
    together = cli("classify", bad, *copies, cut)
    assert together.rows[:-1] == [row | {"file": str(copy)} for row, copy in zip(alone * 10, copies, strict=True)]
    assert (together.status, "bad.wav" in together.err, "cut.wav: truncated" in together.err) == (1, True, True)
