"""The one form that all audio takes: float32 blocks of shape (samples, channels)."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark import limits
from earmark.errors import AudioError

Floats = NDArray[np.float32]

BLOCK_VALUES = 2**19  # over all channels, so that memory depends on neither their number nor the rate
GATHER_S = 0.18  # tiny blocks are gathered, since each pass has a fixed cost


@dataclass(frozen=True)
class Audio:
    sample_rate: float
    blocks: Iterator[Floats]
    comment: str = ""
    """Where some recorders note the time."""


def check_sample_rate(sample_rate: float) -> None:
    low, high = limits.MIN_SAMPLE_RATE_HZ, limits.MAX_SAMPLE_RATE_HZ
    if not isinstance(sample_rate, Real) or not low <= sample_rate <= high:
        raise AudioError(f"the sample rate is {sample_rate!r}; earmark takes {low:,} to {high:,} Hz")


def to_block(samples: ArrayLike, channel: int | None = None) -> Floats:
    """Scale (samples,) or (samples, channels) to a full scale of 1, keeping one `channel` (from 1) if given."""
    block = np.asarray(samples)
    if block.ndim == 1:
        block = block[:, None]
    if block.ndim != 2 or not 1 <= block.shape[1] <= limits.MAX_CHANNELS:
        raise AudioError(f"the samples have shape {block.shape}; earmark takes up to {limits.MAX_CHANNELS} channels")
    if channel is not None:
        if not 1 <= channel <= block.shape[1]:
            raise AudioError(f"there is no channel {channel}: the audio has {block.shape[1]}, counted from 1")
        block = block[:, channel - 1 : channel]
    if block.dtype.kind == "f":
        return block.astype(np.float32, copy=False)
    if block.dtype.kind == "i" and block.itemsize <= 4:
        return np.asarray(np.multiply(block, np.float32(2.0 ** (1 - 8 * block.itemsize)), dtype=np.float32))
    if block.dtype == np.uint8:
        return block.astype(np.float32) / np.float32(128) - np.float32(1)
    raise AudioError(f"the samples are {block.dtype}; earmark takes floats, int16, int32 and uint8")


def from_array(samples: ArrayLike, sample_rate: float, channel: int | None = None) -> Audio:
    """Wrap a whole recording. Of two axes the shorter is the channels, so librosa's order works as soundfile's does."""
    check_sample_rate(sample_rate)
    array = np.asarray(samples)
    if array.ndim == 0 or array.size == 0:
        raise AudioError("there are no samples")
    if array.ndim == 2 and array.shape[0] < array.shape[1]:
        array = array.T
    return Audio(sample_rate, split_blocks(array, channel))


def split_blocks(samples: NDArray[Any], channel: int | None = None) -> Iterator[Floats]:
    step = max(1, BLOCK_VALUES * len(samples) // samples.size)
    return (to_block(samples[at : at + step], channel) for at in range(0, len(samples), step))


def flag_last(blocks: Iterator[Floats]) -> Iterator[tuple[Floats, bool]]:
    """Knowing the last block lets each stage finish in the same pass, so a short clip takes only one."""
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        yield block, following is None
        block = following
