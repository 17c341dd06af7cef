"""Generated sounds that are none of anybody's classes: hiss, rumble, mains hum and silence."""

from pathlib import Path

import numpy as np
import soundfile

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip
from earmark.model.spec import OTHER

RATE_HZ = 16_000
_CLIP_COUNT = 150
_CLIP_SAMPLES = 3 * RATE_HZ


def coloured_noise(rng: np.random.Generator, sample_count: int, slope: float) -> Floats:
    """Noise of unit RMS whose power falls as frequency ** -slope: 0 is white, 1 pink and 2 brown."""
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / RATE_HZ).clip(min=rng.uniform(5, 60))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(sample_count)) * frequencies_hz ** (-slope / 2), sample_count)
    return np.asarray(noise / noise.std(), np.float32)


def mains_hum(rng: np.random.Generator, sample_count: int) -> Floats:
    """50 or 60 Hz of unit RMS, with anything from no harmonics to a buzz."""
    phase = 2 * np.pi * rng.choice([50, 60]) * rng.uniform(0.995, 1.005) * np.arange(sample_count) / RATE_HZ
    harmonics = np.arange(1, rng.choice([2, 4, 6, 10, 20, 40]), rng.choice([1, 2]))
    amplitudes = harmonics ** -rng.uniform(0.3, 2) * rng.uniform(0.4, 1, len(harmonics))
    hum = amplitudes @ np.sin(harmonics[:, None] * phase + rng.uniform(0, 7, (len(harmonics), 1)) * rng.integers(2))
    return np.asarray(hum / hum.std(), np.float32)


def generated_clips(folder: Path) -> list[Clip]:
    """Write the noise into `folder`, unless it is there, and return it as clips of `other`."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index}.wav" for index in range(_CLIP_COUNT)]
    if not (complete := folder / "complete").exists():
        for index, path in enumerate(paths):
            rng = np.random.default_rng(index)
            samples = coloured_noise(rng, _CLIP_SAMPLES, rng.choice([0, 1, 2, rng.uniform(0, 2)]))
            if index % 4:
                samples = mains_hum(rng, _CLIP_SAMPLES) + samples * 10 ** rng.uniform(-7, -1)
            gain = 10 ** rng.uniform(-3.7, -1) if index % 49 else 0
            soundfile.write(path, samples * gain, RATE_HZ, "PCM_16" if index % 3 else "FLOAT")
        complete.touch()
    return [Clip(path, OTHER, f"generated noise {path.stem}", weight=1.5) for path in paths]
