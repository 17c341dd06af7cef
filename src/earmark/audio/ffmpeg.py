"""Compressed audio, video sound tracks and network streams, through PyAV."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from earmark.audio.blocks import BLOCK_VALUES, MissingAudio, Piece, Samples
from earmark.audio.ogg import chain_links
from earmark.audio.timestamps import Placer
from earmark.audio.truncation import is_truncated
from earmark.errors import AudioError

# Playlists and concat scripts are left out: they would make FFmpeg open other files and addresses.
MEDIA_FORMATS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_STATED_LENGTH_FORMATS = ("ape", "flac", "wv")
_JOINABLE_FORMATS = ("mpeg", "mpegts")  # their timestamps may start again, so a seek could land in the wrong part
_LENGTH_SLACK_S = 0.25
_TIMESTAMP_SLACK_S = 60.0
_RUN_UP_S = 1.0  # a decoder needs the packets before the first one that is wanted
_TAG_MARKS = (b"ID3", b"TAG")


def audio_stream(container: InputContainer, track: int | None = None) -> av.AudioStream:
    """Sound track number `track`, from 1, or else the one that a player would choose."""
    streams = container.streams.audio
    if not streams:
        raise AudioError("it has no sound track")
    if track is None:
        stream = max(streams, key=lambda one: (_is_readable(one), Disposition.default in one.disposition))
    elif 1 <= track <= len(streams):
        stream = streams[track - 1]
    else:
        raise AudioError(f"there is no track {track}: it has {len(streams)}, counted from 1")
    if not _is_readable(stream):
        raise AudioError("its sound track is empty, or in an unknown codec")
    return stream


def _is_readable(stream: av.AudioStream) -> bool:
    return stream.codec_context is not None and stream.codec_context.rate > 0


class _Converter:
    """Joined files change rate or channels midway; all is brought to the first part's."""

    def __init__(self, stream: av.AudioStream) -> None:
        context = stream.codec_context
        sample_format = "s16" if context.format and context.format.name in ("s16", "s16p") else "flt"
        self._target = (sample_format, context.layout, context.rate)
        self._source: tuple[str, int, int] | None = None
        self._resampler = av.AudioResampler(*self._target)

    def convert(self, frame: av.AudioFrame) -> Iterator[Samples]:
        if self._source != (source := (frame.format.name, frame.layout.nb_channels, frame.rate)):
            self._source, self._resampler = source, av.AudioResampler(*self._target)
        for converted in self._resampler.resample(frame):
            yield converted.to_ndarray().reshape(converted.samples, -1)


def timed_pieces(
    stream: av.AudioStream, packets: Iterable[Any], placer: Placer | None = None, converter: _Converter | None = None
) -> Iterator[Piece]:
    """Yield the samples of `stream`'s packets, and the gaps. Bad packets are passed over, and reported at the end."""
    placer, converter, damaged = placer or Placer(), converter or _Converter(stream), False
    try:
        for packet in packets:
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damaged |= not any(mark in bytes(packet) for mark in _TAG_MARKS)  # as between joined MP3s
                continue
            for frame in frames:
                gap_s = placer.place(None if frame.pts is None else frame.time, frame.samples / frame.rate)
                if gap_s:
                    yield MissingAudio(gap_s)
                if gap_s is not None:
                    yield from converter.convert(frame)
    except av.FFmpegError, ValueError:
        damaged = True
    if damaged:
        raise AudioError("damaged or truncated")


class MediaFile:
    def __init__(self, file: BinaryIO, track: int | None, *, to_the_end: bool = False) -> None:
        """`to_the_end` ignores the length in a WAV header."""
        self._links, self._track = chain_links(file), track
        self._container = _open_container(self._links[0], to_the_end)
        try:
            self._stream = audio_stream(self._container, track)
        except AudioError:
            self.close()
            raise
        self.sample_rate = self._stream.codec_context.rate
        tags = self._stream.metadata | self._container.metadata
        self.metadata = {name.lower(): text for name, text in tags.items()}
        self.metadata["duration_s"] = str((self._container.duration or 0) / av.time_base)

    def close(self) -> None:
        self._container.close()

    def pieces(self, start_s: float) -> Iterator[Piece]:
        """What lies well before `start_s` may be given as missing."""
        return _gathered(self._chained_pieces(start_s if len(self._links) == 1 else 0.0))

    def _chained_pieces(self, start_s: float) -> Iterator[Piece]:
        converter, fault = _Converter(self._stream), None
        for number, link in enumerate(self._links):
            try:
                with _open_container(link) if number else nullcontext(self._container) as container:
                    yield from _link_pieces(link, container, audio_stream(container, self._track), converter, start_s)
            except AudioError as error:
                fault = error
        if fault:
            raise fault


def _open_container(file: BinaryIO, to_the_end: bool = False) -> InputContainer:
    options = {"format_whitelist": MEDIA_FORMATS, "protocol_whitelist": "none"}
    if to_the_end:
        options |= {"ignore_length": "1", "max_size": str(2**18)}
    file.seek(0)
    try:
        return av.open(file, "r", container_options=options)
    except av.FFmpegError, OSError:
        raise AudioError("not audio in a known format, or damaged") from None


def _link_pieces(
    file: BinaryIO, container: InputContainer, stream: av.AudioStream, converter: _Converter, start_s: float
) -> Iterator[Piece]:
    name, origin_s = container.format.name, (container.start_time or 0) / av.time_base
    length_s = (container.duration or 0) / av.time_base
    placer = Placer(origin_s, length_s + _TIMESTAMP_SLACK_S if name in _JOINABLE_FORMATS and length_s else math.inf)
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    packets: Iterator[Any] = container.demux(stream)
    if start_s > _RUN_UP_S and name in _JOINABLE_FORMATS:
        _pass_over(packets, placer, start_s - _RUN_UP_S)
        yield MissingAudio(placer.position_s)
    elif start_s > 2 * _RUN_UP_S:
        _seek(container, stream, origin_s + start_s - _RUN_UP_S)
    yield from timed_pieces(stream, packets, placer, converter)
    if is_truncated(file, name) or (name in _STATED_LENGTH_FORMATS and placer.position_s + _LENGTH_SLACK_S < length_s):
        raise AudioError("truncated")
    if name == "ogg" and placer.has_inner_gap:  # FFmpeg drops a page whose checksum is wrong
        raise AudioError("damaged")


def _seek(container: InputContainer, stream: av.AudioStream, timestamp_s: float) -> None:
    with suppress(av.FFmpegError):  # a file that cannot seek is read from its start
        container.seek(int(timestamp_s / (stream.time_base or 1)), stream=stream)


def _pass_over(packets: Iterator[Any], placer: Placer, until_s: float) -> None:
    with suppress(av.FFmpegError):
        for packet in packets:
            if packet.pts is not None:
                placer.place(float(packet.pts * packet.time_base), float((packet.duration or 0) * packet.time_base))
            if placer.position_s >= until_s:
                return


def _gathered(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Join packets into large blocks."""
    parts: list[Samples] = []
    held_values, fault = 0, None
    try:
        for piece in pieces:
            if parts and (isinstance(piece, MissingAudio) or held_values >= BLOCK_VALUES):
                yield np.concatenate(parts)
                parts, held_values = [], 0
            if isinstance(piece, MissingAudio):
                yield piece
            else:
                parts.append(piece)
                held_values += piece.size
    except AudioError as error:
        fault = error
    if parts:
        yield np.concatenate(parts)
    if fault:
        raise fault
