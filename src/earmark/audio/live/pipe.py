"""Samples on standard input: raw 16-bit mono, or WAV."""

import io
import math
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmark.audio.blocks import GATHER_S, check_sample_rate
from earmark.audio.live.arrivals import Arrivals, Chunk, FinalAudioError
from earmark.errors import AudioError

_READ_BYTES = 2**16
_PIPE_BYTES = 2**14  # what a pipe holds on macOS before the recorder must wait; Linux holds more
_MAX_HEADER_BYTES = 2**20
_WAV_MARKS = (b"RIFF", b"RF64")
_TRAILER_MARKS = (b"LIST", b"id3 ", b"ID3 ", b"guan", b"cue ", b"iXML", b"bext", b"JUNK")
_OTHER_FORMATS = (b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04", b"FORM", b"caff", b".snd", b"\x1aE\xdf\xa3", b"FLV\x01")
_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_ADVICE = "send raw 16-bit samples or PCM WAV, as `ffmpeg -i INPUT -f wav -` does"


class _Layout(NamedTuple):
    sample_rate: int
    frame_bytes: int
    decode: Callable[[bytes], NDArray[Any]]
    stated_bytes: float = math.inf


class _Pipe:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._data = descriptor, b""
        self.in_real_time = False

    def peek(self, count: int, bytes_per_s: int = 0) -> bytes:
        """Waking for each of a recorder's tiny writes would cost more than the model, so it sleeps until all is due."""
        while len(self._data) < count and (received := os.read(self._descriptor, _READ_BYTES)):
            self._data += received
            if bytes_per_s and self.in_real_time and len(self._data) < count:
                time.sleep(min(count - len(self._data), _PIPE_BYTES) / bytes_per_s)
        return self._data

    def take(self, count: int) -> bytes:
        data = self.peek(count)
        self._data = data[count:]
        return data[:count]


def read_pipe(descriptor: int, sample_rate: int | None) -> Arrivals:
    pipe = _Pipe(descriptor)
    try:
        layout = _first_layout(pipe, sample_rate)
        while True:
            yield from _chunks(pipe, layout)
            if layout.stated_bytes % 2 == 1 and pipe.peek(5)[1:5] in _WAV_MARKS + _TRAILER_MARKS:
                pipe.take(1)  # chunks are padded to an even length
            while pipe.peek(8)[:4] in _TRAILER_MARKS:
                _take_chunk(pipe, pipe.take(8))
            if len(pipe.peek(layout.frame_bytes)) < layout.frame_bytes:
                return
            # Another file may follow. If none does, the header understated the length, as one in a pipe must.
            is_wav = pipe.peek(4).startswith(_WAV_MARKS)
            layout = _wav_layout(pipe) if is_wav else layout._replace(stated_bytes=math.inf)
    except (AudioError, OSError) as error:
        raise FinalAudioError(getattr(error, "strerror", None) or str(error)) from None


def _first_layout(pipe: _Pipe, sample_rate: int | None) -> _Layout:
    start = pipe.peek(4)
    if start.startswith(_WAV_MARKS):
        return _wav_layout(pipe)
    if start.startswith(_OTHER_FORMATS):
        raise AudioError(f"standard input is in another format; {_ADVICE}")
    if sample_rate is None:
        raise AudioError("raw samples do not tell their rate; add --rate")
    return _Layout(sample_rate, 2, lambda data: np.frombuffer(data, "<i2"))


def _take_chunk(pipe: _Pipe, head: bytes) -> bytes:
    size = int.from_bytes(head[4:], "little")
    if size > _MAX_HEADER_BYTES:
        raise AudioError("the WAV header is damaged")
    return pipe.take(size + size % 2)


def _wav_layout(pipe: _Pipe) -> _Layout:
    header = pipe.take(12)
    while not (head := pipe.take(8)).startswith(b"data"):
        if len(head) < 8 or len(header) > _MAX_HEADER_BYTES:
            raise AudioError("the WAV header is damaged")
        header += head + _take_chunk(pipe, head)
    try:
        info = soundfile.info(io.BytesIO(header + head))
    except soundfile.SoundFileError:
        raise AudioError(f"the WAV header is damaged or names an unknown codec; {_ADVICE}") from None
    if info.subtype not in _SAMPLE_BYTES:
        raise AudioError(f"the WAV holds {info.subtype_info}; {_ADVICE}")
    check_sample_rate(info.samplerate)
    raw = {"samplerate": info.samplerate, "channels": info.channels, "subtype": info.subtype, "endian": "LITTLE"}
    return _Layout(
        info.samplerate,
        _SAMPLE_BYTES[info.subtype] * info.channels,
        lambda data: soundfile.read(io.BytesIO(data), dtype="float32", format="RAW", **raw)[0],
        int.from_bytes(head[4:], "little"),
    )


def _chunks(pipe: _Pipe, layout: _Layout) -> Arrivals:
    size, left_bytes = layout.frame_bytes, layout.stated_bytes
    bytes_per_s, chunk_bytes = size * layout.sample_rate, size * math.ceil(GATHER_S * layout.sample_rate)
    last_chunk_s = time.monotonic()
    while count := int(min(len(pipe.peek(chunk_bytes, bytes_per_s)), left_bytes)) // size * size:
        pipe.in_real_time = time.monotonic() - last_chunk_s > count / bytes_per_s / 2
        last_chunk_s, left_bytes = time.monotonic(), left_bytes - count
        yield Chunk(layout.decode(pipe.take(count)), layout.sample_rate)
