"""Write 30 s of a made-up street: python scripts/make_scene.py FILE.wav"""

import sys
from pathlib import Path

import numpy as np
import soundfile

RATE_HZ = 22_050
SCENE_S = 30


def seconds(duration_s: float) -> np.ndarray:
    return np.arange(round(duration_s * RATE_HZ)) / RATE_HZ


def voiced(pitch_hz: np.ndarray, harmonics: list[float]) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ
    return sum(strength * np.sin(number * phase) for number, strength in enumerate(harmonics, 1))


def outdoors(sound: np.ndarray, rng: np.random.Generator, echo_s: float = 0.5) -> np.ndarray:
    """Fade the ends and add the echo of a street."""
    echo = rng.standard_normal(len(seconds(echo_s))) * np.exp(-7 * seconds(echo_s) / echo_s) * 0.02
    echo[0] = 1
    ramp = np.minimum(1, np.arange(len(sound)) / (0.003 * RATE_HZ))
    size = len(sound) + len(echo)
    mixed = np.fft.irfft(np.fft.rfft(sound * ramp * ramp[::-1], size) * np.fft.rfft(echo, size), size)
    return mixed / np.abs(mixed).max()


def coloured(noise: np.ndarray, corner_hz: float, slope: float) -> np.ndarray:
    frequencies_hz = np.fft.rfftfreq(len(noise), 1 / RATE_HZ)
    return np.fft.irfft(np.fft.rfft(noise) * (1 + frequencies_hz / corner_hz) ** -slope, len(noise))


def siren(duration_s: float, rng: np.random.Generator, period_s: float = 0.35) -> np.ndarray:
    return outdoors(voiced(1050 - 380 * np.cos(2 * np.pi * seconds(duration_s) / period_s), [1, 0.25, 0.15, 0.04]), rng)


def horn(duration_s: float, rng: np.random.Generator) -> np.ndarray:
    harmonics = [0.6, 0.7, 0.6, 0.5, 0.6, 0.7, 0.5, 0.3, 0.2, 0.15, 0.1, 0.06]
    return outdoors(sum(voiced(np.full(len(seconds(duration_s)), hz), harmonics) for hz in (415.0, 505.0)), rng)


def shot(rng: np.random.Generator) -> np.ndarray:
    time_s = seconds(1.2)
    blast = coloured(rng.standard_normal(len(time_s)), 900, 1.3)
    return outdoors(np.tanh(8 * blast * (np.exp(-time_s / 0.05) + 0.15 * np.exp(-time_s / 0.25))), rng, 1.0)


def scene() -> np.ndarray:
    rng = np.random.default_rng(0)
    samples = coloured(rng.standard_normal(SCENE_S * RATE_HZ), 20, 0.5) * 0.01
    events = [
        (3, 0.25, siren(7, rng)),
        (13, 0.3, horn(1.2, rng)),
        (18, 0.9, shot(rng)),
        (23, 0.2, siren(5, rng, period_s=3.5)),
    ]
    for onset_s, gain, sound in events:
        samples[onset_s * RATE_HZ :][: len(sound)] += gain * sound
    return samples.astype(np.float32)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, scene(), RATE_HZ)
