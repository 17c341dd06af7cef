"""Generated sounds: hiss, rumble, mains hum and silence, which are none of anybody's classes, and smoke alarms."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Audio, Floats, from_array
from earmark.data.clips import Clip
from earmark.model.spec import OTHER

RATE_HZ = 16_000
_NOISE_CLIPS, _ALARM_CLIPS = 300, 120
_CLIP_SAMPLES = 3 * RATE_HZ
_HUM_ROW_SAMPLES = 256


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: NDArray[np.floating]) -> float:
    return max(1e-9, float(np.sqrt(np.mean(np.square(samples)))))


def coloured_noise(rng: np.random.Generator, sample_count: int, slope: float) -> Floats:
    """Noise of unit RMS whose power falls as frequency ** -slope: 0 is white, 1 pink and 2 brown."""
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / RATE_HZ).clip(min=rng.uniform(5, 60))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(sample_count)) * frequencies_hz ** (-slope / 2), sample_count)
    return np.asarray(noise / noise.std(), np.float32)


def mains_hum(rng: np.random.Generator, sample_count: int) -> Floats:
    """50 or 60 Hz of unit RMS, with anything from no harmonics to a buzz."""
    radians_per_sample = 2 * np.pi * rng.choice([50, 60]) * rng.uniform(0.995, 1.005) / RATE_HZ
    harmonics = np.arange(1, rng.choice([2, 4, 6, 10, 20, 40]), rng.choice([1, 2]))
    amplitudes = harmonics ** -rng.uniform(0.3, 2) * rng.uniform(0.4, 1, len(harmonics))
    phasors = amplitudes * np.exp(1j * rng.uniform(0, 7, len(harmonics)) * rng.integers(2))
    # Each row of samples is the first row with its harmonics turned on, which needs few sines.
    steps, row = 1j * radians_per_sample * harmonics, np.arange(_HUM_ROW_SAMPLES)
    row_starts = phasors * np.exp(np.outer(np.arange(0, sample_count, _HUM_ROW_SAMPLES), steps))
    hum = (row_starts @ np.exp(np.outer(steps, row))).imag.ravel()[:sample_count]
    return np.asarray(hum / hum.std(), np.float32)


def noise_clips(count: int = _NOISE_CLIPS, first_seed: int = 0) -> list[Clip]:
    return generated_clips("noise", OTHER, _noise, range(first_seed, first_seed + count))


def smoke_alarm_clips() -> list[Clip]:
    return generated_clips("alarm", "smoke_alarm", _smoke_alarm, range(_ALARM_CLIPS))


def generated_clips(kind: str, label: str, make: Callable[[int], Audio], seeds: range) -> list[Clip]:
    names = {seed: f"generated {kind} {seed}" for seed in seeds}
    return [Clip(Path(f"<{name}>"), label, name, generate=partial(make, seed)) for seed, name in names.items()]


def _noise(seed: int) -> Audio:
    rng = np.random.default_rng(seed)
    samples = coloured_noise(rng, _CLIP_SAMPLES, float(rng.choice([0, 1, 2, rng.uniform(0, 2)])))
    if seed % 4:
        samples = mains_hum(rng, _CLIP_SAMPLES) + samples * 10 ** rng.uniform(-7, -1)
    samples *= 10 ** rng.uniform(-4.2, -1) if seed % 49 else 0
    # In 16 bits with no noise to dither it, faint hum turns into a buzz.
    return from_array(np.int16(np.floor(samples * 2**15)) if seed % 3 else samples, RATE_HZ)


def _smoke_alarm(seed: int) -> Audio:
    """A piezo sounder near 3 kHz: three beeps and a pause as ISO 8201 has it, or the fast pulses of older alarms."""
    rng = np.random.default_rng([1, seed])
    time_s = np.arange(2 * _CLIP_SAMPLES) / RATE_HZ
    beats = time_s / (rng.uniform(0.9, 1.1) if seed % 2 else rng.uniform(0.15, 0.7))
    sounding = (beats % 1 < rng.uniform(0.5, 0.7)) & ((beats % 4 < 3) | (seed % 2 == 0))
    pitch_hz = rng.uniform(2800, 3500) * (1 + rng.choice([0, 0.01, 0.06]) * (beats % 1 - 0.5))
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    tone = np.sin(phase) + 10 ** rng.uniform(-2.5, -0.5) * np.sin(2 * phase)
    envelope = np.convolve(sounding, np.hanning(rng.integers(16, 200)), "same")
    room_noise = coloured_noise(rng, len(time_s), 1) * 10 ** rng.uniform(-3, -1.3)
    return from_array(0.2 * (tone * envelope / envelope.max() + room_noise), RATE_HZ)
