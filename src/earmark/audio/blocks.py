"""The one form that all audio takes: blocks of shape (samples, channels), with any gaps between them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark import limits
from earmark.errors import AudioError

Floats = NDArray[np.float32]
Samples = NDArray[Any]
"""Either float32 with a full scale of 1, or int16, which is quicker to read and to resample."""

BLOCK_VALUES = 2**20  # over all channels, so that memory depends on neither their number nor the rate
UNTHREADED_PRODUCT = 2**18  # above this many multiplications BLAS starts threads, which would fight ours
GATHER_S = 0.18  # tiny blocks are gathered, since each pass has a fixed cost
_LARGEST_SAMPLE = 1e12  # floats are sometimes scaled as 32-bit integers are, but never further


@dataclass(frozen=True)
class MissingAudio:
    """Time that passed on the recording's time line with nothing recorded. It is not silence."""

    duration_s: float


Piece = Samples | MissingAudio


@dataclass(frozen=True)
class Audio:
    sample_rate: float
    pieces: Iterator[Piece]
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The file's tags, by FFmpeg's names in lower case. Some recorders note the time there."""

    @property
    def blocks(self) -> Iterator[Floats]:
        """The pieces that hold sound, as floats."""
        return map(to_block, self.recorded)

    @property
    def recorded(self) -> Iterator[Samples]:
        return (piece for piece in self.pieces if not isinstance(piece, MissingAudio))


def check_sample_rate(sample_rate: float) -> None:
    low, high = limits.MIN_SAMPLE_RATE_HZ, limits.MAX_SAMPLE_RATE_HZ
    if not isinstance(sample_rate, Real) or not low <= sample_rate <= high:
        raise AudioError(f"the sample rate is {sample_rate!r}; earmark takes {low:,} to {high:,} Hz")


def to_samples(samples: ArrayLike, channel: int | None = None) -> Samples:
    """Check (samples,) or (samples, channels), keeping one `channel` (from 1) if given."""
    block = np.asarray(samples)
    if block.ndim == 1:
        block = block[:, None]
    if block.ndim != 2 or not 1 <= block.shape[1] <= limits.MAX_CHANNELS:
        raise AudioError(f"the samples have shape {block.shape}; earmark takes up to {limits.MAX_CHANNELS} channels")
    if channel is not None:
        if not 1 <= channel <= block.shape[1]:
            raise AudioError(f"there is no channel {channel}: the audio has {block.shape[1]}, counted from 1")
        block = block[:, channel - 1 : channel]
    return block if block.dtype == np.int16 else _scaled(block)


def to_block(samples: ArrayLike, channel: int | None = None) -> Floats:
    """As `to_samples`, but always floats."""
    return _scaled(to_samples(samples, channel))


def _scaled(block: NDArray[Any]) -> Floats:
    if block.dtype.kind == "f":
        return block.astype(np.float32, copy=False)
    if block.dtype.kind == "i" and block.itemsize <= 4:
        return np.asarray(np.multiply(block, np.float32(2.0 ** (1 - 8 * block.itemsize)), dtype=np.float32))
    if block.dtype == np.uint8:
        return block.astype(np.float32) / np.float32(128) - np.float32(1)
    raise AudioError(f"the samples are {block.dtype}; earmark takes floats, int16, int32 and uint8")


def mend(block: Samples) -> tuple[Samples, int]:
    """Replace each sample that is no number with the line between its neighbours, and count them."""
    if block.dtype == np.int16 or not block.size or -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
        return block, 0
    block, good = block.copy(), np.abs(block) < _LARGEST_SAMPLE
    for samples, kept in zip(block.T, good.T, strict=True):
        samples[~kept] = np.interp(np.flatnonzero(~kept), np.flatnonzero(kept), samples[kept]) if kept.any() else 0
    return block, int(good.size - good.sum())


def from_array(samples: ArrayLike, sample_rate: float, channel: int | None = None) -> Audio:
    """Wrap a whole recording. Of two axes the shorter is the channels, so librosa's order works as soundfile's does."""
    check_sample_rate(sample_rate)
    array = np.asarray(samples)
    if array.ndim == 0 or array.size == 0:
        raise AudioError("there are no samples")
    if array.ndim == 2 and array.shape[0] < array.shape[1]:
        array = array.T
    return Audio(sample_rate, split_blocks(array, channel))


def split_blocks(samples: NDArray[Any], channel: int | None = None) -> Iterator[Samples]:
    step = max(1, BLOCK_VALUES * len(samples) // samples.size)
    return (to_samples(samples[at : at + step], channel) for at in range(0, len(samples), step))


def noting_heard(pieces: Iterator[Piece], sample_rate: float, heard: list[tuple[float, float]]) -> Iterator[Piece]:
    """Pass the pieces on, and keep the onset and offset of each unbroken stretch in `heard`."""
    at_s = 0.0
    for piece in pieces:
        if isinstance(piece, MissingAudio):
            at_s += piece.duration_s
        else:
            first_s = heard.pop()[0] if heard and heard[-1][1] == at_s else at_s
            at_s += len(piece) / sample_rate
            heard.append((first_s, at_s))
        yield piece


def flag_last[T](blocks: Iterator[T]) -> Iterator[tuple[T, bool]]:
    """Knowing the last block lets each stage finish in the same pass, so a short clip takes only one."""
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        yield block, following is None
        block = following
