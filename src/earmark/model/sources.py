"""Telling a caller what is wrong with a source, where NumPy would fail obscurely or hear something else."""

import io
import os
from contextlib import AbstractContextManager
from numbers import Integral

import numpy as np

from earmark import limits
from earmark.audio.blocks import Audio
from earmark.audio.decode import Source, open_audio
from earmark.errors import AudioError, warn

_ONE_AT_A_TIME = "pass one clip at a time"


def open_source(
    source: Source, sample_rate: float | None, channel: int | None, track: int | None
) -> AbstractContextManager[Audio]:
    for name, number in (("channel", channel), ("track", track)):
        if number is not None and not (isinstance(number, Integral) and number >= 1):
            raise AudioError(f"there is no {name} {number!r}: {name}s are whole numbers, counted from 1")
    if isinstance(source, bytes | bytearray) and sample_rate is None:
        source = io.BytesIO(source)  # a file's content
    elif not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        source = as_array(source)
        if channel is None and source.ndim == 2 and 2 < len(source) < source.shape[1]:
            if len(source) > limits.MAX_CHANNELS:
                raise AudioError(f"samples of shape {source.shape} look like a batch; {_ONE_AT_A_TIME}")
            warn(
                f"samples of shape {source.shape} are taken as one recording with {len(source)} channels; if they are "
                f"a batch, {_ONE_AT_A_TIME}, and if not, pass (samples, channels) to say so"
            )
    return open_audio(source, sample_rate, channel, track=track)


def as_array(samples: object) -> np.ndarray:
    if isinstance(samples, bytes | bytearray) or (isinstance(samples, memoryview) and samples.format == "B"):
        raise AudioError('bytes do not say what samples they hold; for 16-bit PCM pass numpy.frombuffer(data, "<i2")')
    if isinstance(samples, list | tuple) and samples and isinstance(samples[0], str | os.PathLike):
        raise AudioError("this call takes one source, not a list of paths; earmark.classify and detect take many")
    try:
        array = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:  # clips of unequal length, or a tensor on a GPU
        raise AudioError(f"the samples are not one array ({error}); {_ONE_AT_A_TIME}") from None
    if array.ndim == 0:
        raise AudioError(f"expected samples, a path or an open file, not {type(samples).__name__}")
    if array.ndim > 2:
        raise AudioError(f"samples of shape {array.shape} look like a batch; {_ONE_AT_A_TIME}")
    return array
