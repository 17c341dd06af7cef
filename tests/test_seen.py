import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import earmark
from earmark.audio.frontend import STREAMING_FRONT_END
from earmark.data.clips import Clip
from earmark.data.features import load_features
from earmark.data.fingerprint import fingerprint
from earmark.data.seen import seen_marks, was_seen
from tests import sounds

RATE_HZ = sounds.RATE_HZ


def chatter(seed):
    """Tones that come and go, differently for each seed."""
    rng, time_s = np.random.default_rng(seed), np.arange(3 * RATE_HZ) / RATE_HZ
    bursts = [np.exp(-(((time_s - at_s) * 12) ** 2)) for at_s in rng.uniform(0, 3, 40)]
    return 0.05 * sum(burst * np.sin(2 * np.pi * rng.uniform(150, 3000) * time_s) for burst in bursts)


def marks_of(clips, front_end=STREAMING_FRONT_END, inherited="", **options):
    return seen_marks(load_features(clips, front_end, **options), np.arange(len(clips)), inherited)


def known(marks, *paths):
    clips = [Clip(path, "dogs", str(path)) for path in paths]
    return was_seen(load_features(clips, STREAMING_FRONT_END), np.arange(len(clips)), marks).tolist()


@pytest.fixture
def write(tmp_path):
    def write_clip(name, seed):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, chatter(seed), RATE_HZ)
        return tmp_path / name

    return write_clip


@pytest.mark.parametrize("waveforms", [False, True])
def test_a_published_clip_is_known_renamed_and_in_another_encoding(write, tmp_path, waveforms):
    marks = marks_of([Clip(write("7383-3-0-0.wav", 0), "dog_bark", "fs7383")], waveforms=waveforms)
    soundfile.write(tmp_path / "phone.wav", soxr.resample(chatter(0), RATE_HZ, 8_000) / 4, 8_000, "ALAW")
    opus = sounds.encode(tmp_path / "small.opus", chatter(0), "libopus", bit_rate=24_000)
    assert known(marks, tmp_path / "phone.wav", opus, write("new.wav", 1)) == [True, True, False]


def test_a_published_recording_is_known_by_its_files_names(write):
    first = marks_of([Clip(write("7383-3-0-0.wav", 0), "relabelled", "fs7383")])
    marks = marks_of([Clip(write("1-137-A-32.wav", 1), "typing", "fs137")], inherited=first)
    expected = {
        "dog_7383-3-1-4.wav": True,
        "2-7383-A-0.wav": True,
        "1-137-B-32.wav": True,
        "137-3-0-0.wav": True,
        "7383-8-0-0.wav": False,  # its siren is in another fold
        "7384-3-0-0.wav": False,
    }
    assert known(marks, *(write(name, 2) for name in expected)) == list(expected.values())
    assert known(marks, write("inherited.wav", 0)) == [True]


def test_a_users_clip_is_known_by_its_content_and_not_its_name(write, tmp_path):
    marks = marks_of([Clip(path := write("2026-1-5-12.wav", 0), "dogs", "mine")])
    soundfile.write(tmp_path / "copy.flac", *soundfile.read(path, dtype="int16"))
    assert known(marks, tmp_path / "copy.flac", write("2026-1-5-13.wav", 1)) == [True, False]


def test_evaluate_leaves_out_training_clips_in_class_folders(model, write, tmp_path):
    clips = [Clip(write(f"{1000 + seed}-8-0-0.wav", seed), "siren", f"fs{1000 + seed}") for seed in range(3)]
    marks = marks_of(clips, model.spec.front_end)
    assert len(marks) < 70 * len(clips)
    trained = earmark.Model(replace(model.file, spec=replace(model.spec, seen=marks)))
    new = write("siren/new.wav", 9)
    for number, clip in enumerate(clips):
        shutil.copy(clip.path, tmp_path / f"siren/{number}.wav")
    with pytest.warns(earmark.EarmarkWarning, match="3 of the 4 clips were in the model's training"):
        assert [item.file for item in earmark.evaluate(tmp_path / "siren", model=trained).predictions] == [str(new)]


@pytest.mark.parametrize("clips", [False, True])
def test_a_renamed_training_clip_is_known_beside_a_label_file(model, write, tmp_path, clips):
    marks = marks_of([Clip(write("old/1000-8-0-0.wav", 0), "siren", "fs1000")], model.spec.front_end)
    trained = earmark.Model(replace(model.file, spec=replace(model.spec, seen=marks)))
    for seed in (0, 1):
        write(f"labelled/{seed}.wav", seed).with_suffix(".txt").write_text("0.5\t2\tsiren\n")
    with pytest.warns(earmark.EarmarkWarning, match="1 of the 2 .* were in the model's training"):
        earmark.evaluate(tmp_path / "labelled", model=trained, clips=clips)


@pytest.mark.parametrize("waveforms", [False, True])
def test_a_published_clip_too_short_for_a_fingerprint_is_known_renamed(tmp_path, waveforms):
    soundfile.write(path := tmp_path / "7383-3-0-0.wav", chatter(0)[: RATE_HZ // 10], RATE_HZ)
    marks = marks_of([Clip(path, "dog_bark", "fs7383")], waveforms=waveforms)
    assert known(marks, path.rename(tmp_path / "bark.wav")) == [True]


def test_silence_is_nobodys_fingerprint():
    assert fingerprint(STREAMING_FRONT_END, np.full((200, 64), -100, np.float32)) is None
