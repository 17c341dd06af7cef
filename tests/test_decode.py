"""All the audio is read, at its true time."""

import io
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark import AudioError
from earmark.audio import pcm
from earmark.audio.blocks import MissingAudio
from earmark.audio.decode import open_audio, read_stretch
from earmark.audio.files import find_audio
from earmark.audio.timestamps import Placer
from tests import sounds
from tests.conftest import need

RATE_HZ = 16_000
BEEPS_S = [1.0, 8.9]
PICTURE = "-f lavfi -i color=size=32x32:rate=25:duration=12"
TIME_S = np.arange(12 * RATE_HZ) / RATE_HZ
SCENE = sounds.pcm(
    0.01 * np.random.default_rng(0).standard_normal(len(TIME_S))
    + 0.5 * np.sin(5000 * TIME_S) * sum((at <= TIME_S) & (at + 0.3 > TIME_S) for at in BEEPS_S)
)
ENCODINGS = {
    "a.m4a": "-movflags +faststart",
    "fragments.mp4": "-movflags empty_moov -frag_duration 1000000",
    "a.mkv": "-c:a libopus",
    "a.webm": "-c:a libvorbis",
    "a.ogg": "-c:a libvorbis",
    "a.opus": "",
    "a.flac": "",
    "a.mp3": "",
    "a.aac": "",
    "a.ac3": "-ar 32000",
    "a.ts": "-c:a aac",
    "a.MTS": "-c:a mp2 -f mpegts -mpegts_m2ts_mode 1",
    "a.flv": "-c:a aac",
    "a.mpg": "",
    "a.avi": "-c:a pcm_s16le",
    "a.wma": "",
    "a.wv": "",
    "a.wav": "",
    "rf64.wav": "-rf64 always",
    "a.w64": "",
    "a.aiff": "",
    "a.au": "",
    "a.caf": "",
}


def ffmpeg(folder, arguments):
    subprocess.run([need("ffmpeg"), "-v", "error", "-y", *arguments.split()], cwd=folder, check=True)


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded")
    soundfile.write(folder / "scene.wav", SCENE, RATE_HZ)
    ffmpeg(folder, "-i scene.wav " + " ".join(f"{options} {name}" for name, options in ENCODINGS.items()))
    return folder


class Heard:
    """A file's beeps, gaps, length and warnings."""

    def __init__(self, source, **options):
        self.beeps_s, self.gaps_s, self.warnings, self.end_s = [], [], [], 0.0
        with open_audio(source, on_warning=self.warnings.append, **options) as audio:
            loud_s = [[-1.0]]
            for piece in audio.pieces:
                if isinstance(piece, MissingAudio):
                    self.gaps_s.append(piece.duration_s)
                    self.end_s += piece.duration_s
                else:
                    bar = 0.25 * (2**15 if piece.dtype == np.int16 else 1)
                    loud_s.append(self.end_s + np.flatnonzero(piece[:, 0] > bar) / audio.sample_rate)
                    self.end_s += len(piece) / audio.sample_rate
        loud_s = np.concatenate(loud_s)
        self.beeps_s = loud_s[1:][np.diff(loud_s) > 0.5].tolist()


def near(times_s, within_s=0.1):
    return pytest.approx(times_s, abs=within_s)


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_container_is_found_and_read_whole_without_a_word(encoded, name):
    heard = Heard(encoded / name)
    assert (heard.beeps_s, heard.warnings) == (near(BEEPS_S), [])
    assert heard.gaps_s == (near([0.064], 0.001) if name == "a.wma" else [])  # its decoder drops the first two frames
    assert encoded / name in find_audio([encoded])


@pytest.mark.parametrize("name", ENCODINGS)
def test_truncation_is_told(encoded, tmp_path, name):
    whole = (encoded / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 3 // 5 + 101])
    heard = Heard(tmp_path / name)
    assert (heard.beeps_s, len(heard.warnings)) == (near(BEEPS_S[:1]), 1)
    assert "truncated" in heard.warnings[0]


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_stretch_is_that_part_of_the_whole(encoded, name):
    whole, rate_hz = read_stretch(encoded / name, 0, 100)
    stretch = read_stretch(encoded / name, 8, 10)[0]
    assert len(stretch) == 2 * rate_hz
    assert np.argmax(stretch > 0.25) / rate_hz == near(np.argmax(whole[8 * rate_hz :] > 0.25) / rate_hz, 0.03)
    assert len(read_stretch(encoded / name, 50, 60)[0]) == 0


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "flv", "webm"])
def test_a_gap_and_a_late_start_shift_nothing(encoded, tmp_path, suffix):
    scene = encoded / "scene.wav"
    codecs = "-c:v libvpx -c:a libopus" if suffix == "webm" else "-c:v libx264 -c:a aac"
    ffmpeg(tmp_path, f"{PICTURE} -i {scene} -af aselect='not(between(t,3,8))' {codecs} gap.{suffix}")
    ffmpeg(tmp_path, f"{PICTURE} -itsoffset 4 -i {scene} {codecs} late.{suffix}")
    gap, late = Heard(tmp_path / f"gap.{suffix}"), Heard(tmp_path / f"late.{suffix}")
    assert (gap.beeps_s, sum(gap.gaps_s), gap.warnings) == (near(BEEPS_S), near(5, 0.3), [])
    assert (late.beeps_s, late.gaps_s) == (near([5, 12.9]), near([4]))
    stretch, rate_hz = read_stretch(tmp_path / f"gap.{suffix}", 5, 10)
    assert (stretch[: 2 * rate_hz].any(), np.argmax(stretch > 0.25) / rate_hz) == (False, near(3.9))


def test_a_damaged_ogg_page_is_a_gap_and_a_warning(encoded, tmp_path):
    data = bytearray((encoded / "a.opus").read_bytes())
    data[len(data) // 2] ^= 1
    heard = Heard(io.BytesIO(data))
    assert (heard.beeps_s, heard.gaps_s) == (near(BEEPS_S, 0.03), near([1]))
    assert heard.warnings == ["damaged; using the audio that it holds"]


@pytest.mark.parametrize("names", ["a.mp3 a.mp3", "a.ts a.ts", "a.aac a.aac", "a.opus a.opus", "a.ogg a.opus a.ogg"])
def test_joined_files_keep_their_later_parts(encoded, names):
    joined = io.BytesIO(b"".join((encoded / name).read_bytes() for name in names.split()))
    heard = Heard(joined)
    expected = [12 * part + at for part in range(len(names.split())) for at in BEEPS_S]
    assert (heard.beeps_s, heard.warnings) == (near(expected, 0.3), [])
    assert Heard(joined, start_s=20, end_s=22).beeps_s == near([heard.beeps_s[3] - 20], 0.04)


def test_the_default_track_is_read_unless_another_is_named(encoded, tmp_path):
    scene = encoded / "scene.wav"
    ffmpeg(tmp_path, f"-ss 5 -i {scene} -i {scene} -map 0 -map 1 -disposition:a:0 0 -disposition:a:1 default two.mp4")
    assert Heard(tmp_path / "two.mp4").beeps_s == near(BEEPS_S)
    assert Heard(tmp_path / "two.mp4", track=1).beeps_s == near([3.9])
    for path, count in ((tmp_path / "two.mp4", 2), (scene, 1)):
        with pytest.raises(AudioError, match=f"no track 3: it has {count}"):
            Heard(path, track=3)


@pytest.mark.parametrize("rate_error", [-0.01, 0.01])
def test_a_sound_clock_that_drifts_keeps_to_the_timestamps(rate_error):
    placer = Placer()
    for number in range(10_000):
        placer.place(number * 0.02, 0.02 * (1 + rate_error))
    assert placer.position_s == near(200, 0.55)


def test_jitter_loses_no_audio():
    placer, jitter_s = Placer(), np.random.default_rng(0).uniform(0, 0.3, 1000)
    gaps_s = [placer.place(time_s, 0.02) for time_s in np.sort(np.arange(1000) * 0.02 + jitter_s)]
    assert None not in gaps_s
    assert sum(gaps_s) < 0.3


def wav(samples=SCENE, subtype="PCM_16", comment=None):
    with soundfile.SoundFile(file := io.BytesIO(), "w", RATE_HZ, 1, subtype, format="WAV") as sound:
        if comment:
            sound.comment = comment
        sound.write(samples)
    return file.getvalue()


def with_data_size(data, size):
    at = data.index(b"data") + 4
    return (
        data[:4]
        + struct.pack("<I", min(size + at - 4, 2**32 - 1))
        + data[8:at]
        + struct.pack("<I", size)
        + data[at + 4 :]
    )


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW"])
@pytest.mark.parametrize("size", [0, 44, 96_000, 2**31 - 1, 2**32 - 1])
def test_a_wav_is_read_to_its_end_whatever_its_header_says(subtype, size):
    whole = wav(subtype=subtype)
    heard = Heard(io.BytesIO(with_data_size(whole, size)))
    assert (heard.beeps_s, heard.end_s, heard.warnings) == (near(BEEPS_S, 0.001), near(12, 1e-6), [])


@pytest.mark.parametrize(("container", "channels"), [("WAV", 1), ("WAVEX", 3), ("RF64", 2), ("FLAC", 2), ("AIFF", 1)])
def test_24_bits_keep_their_depth(tmp_path, monkeypatch, container, channels):
    monkeypatch.setattr(pcm, "BLOCK_VALUES", 70_000)
    samples = np.random.default_rng(0).integers(-(2**23), 2**23, (100_001, channels), np.int32)
    soundfile.write(path := tmp_path / "deep", samples << 8, RATE_HZ, "PCM_24", format=container)
    np.testing.assert_array_equal(read_stretch(path, 0, 99)[0] * 2**23, samples)
    np.testing.assert_array_equal(read_stretch(path, 1, 99)[0] * 2**23, samples[RATE_HZ:])
    path.write_bytes(path.read_bytes()[:200_000])
    assert ["truncated" in warning for warning in Heard(path).warnings] == [True]


def test_an_rf64_is_read_to_its_end_too(encoded):
    data = (encoded / "rf64.wav").read_bytes()
    assert Heard(io.BytesIO(data[:28] + struct.pack("<Q", 1000) + data[36:])).beeps_s == near(BEEPS_S, 0.001)


@pytest.mark.parametrize("size", [2**31 - 2, 2**32 - 1, 2 * len(SCENE)])
def test_a_wav_is_read_past_4_gib(tmp_path, size):
    with open(tmp_path / "long.wav", "wb") as file:
        file.write(with_data_size(wav(), size))
        file.seek(44 + 2**32)
        file.write(SCENE.tobytes())
    assert Heard(tmp_path / "long.wav", start_s=2**31 / RATE_HZ).beeps_s == near(BEEPS_S, 0.001)


@pytest.mark.parametrize(
    "trailer", [b"LIST\x04\0\0\0INFO", b"abcd\x20\0\0\0" + b"\x7f" * 32, b"TAG" + b"z" * 125, bytes(500)]
)
def test_tags_after_the_samples_are_not_sound(trailer):
    np.testing.assert_array_equal(read_stretch(io.BytesIO(wav() + trailer), 0, 99)[0][:, 0], SCENE / 2**15)


def test_a_second_wav_in_one_file_is_told_of():
    assert "joined" in Heard(io.BytesIO(wav() + wav())).warnings[0]


@pytest.mark.parametrize("block_values", [2**19, 4 * RATE_HZ + 100])
def test_an_audiomoths_skipped_stretches_count(tmp_path, monkeypatch, block_values):
    monkeypatch.setattr(pcm, "BLOCK_VALUES", block_values)
    marker = np.int16([1 if 37_504 >> bit & 1 else -1 for bit in range(32)] + [0] * 224)
    samples = np.concatenate([SCENE[: 4 * RATE_HZ], marker, SCENE[4 * RATE_HZ :], marker])
    (tmp_path / "20240501_220000T.WAV").write_bytes(wav(samples))
    (tmp_path / "renamed.wav").write_bytes(wav(samples, comment="by AudioMoth 0. Amplitude threshold was 512."))
    for path in tmp_path.iterdir():
        heard = Heard(path)
        assert (heard.beeps_s, heard.gaps_s) == (near([1, 608.964], 0.001), [600.064] * 2)
        assert Heard(path, start_s=608, end_s=610).beeps_s == near([0.964], 0.001)
    assert Heard(io.BytesIO(wav(samples))).gaps_s == []


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_sample_that_is_no_number_costs_only_itself(value):
    samples = np.float32(SCENE / 2**15)
    samples[500] = value
    file = io.BytesIO(wav(samples, "FLOAT"))
    samples[500] = (samples[499] + samples[501]) / 2
    np.testing.assert_allclose(read_stretch(file, 0, 99)[0][:, 0], samples, atol=1e-7)
    assert [warning[:24] for warning in Heard(file).warnings] == ["1 of its samples are NaN"]


@pytest.mark.parametrize("name", ["a.wav", "a.m4a", "a.flac"])
def test_open_files_and_pipes_are_sources(encoded, name):
    with open(encoded / name, "rb") as file:
        assert Heard(file).beeps_s == Heard(file).beeps_s == near(BEEPS_S)
        assert not file.closed
    with subprocess.Popen(["cat", encoded / name], stdout=subprocess.PIPE) as process:
        assert Heard(process.stdout).beeps_s == near(BEEPS_S)


def test_files_that_cannot_be_sources_are_refused(encoded):
    with open(encoded / "a.wav") as text, open(os.devnull, "wb") as for_writing:
        for source, cause in ((text, "as text"), (for_writing, "cannot be read"), (io.BytesIO(), "empty")):
            with pytest.raises(AudioError, match=cause):
                Heard(source)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ENCODINGS)
def test_random_damage_gives_audio_or_a_cause(encoded, name, seed):
    rng, data = np.random.default_rng(seed), np.frombuffer(Path(encoded, name).read_bytes(), np.uint8)[:20_000].copy()
    data[rng.integers(min(len(data), 100 * 10**seed), size=8)] = rng.integers(256, size=8)
    try:
        assert Heard(io.BytesIO(data.tobytes())).end_s > 0
    except AudioError as error:
        assert len(str(error).splitlines()) == 1
