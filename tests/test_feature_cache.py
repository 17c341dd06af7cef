import os
import shutil

import numpy as np
import pytest
import soundfile

from earmark import DataError
from earmark.audio.blocks import from_array
from earmark.audio.frontend import STREAMING_FRONT_END
from earmark.data.clips import Clip
from earmark.data.features import load_features


def noise(seed):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, 8_000)


def frames(path, cache, generate=None):
    return load_features([Clip(path, "a", "a", generate=generate)], STREAMING_FRONT_END, cache).of(0)


@pytest.fixture
def clip(tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(0), 16_000)
    return tmp_path / "a.wav"


def test_new_audio_of_the_same_name_size_and_date_is_read(clip, tmp_path):
    frames(clip, tmp_path / "cache")
    before = clip.stat()
    soundfile.write(clip, noise(1), 16_000)
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert np.array_equal(frames(clip, tmp_path / "cache"), frames(clip, None))


def test_generated_audio_is_not_cached_by_its_name(tmp_path):
    first, second = (
        frames(tmp_path / "room-0", tmp_path / "cache", lambda seed=seed: from_array(noise(seed), 16_000))
        for seed in (0, 1)
    )
    assert not np.array_equal(first, second)


def test_moved_audio_is_not_read_again(clip, tmp_path, monkeypatch):
    before = frames(clip, tmp_path / "cache")
    monkeypatch.delattr(Clip, "open")
    assert np.array_equal(frames(shutil.copy(clip, tmp_path / "b.wav"), tmp_path / "cache"), before)


@pytest.mark.parametrize("suffix", ["npz", "frames"])
@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-40], lambda old: old[:200] + old[200:][::-1]])
def test_a_damaged_cache_is_made_again(clip, tmp_path, suffix, damage):
    before = frames(clip, tmp_path / "cache")
    [file] = (tmp_path / "cache").glob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert np.array_equal(frames(clip, tmp_path / "cache"), before)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"gone\.wav: No such file"):
        frames(tmp_path / "gone.wav", tmp_path / "cache")
