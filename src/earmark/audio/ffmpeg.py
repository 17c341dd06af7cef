"""Compressed audio, video sound tracks and network streams, through PyAV."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from earmark.audio.blocks import BLOCK_VALUES
from earmark.errors import AudioError

# Playlists and concat scripts are left out: they would make FFmpeg open other files and addresses.
MEDIA_FORMATS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_TRUNCATION_SLACK_S = 0.25


def open_file(file: BinaryIO) -> InputContainer:
    options = {"format_whitelist": MEDIA_FORMATS, "protocol_whitelist": "none"}
    try:
        return av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError):
        raise AudioError("not audio in a known format, or damaged") from None


def sample_rate_of(container: InputContainer) -> int:
    if not container.streams.audio:
        raise AudioError("it has no sound track")
    if container.streams.audio[0].codec_context is None:
        raise AudioError("its sound track is in an unknown codec")
    return container.streams.audio[0].codec_context.rate


def packet_blocks(container: InputContainer) -> Iterator[NDArray[Any]]:
    """Yield each packet's samples as (samples, channels). Bad packets are passed over, and reported at the end."""
    stream = container.streams.audio[0]
    rate_hz, layout = stream.codec_context.rate, stream.codec_context.layout
    setup, converter, damaged = None, None, False
    try:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                damaged = True
                continue
            for frame in frames:
                # Joined files change rate or channels midway; all is brought to the first part's.
                if converter is None or setup != (frame.format.name, frame.layout.nb_channels, frame.rate):
                    setup = (frame.format.name, frame.layout.nb_channels, frame.rate)
                    converter = av.AudioResampler("flt", layout, rate_hz)
                for converted in converter.resample(frame):
                    yield converted.to_ndarray().reshape(converted.samples, -1)
    except (av.FFmpegError, ValueError):
        damaged = True
    if damaged:
        raise AudioError("damaged or truncated")


def file_blocks(container: InputContainer) -> Iterator[NDArray[Any]]:
    """Join packets into large blocks."""
    parts: list[NDArray[Any]] = []
    held_values = sample_count = 0
    fault = None
    try:
        for part in packet_blocks(container):
            parts.append(part)
            held_values += part.size
            sample_count += len(part)
            if held_values >= BLOCK_VALUES:
                yield np.concatenate(parts)
                parts, held_values = [], 0
    except AudioError as error:
        fault = error
    if parts:
        yield np.concatenate(parts)
    if fault:
        raise fault
    if sample_count / sample_rate_of(container) + _TRUNCATION_SLACK_S < _promised_s(container):
        raise AudioError("truncated")


def _promised_s(container: InputContainer) -> float:
    stream, name = container.streams.audio[0], container.format.name
    # Other formats' lengths are guessed from the bit rate; an MP3 with a start time has a length header.
    stated = name == "flac" or name.startswith("mov") or (name == "mp3" and stream.start_time)
    return float(stream.duration * stream.time_base) if stated and stream.duration and stream.time_base else 0.0
