"""From a recording of a calibrator to the decibels that turn a recorder's levels into sound pressure levels."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.blocks import Audio, Floats
from earmark.audio.decode import Source, open_audio
from earmark.errors import AudioError, EarmarkError

_SLICE_S = 0.25
_STEADY_SLICES = 4
_STEADY_DB = 0.3
_TONE_BINS = 3  # on each side of the peak, for the window's spread
_MIN_TONE_SHARE = 0.9
_TONE_RANGE_HZ = (150, 2000)  # calibrators sound at 1 kHz and pistonphones at 250 Hz, while mains hum is lower
_FULL_SCALE = 0.98


def calibration_offset_db(tone: Source, tone_db: float = 94.0, *, channel: int | None = None) -> float:
    """Only the steady tone counts, so the knocks of fitting the calibrator and the quiet around it do no harm."""
    if not 0 < tone_db < 200:
        raise EarmarkError(f"the tone's level is {tone_db:g} dB; a calibrator gives a level such as 94 or 114")
    with open_audio(tone, channel=channel) as audio:
        slices = np.array([_measure_tone(samples, audio.sample_rate) for samples in _slices(audio)]).reshape(-1, 2)
        runs = sliding_window_view(np.vstack([slices, np.full((_STEADY_SLICES, 2), np.nan)]), _STEADY_SLICES, axis=0)
        steady = runs[np.ptp(runs[:, 0], axis=1) < _STEADY_DB]
        if not len(steady):
            raise AudioError("it holds no steady tone; record the calibrator for five seconds or more")
        # A calibrator that is on, but not yet on the microphone, is a steady tone too.
        steady = steady[steady[:, 0].mean(axis=1) > steady[:, 0].mean(axis=1).max() - 1]
        if np.median(steady[:, 1]) >= _FULL_SCALE:
            raise AudioError("the tone reaches full scale; lower the gain, and keep that gain for the recordings")
    return round(tone_db - float(np.median(steady[:, 0])), 2)


def _slices(audio: Audio) -> Iterator[Floats]:
    size, held = round(_SLICE_S * audio.sample_rate), list[Floats]()
    for block in audio.blocks:
        samples = np.concatenate([*held, block])
        whole = len(samples) // size * size
        yield from samples[:whole].reshape(-1, size, samples.shape[1])
        held = [samples[whole:]]


def _measure_tone(samples: Floats, sample_rate: float) -> tuple[float, float]:
    """The level and the peak of the loudest channel. The level is NaN unless that holds one pure tone."""
    loudest = samples[:, samples.var(axis=0).argmax()].astype(np.float64)
    window = np.hanning(len(loudest))
    power = np.abs(np.fft.rfft((loudest - loudest.mean()) * window)) ** 2 * 2 / (len(window) * (window @ window))
    peak = int(power.argmax())
    tone_power = power[max(0, peak - _TONE_BINS) : peak + _TONE_BINS + 1].sum()
    is_tone = _TONE_RANGE_HZ[0] < peak * sample_rate / len(window) < _TONE_RANGE_HZ[1]
    is_pure = tone_power > _MIN_TONE_SHARE * power.sum()
    return 10 * math.log10(tone_power) if is_tone and is_pure else math.nan, float(np.abs(loudest).max())
