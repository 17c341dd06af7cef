"""The resamplers that a model file can name. A name's arithmetic never changes, so stored models keep their answers."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from earmark.audio.blocks import Floats, Samples, to_block
from earmark.audio.polyphase import FILTER_SIZE, Polyphase, has_short_period

ResamplerName = Literal["soxr_hq", "ffmpeg_16"]
ChannelResampler = Callable[[Samples, bool], Floats]
"""Takes one channel's next samples, and whether they are its last."""


def _soxr_hq(from_hz: float, to_hz: int) -> ChannelResampler:
    import soxr

    stream = soxr.ResampleStream(from_hz, to_hz, 1)
    return lambda samples, last: np.asarray(stream.resample_chunk(_floats(samples), last))


def _ffmpeg_16(from_hz: float, to_hz: int) -> ChannelResampler:
    """FFmpeg's filter at a size of 16 is much quicker than soxr's, and differs only in the top few mel bands."""
    if has_short_period(round(from_hz), to_hz):
        return Polyphase(round(from_hz), to_hz)
    import av  # slow to import

    resampler = av.AudioResampler("flt", "mono", to_hz, options={"filter_size": str(FILTER_SIZE)})

    def resample(samples: Samples, last: bool) -> Floats:
        frames = []
        if len(samples):
            frame = av.AudioFrame.from_ndarray(_floats(samples)[None], "flt", "mono")
            frame.rate = round(from_hz)
            frames += resampler.resample(frame)
        if last:
            frames += resampler.resample(None)
        return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)], dtype=np.float32)

    return resample


def _floats(samples: Samples) -> Floats:
    return np.ascontiguousarray(to_block(samples)[:, 0])


RESAMPLERS: dict[ResamplerName, Callable[[float, int], ChannelResampler]] = {
    "soxr_hq": _soxr_hq,
    "ffmpeg_16": _ffmpeg_16,
}
