"""Made-up voices, calls, knocks, textures and tunes. They show a model that most sounds are none of its classes."""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Audio, from_array
from earmark.data.clips import Clip
from earmark.data.generated import RATE_HZ, amplitude, coloured_noise, generated_clips, rms
from earmark.model.spec import OTHER

Values = NDArray[np.float64]

_HOP, _FRAMES = 128, 384  # 8 ms, and 3 s of them
_SAMPLES = _HOP * _FRAMES
_BINS_HZ = np.fft.rfftfreq(2 * _HOP, 1 / RATE_HZ)
_WINDOW = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP))


def distractor_clips(count: int, first_seed: int = 0) -> list[Clip]:
    return generated_clips("distractor", OTHER, _distractor, range(first_seed, first_seed + count))


def _distractor(seed: int) -> Audio:
    rng = np.random.default_rng([2, seed])
    samples = (_speech, _speech, _calls, _calls, _impacts, _impacts, _texture, _texture, _tune)[seed % 9](rng)
    room_noise = coloured_noise(rng, _SAMPLES, rng.uniform(0, 2)) * amplitude(rng.uniform(-50, -15))
    return from_array(0.03 * (samples / rms(samples) + room_noise), RATE_HZ)


def _speech(rng: np.random.Generator) -> Values:
    """Vowels and consonants on a falling and rising pitch."""
    pitch_hz = _log_uniform(rng, 85, 260)
    phones = np.repeat(np.arange(_FRAMES), rng.integers(5, 20, _FRAMES))[:_FRAMES]
    kinds = np.where(np.arange(_FRAMES) % 2, 0, rng.choice(4, _FRAMES, p=[0.15, 0.3, 0.25, 0.3]))[phones]
    is_vowel, is_nasal, is_fricative = (kinds == kind for kind in range(3))
    loudness = 10 ** rng.uniform(-0.5, 0, _FRAMES)[phones] * (_wander(rng, 3) > -1.2)
    formants = np.full((_FRAMES, len(_BINS_HZ)), 0.01)
    for low_hz, high_hz, height in ((280, 800, 1), (850, 2400, 0.45), (2300, 3100, 0.25), (3400, 4200, 0.15)):
        centres_hz = _smoothed(rng.uniform(low_hz, high_hz, _FRAMES)[phones], 9) * (pitch_hz / 120) ** 0.2
        heights = _smoothed(is_vowel + is_nasal * 0.4 * height**3, 4) * height
        formants += heights[:, None] * _resonance(centres_hz[:, None], 60 + low_hz / 25)
    voice = _buzz(rng, pitch_hz * np.exp(0.13 * _wander(rng, 9)), rng.uniform(0.05, 0.35))
    hiss = _resonance(rng.uniform(2800, 7000, _FRAMES)[phones, None], 1200) * _smoothed(is_fricative * 0.15, 4)[:, None]
    voiced = formants * _smoothed(loudness * (is_vowel | is_nasal), 4)[:, None]
    return _filtered(voice, voiced) + _filtered(rng.standard_normal(_SAMPLES), hiss * loudness[:, None])


def _calls(rng: np.random.Generator) -> Values:
    """Anything pitched that comes and goes: animals, cries, horns and squeaks."""
    length = int(_log_uniform(rng, 6, 250))
    contour = np.exp(_wander(rng, rng.integers(2, 8), length) * _log_uniform(rng, 0.02, 0.4))
    envelope = np.hanning(length + 2)[1:-1] ** rng.uniform(0.1, 1)
    pitch_hz = np.full(_FRAMES + length, _log_uniform(rng, 100, 4500))
    loudness = np.zeros(_FRAMES + length)
    for onset in _onsets(rng, length * _log_uniform(rng, 1.1, 4)):
        pitch_hz[onset : onset + length] = pitch_hz[-1] * contour * rng.uniform(0.93, 1.07)
        loudness[onset : onset + length] = envelope * rng.uniform(0.4, 1)
    voice = _buzz(rng, pitch_hz[:_FRAMES], _log_uniform(rng, 0.01, 1))
    return _filtered(voice, loudness[:_FRAMES, None] * _timbre(rng))


def _impacts(rng: np.random.Generator) -> Values:
    """Clicks, thuds and clinks, whose high frequencies die first."""
    gains, timbre = np.zeros((_FRAMES, len(_BINS_HZ))), _timbre(rng)
    decay_frames = _log_uniform(rng, 0.6, 25) / (1 + _BINS_HZ / _log_uniform(rng, 800, 20_000))
    tail = np.exp(-np.arange(_FRAMES)[:, None] / decay_frames)
    for onset in _onsets(rng, _log_uniform(rng, 8, 250)):
        gains[onset:] += tail[: _FRAMES - onset] * timbre * _timbre(rng) ** 0.3 * rng.uniform(0.2, 1)
    ringing = np.sin(np.outer(np.arange(_SAMPLES), rng.uniform(0.05, 3, 5))).sum(axis=1)
    return _filtered(rng.standard_normal(_SAMPLES) + ringing * rng.choice([0, 0, 3]), gains)


def _texture(rng: np.random.Generator) -> Values:
    """Wind, water, rubbing and motors."""
    source = rng.standard_normal(_SAMPLES)
    if rng.random() < 0.4:
        pitch_hz = _log_uniform(rng, 15, 400) * np.exp(_wander(rng, 4) * _log_uniform(rng, 0.002, 0.2))
        source = _buzz(rng, pitch_hz, _log_uniform(rng, 0.1, 2))
    swell = np.exp(_wander(rng, int(_log_uniform(rng, 2, 200))) * _log_uniform(rng, 0.05, 1.2))
    beat = np.exp(np.sin(np.arange(_FRAMES) * _log_uniform(rng, 0.04, 1.5)) * rng.choice([0, 0, rng.uniform(0, 2)]))
    drift = _timbre(rng) ** (_wander(rng, rng.integers(2, 20))[:, None] * rng.uniform(0, 0.5))
    return _filtered(source, (swell * beat)[:, None] * _timbre(rng) * drift)


def _tune(rng: np.random.Generator) -> Values:
    samples, beat_frames = np.zeros(_SAMPLES), rng.integers(15, 70)
    for _ in range(rng.integers(1, 4)):
        notes, ages = np.divmod(np.arange(_FRAMES), beat_frames * rng.integers(1, 3))
        pitch_hz = _log_uniform(rng, 80, 700) * 2 ** (rng.integers(12, size=_FRAMES)[notes] / 12)
        samples += _filtered(_buzz(rng, pitch_hz, 0.02), np.exp(-ages / rng.uniform(8, 100))[:, None] * _timbre(rng))
    return samples


def _buzz(rng: np.random.Generator, pitch_hz: Values, breath: float) -> Values:
    """Every harmonic below half the sample rate at one height, with some noise."""
    pitch = np.interp(np.arange(_SAMPLES) / _HOP, np.arange(_FRAMES), pitch_hz).clip(max=7900) / RATE_HZ
    half_phase, harmonics = np.pi * (np.cumsum(pitch) % 1) + 1e-9, np.floor(0.5 / pitch)
    buzz = (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(2 * harmonics)
    return np.asarray(buzz + breath * rng.standard_normal(_SAMPLES))


def _filtered(samples: Values, gains: Values) -> Values:
    """`gains` is (frames, bins)."""
    hops = samples.reshape(_FRAMES, _HOP)
    frames = np.fft.irfft(np.fft.rfft(np.hstack([hops, np.roll(hops, -1, 0)]) * _WINDOW) * gains) * _WINDOW
    return np.asarray(frames[:, :_HOP] + np.roll(frames[:, _HOP:], 1, 0)).ravel()


def _timbre(rng: np.random.Generator) -> Values:
    centres_hz = np.exp(rng.uniform(np.log(80), np.log(7000), (rng.integers(1, 5), 1)))
    peaks = _resonance(centres_hz, centres_hz * _log_uniform(rng, 0.08, 1.5)) * rng.uniform(0.2, 1, centres_hz.shape)
    return np.asarray(peaks.sum(axis=0) + 1e-3)


def _resonance(centre_hz: Values, width_hz: Values | float) -> Values:
    return np.asarray(1 / (1 + ((_BINS_HZ - centre_hz) / width_hz) ** 2))


def _onsets(rng: np.random.Generator, period_frames: float) -> NDArray[np.int64]:
    """Steady, or at uneven times."""
    gaps = period_frames * np.exp(rng.standard_normal(_FRAMES) * rng.choice([0.01, 0.2, 0.7]))
    onsets = (rng.integers(_FRAMES // 3) + np.cumsum(gaps) - gaps[0]).astype(np.int64)
    return np.asarray(onsets[onsets < _FRAMES])


def _wander(rng: np.random.Generator, knots: int | np.integer, length: int = _FRAMES) -> Values:
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.standard_normal(int(knots)))


def _smoothed(values: Values, frames: int) -> Values:
    return np.convolve(values, np.ones(frames) / frames, "same")


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
