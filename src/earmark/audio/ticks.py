"""What a sound level meter reads every few milliseconds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats, Samples, to_block
from earmark.audio.weighting import FAST_S, ROW_SAMPLES, FrequencyWeighting, accumulate

_TICK_S = 0.004  # the Fast level falls 0.14 dB in this time
_CHUNK_SAMPLES = 2**17  # the samples worked on at once stay in the processor's cache
_OVERLOAD = 0.98  # the full scale of mu-law and of 8 bits is a little under 1


class Ticks(NamedTuple):
    """A value for each tick, from the channel that is then the loudest. Powers have a full scale of 1."""

    onsets_s: NDArray[np.float64]
    lengths_s: NDArray[np.float64]
    a_power: NDArray[np.float64]
    fast_power: NDArray[np.float64]
    settled_power: NDArray[np.float64]
    """The Fast power without its climb from nothing at the start, which would count as quiet."""
    c_peak: Floats
    overload: NDArray[np.bool_]

    def part(self, first: int, end: int | None = None) -> Ticks:
        return Ticks._make(values[first:end] for values in self)


class Ticker:
    """Measures one unbroken stretch of audio, which begins at `onset_s`."""

    def __init__(self, sample_rate: float, channels: int, onset_s: float) -> None:
        self.tick_samples = ROW_SAMPLES * max(1, round(_TICK_S * sample_rate / ROW_SAMPLES))
        self._sample_rate, self._onset_s, self._tick_count = sample_rate, onset_s, 0
        self._weightings = [FrequencyWeighting(sample_rate) for _ in range(channels)]
        self._decay = math.exp(-self.tick_samples / sample_rate / FAST_S)
        self._fast_power = np.zeros(channels)

    def measure(self, block: Samples) -> Ticks:
        """Only the stretch's last block may end inside a tick."""
        step = _CHUNK_SAMPLES // self.tick_samples * self.tick_samples
        parts = [self._weigh(to_block(block[at : at + step])) for at in range(0, len(block), step)]
        energy, c_peak, overload = (np.concatenate(values) for values in zip(*parts, strict=True))
        numbers = self._tick_count + np.arange(len(energy))
        self._tick_count += len(energy)
        counts = np.full(len(energy), float(self.tick_samples))
        counts[-1] -= -len(block) % self.tick_samples
        pushes = np.concatenate([self._fast_power[None], energy * np.float64((1 - self._decay) / self.tick_samples)])
        fast_power = accumulate(pushes, self._decay * np.eye(block.shape[1]))[1:]
        self._fast_power = fast_power[-1]
        loudest = (np.arange(len(energy)), fast_power.argmax(axis=1))
        return Ticks(
            self._onset_s + numbers * (self.tick_samples / self._sample_rate),
            counts / self._sample_rate,
            energy[loudest] / counts,
            fast_power[loudest],
            fast_power[loudest] / -np.expm1((numbers + 1) * math.log(self._decay)),
            c_peak,
            overload,
        )

    def _weigh(self, block: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Each tick's A-weighted energy by channel, its C-weighted peak, and whether it reached full scale."""
        count, firsts = len(block), np.arange(0, len(block), self.tick_samples)
        if spare := -count % self.tick_samples:
            block = np.pad(block, ((0, spare), (0, 0)), "edge")
        energy, c_peak = np.empty((len(firsts), block.shape[1]), np.float32), np.zeros(len(firsts), np.float32)
        for channel, weighting in enumerate(self._weightings):
            a_weighted, c_weighted = weighting.feed(block[:, channel])
            a_weighted[count:] = 0
            by_tick = a_weighted.reshape(len(firsts), -1)
            energy[:, channel] = np.vecdot(by_tick, by_tick)
            np.maximum(c_peak, np.maximum.reduceat(np.abs(c_weighted, out=c_weighted)[:count], firsts), out=c_peak)
        overload = np.zeros(len(firsts), bool)
        if max(block.max(), -block.min()) >= _OVERLOAD:
            overload = np.abs(block).reshape(len(firsts), -1).max(axis=1) >= _OVERLOAD
        return energy, c_peak, overload
