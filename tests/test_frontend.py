from dataclasses import replace

import av
import librosa
import numpy as np
import pytest

from earmark.audio.blocks import Audio, from_array
from earmark.audio.frontend import STREAMING_FRONT_END, Resampler, log_mel, mean_square
from earmark.training.architectures import ARCHITECTURES
from tests import sounds

COMPACT = ARCHITECTURES["compact"].front_end


@pytest.mark.parametrize("name", ["compact", "paper", "piczak", "alexnet"])
@pytest.mark.parametrize("resampled", [False, True])
def test_matches_librosa(name, resampled, scene):
    front_end = replace(ARCHITECTURES[name].front_end, resampler="soxr_hq")  # librosa's
    rate_hz = 48_000 if resampled else front_end.sample_rate
    mel = librosa.feature.melspectrogram(
        y=librosa.resample(scene, orig_sr=rate_hz, target_sr=front_end.sample_rate),
        sr=front_end.sample_rate,
        n_fft=front_end.fft_size,
        hop_length=front_end.hop_samples,
        n_mels=front_end.mel_bands,
        fmin=front_end.low_hz,
    )
    expected = librosa.power_to_db(mel, ref=1, top_db=None).T
    frames = log_mel(front_end, from_array(scene, rate_hz))
    assert frames.shape == expected.shape
    assert np.abs(frames - expected)[expected > expected.max(axis=1, keepdims=True) - 60].max() < 0.01


@pytest.mark.parametrize("seed", range(8))
def test_frames_do_not_depend_on_the_blocks(seed):
    rng = np.random.default_rng(seed)
    rate_hz = int(rng.choice([8000, 16_000, 44_100, 96_000]))
    samples = rng.standard_normal((rng.integers(10, 40_000), rng.integers(1, 4)), np.float32)
    blocks = np.split(samples, np.sort(rng.integers(len(samples), size=30)))
    whole = log_mel(COMPACT, Audio(rate_hz, iter([samples])))
    np.testing.assert_allclose(log_mel(COMPACT, Audio(rate_hz, iter(blocks))), whole, atol=0.01)


def test_only_the_papers_front_end_lets_opposite_channels_cancel():
    mono = sounds.siren()
    opposed = np.stack([mono, -mono], axis=1)
    np.testing.assert_allclose(*(log_mel(COMPACT, from_array(item, 16_000)) for item in (mono, opposed)), atol=1e-3)
    assert log_mel(ARCHITECTURES["paper"].front_end, from_array(opposed, 44_100)).max() == pytest.approx(-100)


def test_frames_tell_the_level():
    tone = 0.1 * np.sin(np.arange(16_000) * 0.5)
    assert mean_square(COMPACT, log_mel(COMPACT, from_array(tone, 16_000)))[5:-5] == pytest.approx(0.005, rel=0.05)


def hiss(count, exponent, seed=0):
    """Noise whose power falls as frequency to the `exponent`."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(count))
    noise = np.fft.irfft(spectrum * np.maximum(np.arange(len(spectrum)), count / 1000) ** (-exponent / 2), count)
    return noise / noise.std()


@pytest.mark.parametrize(("gain", "exponent"), [(0, 0), (1e-4, 0), (0.2, 0), (0.2, 1)])
def test_a_dead_or_hissing_channel_changes_no_frame(gain, exponent):
    mono = 0.05 * sounds.siren()
    stereo = np.stack([gain * hiss(len(mono), exponent), mono], axis=1)
    expected, frames = (log_mel(STREAMING_FRONT_END, from_array(item, 16_000)) for item in (mono, stereo))
    np.testing.assert_allclose(frames[2:-2], expected[2:-2], atol=0.01)


def test_hiss_does_not_hide_a_quiet_room_before_its_first_sound():
    room = 0.001 * hiss(32_000, 1, seed=1)
    stereo = np.stack([room, 0.1 * hiss(len(room), 0)], axis=1)
    expected, frames = (log_mel(STREAMING_FRONT_END, from_array(item, 16_000)) for item in (room, stereo))
    assert np.abs(frames - expected)[2:-2].mean() < 0.5


def test_channels_that_all_hold_sound_have_their_power_averaged_whatever_the_blocks():
    stereo = np.stack([sounds.siren(), -0.3 * sounds.siren()[::-1]], axis=1)
    expected = log_mel(replace(STREAMING_FRONT_END, channel_mix="power"), from_array(stereo, 16_000))
    frames = log_mel(STREAMING_FRONT_END, Audio(16_000, iter(np.array_split(stereo, 50))))
    np.testing.assert_allclose(frames[2:], expected[2:], atol=0.01)


@pytest.mark.parametrize("rate_hz", [1000, 8000, 11_025, 22_050, 32_000, 44_100, 44_101, 48_000, 192_000, 768_000])
def test_the_short_filter_is_ffmpegs_whatever_the_blocks(rate_hz):
    rng = np.random.default_rng(rate_hz)
    samples = rng.integers(-9000, 9000, 70_001, np.int16)
    oracle = av.AudioResampler("flt", "mono", 16_000, options={"filter_size": "16"})
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.rate = rate_hz
    expected = np.concatenate([part.to_ndarray()[0] for part in oracle.resample(frame) + oracle.resample(None)])
    for edges in ([], [1, 2, 5, *np.sort(rng.integers(5, len(samples), 30))]):
        resampler = Resampler(STREAMING_FRONT_END, rate_hz)
        found = np.hstack([*map(resampler.feed, np.split(samples[:, None], edges)), resampler.finish()])[0]
        assert abs(len(found) - len(expected)) <= 1
        np.testing.assert_allclose(found[: len(expected)], expected[: len(found)], atol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 20, 24, 500])
def test_a_clip_shorter_than_the_filter_keeps_its_length(count):
    found = Resampler(STREAMING_FRONT_END, 44_100).feed(np.full((count, 1), 0.5, np.float32), last=True)
    assert found[0] == pytest.approx([0.5] * -(-count * 160 // 441), abs=1e-5)
