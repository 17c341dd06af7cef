"""Mixing channels so that one that only hisses, or is dead, does not hide the sounds in another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats

_GROUPS = 8
_SHAPE_FRAMES = 16
_MEMORY_FRAMES = 400
_NOISE_ROUGHNESS = 40.0  # chi-squared with six degrees of freedom, which noise all but never reaches
_HISS_ROUGHNESS = 2.0  # real hiss is itself a little bent, which averaging does not take away
_MIN_SHARE = 0.1  # of the busiest channel's frames with sound
_SILENT_POWER = 1e-10


class ChannelMixer:
    """Averages the power of the channels that hold sound.

    The spectrum of hiss, of any colour, is a straight line on logarithmic axes, as is that of silence. A frame holds
    sound if it departs from its line by more than chance allows. A steady sound such as rain shows only in the
    average of several frames.
    """

    def __init__(self, band_edges_hz: Floats, bin_hz: float) -> None:
        bands = len(band_edges_hz) - 2
        # Hum in the lowest bands and the resampler's slope in the highest say nothing about the channel.
        groups = [group for group in np.array_split(np.arange(bands // 16, bands * 7 // 8), _GROUPS) if len(group)]
        self._grouping = np.zeros((bands, len(groups)), np.float32)
        for column, group in enumerate(groups):
            self._grouping[group, column] = 1 / len(group)
        # Under a Hann window every second bin is independent, and the log of a mean of n has a variance of 1/n.
        precision = np.sqrt([(band_edges_hz[group[-1] + 2] - band_edges_hz[group[0]]) / bin_hz / 2 for group in groups])
        line = np.vander(np.log(band_edges_hz[1:-1]) @ self._grouping, 2) * precision[:, None]
        self._departure = (precision[:, None] * (np.eye(len(groups)) - line @ np.linalg.pinv(line))).astype(np.float32)
        self._shape, self._sounding = _MovingSum(_SHAPE_FRAMES), _MovingSum(_MEMORY_FRAMES)
        self._frame_count = 0

    def mix(self, power: Floats) -> Floats:
        """From (channels, frames, bands) to (frames, bands)."""
        grouped = power @ self._grouping + np.float32(_SILENT_POWER)
        departure = np.log(grouped) @ self._departure
        averaged = np.minimum(self._frame_count + 1 + np.arange(power.shape[1]), _SHAPE_FRAMES)
        self._frame_count += power.shape[1]
        sounding = np.square(departure).sum(axis=2) > _NOISE_ROUGHNESS
        roughness = np.square(self._shape.feed(departure)).sum(axis=2) / averaged
        counts = self._sounding.feed(sounding | (roughness > _NOISE_ROUGHNESS + _HISS_ROUGHNESS * averaged))
        busiest = counts.max(axis=0)
        # While no channel has held a sound, the quietest live one is the one in which a sound would show.
        level = grouped.mean(axis=2, dtype=np.float64)
        quietness = np.where(level > 2 * _SILENT_POWER, level**-2, 1e-100)
        weights = np.where(busiest > 0, sounding | (counts >= _MIN_SHARE * busiest), quietness)
        return np.asarray(np.einsum("cf,cfb->fb", (weights / weights.sum(axis=0)).astype(np.float32), power))


class _MovingSum:
    """Sums the latest frames of (channels, frames, ...), from block to block."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._recent: NDArray[Any] | None = None

    def feed(self, values: NDArray[Any]) -> NDArray[np.float64]:
        if self._recent is None:
            self._recent = np.zeros((len(values), self._frames, *values.shape[2:]), values.dtype)
        history = np.concatenate([self._recent, values], axis=1)
        self._recent = history[:, -self._frames :]
        totals = history.cumsum(axis=1, dtype=np.float64)
        return np.asarray(totals[:, self._frames :] - totals[:, : -self._frames])
