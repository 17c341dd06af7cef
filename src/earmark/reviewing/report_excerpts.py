"""Short MP3s of events, for the report to play."""

import base64
import io

import numpy as np
import soxr

from earmark.audio.blocks import Floats
from earmark.audio.decode import open_audio
from earmark.model.events import Event
from earmark.sinks.events import Recording

_LEAD_S = 0.5
_LONGEST_S = 6.0
_RATE_HZ = 16_000
_BITS_PER_S = 48_000


def cut_excerpts(recording: Recording, events: list[Event]) -> list[str]:
    """In base 64. Reads the recording once more, as far as the last of `events`."""
    spans_s = [
        (max(0, event.onset - _LEAD_S), min(event.offset + _LEAD_S, event.onset - _LEAD_S + _LONGEST_S))
        for event in events
    ]
    parts: list[list[Floats]] = [[] for _ in events]
    sounds = [""] * len(events)
    with open_audio(recording.path, channel=recording.channel, on_warning=lambda _: None) as audio:
        spans = (np.array(spans_s).clip(max=recording.duration_s) * audio.sample_rate).astype(int)
        at = 0
        for block in audio.blocks:
            for index in np.flatnonzero((spans[:, 0] < at + len(block)) & (spans[:, 1] > at)):
                parts[index].append(block[slice(*(spans[index] - at).clip(min=0))])
                if spans[index, 1] <= at + len(block):
                    sounds[index], parts[index] = _mp3(np.concatenate(parts[index]), audio.sample_rate), []
            at += len(block)
            if at >= spans.max():
                break
    return sounds


def _mp3(samples: Floats, sample_rate: float) -> str:
    """The loudest channel, brought to a level that can be heard."""
    import av  # slow to import, and only a report needs it here

    mono = soxr.resample(samples[:, np.square(samples).sum(axis=0).argmax()], sample_rate, _RATE_HZ)
    if not len(mono):
        return ""
    frame = av.AudioFrame.from_ndarray(mono[None] * np.float32(0.5 / max(1e-3, np.abs(mono).max())), "fltp", "mono")
    frame.rate = _RATE_HZ
    with av.open(encoded := io.BytesIO(), "w", "mp3") as container:
        # LAME's fast setting takes an eighth of the time of libsndfile's, which cannot be changed.
        stream = container.add_stream("libmp3lame", _RATE_HZ, {"compression_level": "7"}, layout="mono")
        stream.codec_context.bit_rate = _BITS_PER_S
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return base64.b64encode(encoded.getvalue()).decode()
