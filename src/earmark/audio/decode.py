"""Opening audio from a path, an open file or an array."""

import io
import math
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, cast

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio import audiomoth
from earmark.audio.blocks import (
    Audio,
    Floats,
    MissingAudio,
    Piece,
    check_sample_rate,
    from_array,
    mend,
    to_block,
    to_samples,
)
from earmark.audio.files import audio_files_in
from earmark.audio.pcm import PCM_CONTAINERS, open_pcm, packed_24_pieces, pcm_pieces
from earmark.audio.wav import WavChunks, read_chunks, with_unknown_length
from earmark.errors import AudioError, warn

Source = str | os.PathLike[str] | IO[bytes] | ArrayLike


@contextmanager
def open_audio(
    source: Source,
    sample_rate: float | None = None,
    channel: int | None = None,
    on_warning: Callable[[str], None] = warn,
    *,
    track: int | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> Iterator[Audio]:
    """The pieces run from `start_s` to `end_s`. An `AudioError` raised inside the block gets the file's name."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    is_file = isinstance(source, str | os.PathLike) or hasattr(source, "read")
    prefix = f"{name}: " if is_file and isinstance(name, str | os.PathLike) else ""
    try:
        if not 0 <= start_s < math.inf or not start_s <= (math.inf if end_s is None else end_s):
            raise AudioError(f"there is no stretch from {start_s} to {end_s} s")
        with ExitStack() as stack:
            if is_file and sample_rate is not None:
                raise AudioError("a file has its own sample rate; leave out sample_rate")
            if is_file:
                audio = _decode(_open_file(source, stack), str(name), track, start_s, stack)
            elif sample_rate is None:
                raise AudioError("samples need a sample_rate")
            else:
                _check_only_track(track)
                audio = from_array(cast(ArrayLike, source), sample_rate)
            check_sample_rate(audio.sample_rate)
            pieces = _salvaged(audio.pieces, channel, lambda fault: on_warning(prefix + fault), from_start=not start_s)
            if start_s or end_s is not None:
                pieces = _between(pieces, audio.sample_rate, start_s, end_s)
            yield replace(audio, pieces=pieces)
    except AudioError as error:
        raise AudioError(f"{prefix}{error}") from None


def read_stretch(
    source: Source, start_s: float, end_s: float, *, channel: int | None = None, track: int | None = None
) -> tuple[Floats, float]:
    """The samples to play or draw, and their rate. Gaps are filled with zeros. It stops where the recording does."""
    with open_audio(source, None, channel, lambda _: None, track=track, start_s=start_s, end_s=end_s) as audio:
        pieces = list(audio.pieces)
    channels = next((piece.shape[1] for piece in pieces if not isinstance(piece, MissingAudio)), 1)
    blocks = [
        np.zeros((round(piece.duration_s * audio.sample_rate), channels), np.float32)
        if isinstance(piece, MissingAudio)
        else to_block(piece)
        for piece in pieces
    ]
    return np.concatenate([np.empty((0, channels), np.float32), *blocks]), audio.sample_rate


def _open_file(source: Source, stack: ExitStack) -> BinaryIO:
    try:
        if isinstance(source, str | os.PathLike):
            mode = os.stat(source).st_mode
            if stat.S_ISDIR(mode):
                raise AudioError("is a folder" if audio_files_in(Path(source)) else "no audio files in this folder")
            if not stat.S_ISREG(mode):
                raise AudioError("not a regular file")
            return stack.enter_context(open(source, "rb", buffering=0))
        file = cast(BinaryIO, source)
        if not isinstance(file.read(0), bytes):
            raise AudioError('the file is open as text; open it with "rb"')
        if isinstance(file, io.IOBase) and file.seekable():
            return file
        # Most containers cannot be read without seeking.
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        return cast(BinaryIO, copy)
    except (OSError, ValueError) as error:
        raise AudioError(getattr(error, "strerror", None) or f"cannot be read ({error})") from None


def _decode(file: BinaryIO, name: str, track: int | None, start_s: float, stack: ExitStack) -> Audio:
    file.seek(0)
    if not (magic := file.read(4)):
        raise AudioError("the file is empty")
    chunks = read_chunks(file) if magic in (b"RIFF", b"RF64") and file.read(8)[4:] == b"WAVE" else WavChunks()
    if magic in PCM_CONTAINERS and not chunks.understated and (sound := open_pcm(file)) is not None:
        stack.enter_context(sound)
        _check_only_track(track)
        rate_hz, metadata = sound.samplerate, {"comment": sound.comment}
        read: Callable[[float], Iterator[Piece]] = partial(pcm_pieces, sound)
        if sound.subtype == "PCM_24" and chunks.samples_at:
            read = partial(packed_24_pieces, sound, file, chunks.samples_at)
    else:
        from earmark.audio.ffmpeg import MediaFile  # slow to import, and WAV does not need it

        file = with_unknown_length(file, chunks) if chunks.understated else file
        media = stack.enter_context(closing(MediaFile(file, track, to_the_end=chunks.understated)))
        rate_hz, metadata, read = media.sample_rate, media.metadata, media.pieces

    def pieces() -> Iterator[Piece]:
        if audiomoth.is_triggered(name, metadata.get("comment", "")):
            yield from audiomoth.expand_markers(read(0.0), rate_hz)
        else:
            yield from read(start_s)
        if chunks.fault:
            raise AudioError(chunks.fault)

    return Audio(rate_hz, pieces(), metadata | chunks.metadata)


def _check_only_track(track: int | None) -> None:
    if track not in (None, 1):
        raise AudioError(f"there is no track {track}: it has 1, counted from 1")


def _salvaged(
    decoded: Iterator[Piece], channel: int | None, on_warning: Callable[[str], None], *, from_start: bool
) -> Iterator[Piece]:
    """Turn a decoder's fault into a warning once some audio has been read."""
    value_count = mended_count = 0
    while True:
        try:
            piece = next(decoded, None)
        except AudioError as error:
            if from_start and not value_count:
                raise
            on_warning(f"{error}; using the audio that it holds")
            break
        if piece is None:
            break
        if isinstance(piece, MissingAudio):
            yield piece
        elif len(piece):
            block, count = mend(to_samples(piece, channel))
            value_count, mended_count = value_count + block.size, mended_count + count
            yield block
    if from_start and mended_count == value_count:
        raise AudioError("every sample is NaN or infinite" if value_count else "it has a header but no samples")
    if mended_count:
        on_warning(f"{mended_count:,} of its samples are NaN or infinite, and are replaced by their neighbours")


def _between(pieces: Iterator[Piece], sample_rate: float, start_s: float, end_s: float | None) -> Iterator[Piece]:
    at, first = 0, round(start_s * sample_rate)
    end = math.inf if end_s in (None, math.inf) else round((end_s or 0) * sample_rate)
    for piece in pieces:
        count = round(piece.duration_s * sample_rate) if isinstance(piece, MissingAudio) else len(piece)
        low, high = max(0, first - at), int(min(count, end - at))
        if low < high:
            yield MissingAudio((high - low) / sample_rate) if isinstance(piece, MissingAudio) else piece[low:high]
        at += count
        if at >= end:
            return
