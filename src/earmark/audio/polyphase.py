"""FFmpeg's resampling filter as matrix products, which are quicker than FFmpeg at the usual sample rates."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from earmark.audio.blocks import UNTHREADED_PRODUCT, Floats, Samples

FILTER_SIZE = 16
"""In samples at the lower of the two rates."""
_CUTOFF, _KAISER_BETA = 0.97, 9
_FULL_SCALE = 2**15
_GROUP = 16  # output samples that one product makes from a shared stretch of input
_MOST_PHASES = 640  # enough for 11,025 Hz to 16,000


def has_short_period(from_hz: int, to_hz: int) -> bool:
    return to_hz // math.gcd(from_hz, to_hz) <= _MOST_PHASES


class Polyphase:
    """Resamples one channel. The filter's phases repeat after each period, so every period is a row of a matrix."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        self._period, stride, self._half, self._weights = _design(from_hz, to_hz)
        groups, taps, _ = self._weights.shape
        self._reach = max(self._period, (groups - 1) * stride + taps)
        # One small buffer stays in the processor's cache. It holds samples as 16 bits count them.
        periods = max(2, UNTHREADED_PRODUCT // (taps * _GROUP))
        self._buffer = np.zeros((periods - 1) * self._period + self._reach, np.float32)
        self._rows = as_strided(self._buffer, (groups, periods, taps), (4 * stride, 4 * self._period, 4))
        self._filled, self._started = self._half, False

    def __call__(self, samples: Samples, last: bool) -> Floats:
        output = self._take(samples)
        if not last or not (self._started or self._filled > self._half):
            return output
        self._mirror_the_start()
        count = -(-(self._filled - self._half) * len(self._weights) * _GROUP // self._period)
        closing = np.pad(self._buffer[: self._filled], (0, self._reach + self._period), "symmetric")
        return np.concatenate([output, self._take(closing[self._filled :] / np.float32(_FULL_SCALE))[:count]])

    def _take(self, samples: Samples) -> Floats:
        periods = max(0, (self._filled + len(samples) - self._reach) // self._period + 1)
        output, done = np.empty((periods, len(self._weights), _GROUP), np.float32), 0
        while len(samples):
            room = self._buffer[self._filled : self._filled + len(samples)]
            room[:], samples, self._filled = samples[: len(room)], samples[len(room) :], self._filled + len(room)
            if samples.dtype != np.int16:
                room *= _FULL_SCALE
            if (count := (self._filled - self._reach) // self._period + 1) > 0:
                self._mirror_the_start()
                np.matmul(self._rows[:, :count], self._weights, out=output[done : done + count].transpose(1, 0, 2))
                rest = self._buffer[count * self._period : self._filled]
                self._buffer[: len(rest)], self._filled, done = rest, len(rest), done + count
        return output.ravel()

    def _mirror_the_start(self) -> None:
        if not self._started:
            opening = self._buffer[self._half : min(self._filled, 2 * self._half + 1)]
            self._buffer[: self._half], self._started = np.pad(opening, (self._half, 0), "reflect")[: self._half], True


@cache
def _design(from_hz: int, to_hz: int) -> tuple[int, int, int, Floats]:
    """The input samples in a period, between two groups and in half the filter; and weights (groups, taps, outputs)."""
    cutoff = min(1, _CUTOFF * to_hz / from_hz)
    half = math.ceil(FILTER_SIZE / cutoff / 2)
    outputs = math.lcm(to_hz // math.gcd(from_hz, to_hz), _GROUP)
    # BLAS takes only rows that do not overlap.
    outputs *= math.ceil(2 * (2 * half * to_hz / from_hz + _GROUP) / outputs)
    stride = _GROUP * from_hz // to_hz
    centres = (np.arange(outputs) * from_hz / to_hz).reshape(-1, 1, _GROUP) + half
    centres -= np.arange(len(centres))[:, None, None] * stride
    distances = np.arange(int(centres.max()) + half + 1)[:, None] - centres
    window = np.i0(_KAISER_BETA * np.sqrt((1 - (distances / half) ** 2).clip(min=0))) * (np.abs(distances) <= half)
    weights = np.sinc(cutoff * distances) * window
    weights /= weights.sum(axis=1, keepdims=True) * _FULL_SCALE
    return outputs * from_hz // to_hz, stride, half, weights.astype(np.float32)
