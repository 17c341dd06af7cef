"""Things that happen to real sound, one to a function. Each takes samples at 16 kHz and gives as many back."""

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.data.generated import RATE_HZ, amplitude, coloured_noise, mains_hum, rms

_EQUALISER_KNOTS = 14
_BLOCK_SAMPLES = 128  # gates and gain controls work on 8 ms
_A_LAW = 87.6
_FFT_BLOCK = 8192
# With the default norm NumPy takes its float64 routines, at several times the cost.
_rfft, _irfft = partial(np.fft.rfft, norm="ortho"), partial(np.fft.irfft, norm="ortho")


def stretch_and_equalise(samples: Floats, rng: np.random.Generator, sample_count: int, most_db: float) -> Floats:
    """Another speed and pitch, by playing the samples in the time of `sample_count`, and another microphone."""
    spectrum = _rfft(samples)[: sample_count // 2 + 1]
    knots = 10 ** (rng.uniform(-most_db, most_db, _EQUALISER_KNOTS) / 20)
    gains = np.interp(np.arange(len(spectrum)), _knot_bins(len(spectrum)), knots).astype(np.float32)
    return np.asarray(_irfft(spectrum * gains, sample_count))


def reverberate(samples: Floats, rng: np.random.Generator, decay_s: float, direct_db: float) -> Floats:
    """The echo is noise that falls 60 dB in `decay_s`, and the direct sound is `direct_db` above it."""
    time_s = np.arange(int(decay_s * RATE_HZ)) / RATE_HZ
    response = rng.standard_normal(len(time_s)) * np.exp(time_s * (-3 * np.log(10) / decay_s))
    response /= rms(response) * np.sqrt(len(response))
    response[0] = amplitude(direct_db)
    return _convolve(samples, response / np.hypot(1, response[0]))[: len(samples)]


def room(samples: Floats, rng: np.random.Generator) -> Floats:
    return reverberate(samples, rng, rng.uniform(0.2, 1.2), rng.uniform(-8, 10))


def smear(samples: Floats, rng: np.random.Generator) -> Floats:
    """Onsets spread both ways in time, as they do after a hard codec or when a phase is rebuilt."""
    length = int(rng.integers(400, 1400))
    response = rng.standard_normal(length) * np.hanning(length) * np.sqrt(8 / 3 / length)
    return _convolve(samples, response)[length // 2 :][: len(samples)]


def hiss_or_hum(samples: Floats, rng: np.random.Generator) -> Floats:
    count = len(samples)
    noise = mains_hum(rng, count) if rng.random() < 0.35 else coloured_noise(rng, count, rng.uniform(0, 2))
    return samples + noise * (rms(samples) * amplitude(rng.uniform(-35, -8)))


def low_pass(samples: Floats, rng: np.random.Generator) -> Floats:
    """A low sample rate or bit rate. Half of the cuts are those of 8 kHz audio, the commonest case."""
    return _cut_above(samples, rng, rng.uniform(3600, 3900) if rng.random() < 0.5 else rng.uniform(3400, 7500))


def a_law(samples: Floats, rng: np.random.Generator) -> Floats:
    """A camera's G.711: 8 kHz, and eight bits on a logarithmic scale."""
    samples = _cut_above(samples, rng, 3800)
    scaled = _A_LAW * np.abs(samples).clip(max=1)
    knee = (1 + np.log(_A_LAW)) / 128
    coded = (np.floor(np.where(scaled < 1, scaled, 1 + np.log(scaled.clip(min=1))) / knee) + 0.5) * knee
    decoded = np.where(coded < 1, coded, np.exp(coded - 1)) / _A_LAW
    return _cut_above(np.copysign(decoded, samples).astype(np.float32), rng, 3800)


def automatic_gain(samples: Floats, rng: np.random.Generator) -> Floats:
    """The gain drops at once on a loud sound, and creeps back after it."""
    recovery_db = np.arange(len(samples) // _BLOCK_SAMPLES) * _BLOCK_SAMPLES / RATE_HZ * rng.uniform(10, 60)
    held_db = np.maximum.accumulate(_block_levels_db(samples) + recovery_db) - recovery_db
    return _with_block_gains(samples, 10 ** ((held_db.max() - held_db).clip(max=30) * rng.uniform(0.5, 1) / 20))


def noise_gate(samples: Floats, rng: np.random.Generator) -> Floats:
    levels_db = _block_levels_db(samples)
    above = levels_db >= np.quantile(levels_db, rng.uniform(0.4, 0.95))
    is_open = np.convolve(above, np.ones(rng.integers(4, 30)))[: len(above)] > 0
    return _with_block_gains(samples, np.where(is_open, 1, amplitude(rng.uniform(-90, -20))))


def dropouts(samples: Floats, rng: np.random.Generator) -> Floats:
    """Lost packets, which a decoder fills with silence."""
    samples = samples.copy()
    for _ in range(rng.integers(1, 5)):
        samples[rng.integers(len(samples)) :][: int(RATE_HZ * 10 ** rng.uniform(-1.7, -0.3))] = 0
    return samples


def clipping(samples: Floats, rng: np.random.Generator) -> Floats:
    ceiling = float(np.abs(samples).max()) * amplitude(rng.uniform(-18, -3))
    return samples.clip(-ceiling, ceiling)


def round_to_16_bits(samples: Floats, _: np.random.Generator) -> Floats:
    return np.asarray(np.round(samples * 2**15) / 2**15)


@cache
def _knot_bins(bin_count: int) -> Floats:
    """Even on a mel-like scale."""
    places = np.expm1(np.linspace(0, np.log1p(RATE_HZ / 2 / 700), _EQUALISER_KNOTS))
    return np.asarray(places * bin_count / places[-1], np.float32)


def _convolve(samples: Floats, response: NDArray[np.floating]) -> Floats:
    size = -(-(len(samples) + len(response)) // _FFT_BLOCK) * _FFT_BLOCK
    return np.asarray(_irfft(_rfft(samples, size) * _rfft((response * size**0.5).astype(np.float32), size)))


def _cut_above(samples: Floats, rng: np.random.Generator, cut_hz: float) -> Floats:
    spectrum = _rfft(samples)
    slope = ((np.linspace(0, RATE_HZ / 2 / cut_hz, len(spectrum), dtype=np.float32) - 1) / 0.08).clip(0, 1)
    return np.asarray(_irfft(spectrum * amplitude(-rng.uniform(40, 140)) ** slope, len(samples)))


def _block_levels_db(samples: Floats) -> Floats:
    blocks = samples[: len(samples) // _BLOCK_SAMPLES * _BLOCK_SAMPLES].reshape(-1, _BLOCK_SAMPLES)
    return np.asarray(10 * np.log10(np.square(blocks).mean(axis=1) + 1e-12))


def _with_block_gains(samples: Floats, gains: NDArray[np.floating]) -> Floats:
    smooth = np.interp(np.arange(len(samples)) / _BLOCK_SAMPLES - 0.5, np.arange(len(gains)), gains)
    return np.asarray(samples * smooth, np.float32)
