"""The resamplers that a model file can name. A name's arithmetic never changes, so stored models keep their answers."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import soxr

from earmark.audio.blocks import Floats

ResamplerName = Literal["soxr_hq", "ffmpeg_16"]
ChannelResampler = Callable[[Floats, bool], Floats]
"""Takes one channel's next samples, and whether they are its last."""


def _soxr_hq(from_hz: float, to_hz: int) -> ChannelResampler:
    resample: ChannelResampler = soxr.ResampleStream(from_hz, to_hz, 1).resample_chunk
    return resample


def _ffmpeg_16(from_hz: float, to_hz: int) -> ChannelResampler:
    """A filter of 16 taps takes half of soxr's time, and differs from it only in the top few mel bands."""
    import av  # slow to import, and audio at the model's own rate does not need it

    resampler = av.AudioResampler("flt", "mono", to_hz, options={"filter_size": "16"})

    def resample(samples: Floats, last: bool) -> Floats:
        frames = []
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.rate = round(from_hz)
            frames += resampler.resample(frame)
        if last:
            frames += resampler.resample(None)
        return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)], dtype=np.float32)

    return resample


RESAMPLERS: dict[ResamplerName, Callable[[float, int], ChannelResampler]] = {
    "soxr_hq": _soxr_hq,
    "ffmpeg_16": _ffmpeg_16,
}
