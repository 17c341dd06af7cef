"""From samples to log-mel frames. One front end serves training, files, streams and the device tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.blocks import Audio, Floats, Samples, check_sample_rate, flag_last, to_block
from earmark.audio.mixing import ChannelMixer
from earmark.audio.resampling import RESAMPLERS, ChannelResampler, ResamplerName
from earmark.errors import AudioError

FLOOR_POWER = 1e-10
FLOOR_DB = -100.0
_DECIBELS_PER_LOG = np.float32(10 / np.log(10))
_CHUNK_VALUES = 2**17  # the frames worked on at once stay in the processor's cache
_BANDS_PER_GROUP = 8

ChannelMix = Literal["power", "samples", "sounding"]


@dataclass(frozen=True)
class FrontEnd:
    """What librosa's `power_to_db(melspectrogram(...), ref=1, top_db=None)` computes; frame i is centred on hop i."""

    sample_rate: int
    fft_size: int
    hop_samples: int
    mel_bands: int
    channel_mix: ChannelMix = "power"
    """Averaging `samples` is librosa's way. Averaging `power` keeps a sound whose channels have opposite phase, and
    `sounding` does so over only those channels that hold more than hiss."""
    low_hz: float = 0.0
    """librosa's `fmin`. Above the FFT's first bin, it hides a DC offset."""
    resampler: ResamplerName = "soxr_hq"

    @property
    def hop_s(self) -> float:
        return self.hop_samples / self.sample_rate


PAPER_FRONT_END = FrontEnd(44_100, 1024, 1024, 128, "samples")
STREAMING_FRONT_END = FrontEnd(16_000, 512, 372, 64, "sounding", low_hz=40.0, resampler="ffmpeg_16")


@cache
def hann_window(front_end: FrontEnd) -> Floats:
    return np.hanning(front_end.fft_size + 1)[:-1].astype(np.float32)


@cache
def band_edges_hz(front_end: FrontEnd) -> Floats:
    """Slaney's mel scale: linear up to 1 kHz (mel 15), logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(
        front_end.low_hz * 3 / 200, 15 + np.log(front_end.sample_rate / 2000) / log_step, front_end.mel_bands + 2
    )
    return np.asarray(np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15))), np.float32)


@cache
def mel_bank(front_end: FrontEnd) -> Floats:
    """Triangles of unit area, as (bands, FFT bins)."""
    edges_hz = band_edges_hz(front_end).astype(np.float64)[:, None]
    low, centre, high = edges_hz[:-2], edges_hz[1:-1], edges_hz[2:]
    bins_hz = np.fft.rfftfreq(front_end.fft_size, 1 / front_end.sample_rate)
    triangles = np.minimum((bins_hz - low) / (centre - low), (high - bins_hz) / (high - centre)).clip(min=0)
    return np.asarray(triangles * 2 / (high - low), np.float32)


@cache
def _band_groups(front_end: FrontEnd) -> list[tuple[slice, slice, Floats]]:
    """The mel bank without its zeros. Products this small also keep BLAS from starting threads of its own."""
    groups = []
    for first in range(0, front_end.mel_bands, _BANDS_PER_GROUP):
        bands = slice(first, first + _BANDS_PER_GROUP)
        used = np.flatnonzero(mel_bank(front_end)[bands].any(axis=0))
        bins = slice(used[0], used[-1] + 1)
        # The FFT below divides by its size.
        groups.append((bands, bins, mel_bank(front_end)[bands, bins].T.copy() * np.float32(front_end.fft_size**2)))
    return groups


@cache
def band_power_weights(front_end: FrontEnd) -> Floats:
    """From the bands' power to a frame's mean squared sample."""
    edges_hz = band_edges_hz(front_end)
    return (edges_hz[2:] - edges_hz[:-2]) / np.float32(0.375 * front_end.fft_size**2)  # 0.375: Hann's power


def to_power(decibels: Floats) -> Floats:
    return np.asarray(np.exp(decibels / _DECIBELS_PER_LOG))


def mean_square(front_end: FrontEnd, frames_db: Floats) -> Floats:
    return np.asarray(np.einsum("...b,b", to_power(frames_db), band_power_weights(front_end)))


class Resampler:
    """Brings blocks to the front end's rate and channels."""

    def __init__(self, front_end: FrontEnd, sample_rate: float) -> None:
        check_sample_rate(sample_rate)
        self._front_end = front_end
        self._sample_rate = sample_rate
        self._channels = 0
        self._streams: list[ChannelResampler] = []

    def feed(self, block: Samples, *, last: bool = False) -> Floats:
        """Return (channels, samples)."""
        if self._channels not in (0, block.shape[1]):
            raise AudioError(f"a block of {block.shape[1]} channels came after blocks of {self._channels}")
        self._channels = block.shape[1]
        channels = block.T
        if self._front_end.channel_mix == "samples" and len(channels) > 1:
            channels = to_block(block).T
            channels = (sum(channels[1:], channels[0]) / np.float32(len(channels)))[None]
        if self._sample_rate == self._front_end.sample_rate:
            return to_block(channels.T).T
        if not self._streams:
            start = RESAMPLERS[self._front_end.resampler]
            self._streams = [start(self._sample_rate, self._front_end.sample_rate) for _ in channels]
        parts = [stream(samples, last) for stream, samples in zip(self._streams, channels, strict=True)]
        return parts[0][None] if len(parts) == 1 else np.stack(parts)

    def finish(self) -> Floats:
        return self.feed(np.empty((0, self._channels or 1), np.float32), last=True)


class Framer:
    """Turns resampled blocks of any size into frames in decibels, as (frames, bands)."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._held: Floats | None = None
        self._mixer: ChannelMixer | None = None
        self._tapered, self._spectrum = np.empty((0, 0), np.float32), np.empty((0, 0), np.complex64)

    def feed(self, samples: Floats, *, last: bool = False) -> Floats:
        size, hop = self._front_end.fft_size, self._front_end.hop_samples
        edge = np.zeros((len(samples), size // 2), np.float32)
        samples = np.concatenate(
            [edge if self._held is None else self._held, samples, *([edge] if last else [])], axis=1
        )
        count = max(0, (samples.shape[1] - size) // hop + 1)
        self._held = samples[:, count * hop :].copy()  # a view would keep the whole block
        if count == 0:
            return np.empty((0, self._front_end.mel_bands), np.float32)
        return self._decibels(sliding_window_view(samples, size, axis=1)[:, ::hop])

    def _decibels(self, windows: Floats) -> Floats:
        channels, count, size = windows.shape
        apart = channels > 1 and self._front_end.channel_mix == "sounding"
        mels = np.empty((channels if apart else 1, count, self._front_end.mel_bands), np.float32)
        chunk = min(count, max(1, _CHUNK_VALUES // (size * channels)))
        # Kept from block to block, as fresh memory costs the system more than the arithmetic in it.
        if self._tapered.shape[1] < chunk:
            self._tapered = np.empty((channels, chunk, size), np.float32)
            self._spectrum = np.empty((channels, chunk, size // 2 + 1), np.complex64)
        with np.errstate(over="ignore", invalid="ignore"):
            for at in range(0, count, chunk):
                rows = min(chunk, count - at)
                tapered, spectrum = self._tapered[:, :rows], self._spectrum[:, :rows]
                np.multiply(windows[:, at : at + chunk], hann_window(self._front_end), out=tapered)
                # With the default norm NumPy takes its float64 routine, at several times the cost.
                squares = np.fft.rfft(tapered, norm="forward", out=spectrum).view(np.float32)
                np.square(squares, out=squares)
                power = tapered.reshape(-1)[: spectrum.size].reshape(spectrum.shape)
                np.add(squares[..., 0::2], squares[..., 1::2], out=power)
                if len(mels) < channels:
                    power = power.mean(axis=0, keepdims=True)
                for bands, bins, weights in _band_groups(self._front_end):
                    np.matmul(power[..., bins], weights, out=mels[:, at : at + chunk, bands])
            mel = self._mix(mels) if apart else mels[0]
        if not np.isfinite(mel.max()):
            raise AudioError("some samples are NaN, infinite or far beyond full scale")
        np.maximum(mel, np.float32(FLOOR_POWER), out=mel)
        np.log(mel, out=mel)
        mel *= _DECIBELS_PER_LOG
        return mel

    def _mix(self, mels: Floats) -> Floats:
        if self._mixer is None:
            bin_hz = self._front_end.sample_rate / self._front_end.fft_size
            self._mixer = ChannelMixer(band_edges_hz(self._front_end), bin_hz)
        return self._mixer.mix(mels)


def resampled_blocks(front_end: FrontEnd, audio: Audio) -> Iterator[Floats]:
    resampler = Resampler(front_end, audio.sample_rate)
    return (resampler.feed(block, last=last) for block, last in flag_last(audio.recorded))


def frame_blocks(front_end: FrontEnd, resampled: Iterator[Floats]) -> Iterator[Floats]:
    framer = Framer(front_end)
    return (framer.feed(samples, last=last) for samples, last in flag_last(resampled))


def log_mel(front_end: FrontEnd, audio: Audio) -> Floats:
    """All the frames of a clip."""
    return np.concatenate(list(frame_blocks(front_end, resampled_blocks(front_end, audio))))
