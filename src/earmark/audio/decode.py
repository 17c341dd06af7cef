"""Reading a file in blocks: libsndfile for PCM containers, FFmpeg for the rest."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import soundfile
from numpy.typing import ArrayLike, NDArray

from earmark.audio.blocks import BLOCK_VALUES, Audio, Floats, check_sample_rate, from_array, to_block
from earmark.audio.files import audio_files_in
from earmark.errors import AudioError, warn

Source = str | os.PathLike[str] | ArrayLike

# FFmpeg reads big-endian WAV byte-swapped. libsndfile cuts short an MP3 with no length header, prints its own
# complaints about one, and loses the end of a damaged FLAC. So each gets the containers that it reads well.
_PCM_CONTAINERS = {b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"caff", b".snd"}
_PROMISED_BYTES = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED_SIZE_BYTES = 0x7FFF0000  # writers that cannot seek back put a size this large in the header


@contextmanager
def open_audio(
    source: Source,
    sample_rate: float | None = None,
    channel: int | None = None,
    on_warning: Callable[[str], None] = warn,
) -> Iterator[Audio]:
    """Open a path or an array. An `AudioError` raised inside the block gets the file's name."""
    if not isinstance(source, str | os.PathLike):
        if sample_rate is None:
            raise AudioError("samples need a sample_rate")
        yield from_array(source, sample_rate, channel)
        return
    if sample_rate is not None:
        raise AudioError(f"{source}: a file has its own sample rate; leave out sample_rate")
    try:
        with _open_file(source) as file, _decoder(file) as (rate_hz, decoded, comment):
            check_sample_rate(rate_hz)
            yield Audio(rate_hz, _salvaged(decoded, channel, lambda fault: on_warning(f"{source}: {fault}")), comment)
    except AudioError as error:
        raise AudioError(f"{source}: {error}") from None


def _open_file(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise AudioError("is a folder" if audio_files_in(Path(path)) else "no audio files in this folder")
        if not stat.S_ISREG(status.st_mode):
            raise AudioError("not a regular file")
        if status.st_size == 0:
            raise AudioError("the file is empty")
        return open(path, "rb", buffering=0)
    except OSError as error:
        raise AudioError(error.strerror) from None


@contextmanager
def _decoder(file: BinaryIO) -> Iterator[tuple[int, Iterator[NDArray[Any]], str]]:
    sound = None
    if file.read(4) in _PCM_CONTAINERS:
        file.seek(0)
        with suppress(soundfile.LibsndfileError):
            # A copy of the descriptor, because libsndfile closes it when it cannot read the file.
            sound = soundfile.SoundFile(os.dup(file.fileno()))
    if sound is not None:
        with sound:
            # A recorder that lost power leaves a length of 0 before real samples, which FFmpeg reads.
            if sound.frames > 0:
                yield sound.samplerate, _libsndfile_blocks(sound), sound.comment
                return
    from earmark.audio import ffmpeg  # slow to import, and WAV does not need it

    file.seek(0)
    with ffmpeg.open_file(file) as container:
        yield ffmpeg.sample_rate_of(container), ffmpeg.file_blocks(container), ""


def _libsndfile_blocks(sound: soundfile.SoundFile) -> Iterator[NDArray[Any]]:
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # libsndfile's own conversion is slow
    try:
        while len(block := sound.read(min(sound.frames, BLOCK_VALUES // sound.channels), dtype, always_2d=True)):
            yield block
    except soundfile.LibsndfileError as error:
        raise AudioError(f"damaged ({error.error_string})") from None
    sizes = _PROMISED_BYTES.search(sound.extra_info)
    if sizes and int(sizes[2]) < int(sizes[1]) < _STREAMED_SIZE_BYTES:
        raise AudioError("truncated")


def _salvaged(
    decoded: Iterator[NDArray[Any]], channel: int | None, on_warning: Callable[[str], None]
) -> Iterator[Floats]:
    """Turn a decoder's fault into a warning once some audio has been read."""
    any_read = False
    while True:
        try:
            block = next(decoded, None)
        except AudioError as error:
            if not any_read:
                raise
            on_warning(f"{error}; using the audio that it holds")
            return
        if block is None:
            break
        any_read = True
        yield to_block(block, channel)
    if not any_read:
        raise AudioError("it has a header but no samples")
