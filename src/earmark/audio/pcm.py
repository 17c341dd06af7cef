"""Uncompressed containers, through libsndfile."""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import soundfile

from earmark.audio.blocks import BLOCK_VALUES, Floats, MissingAudio, Piece
from earmark.audio.wav import is_placeholder
from earmark.errors import AudioError

# FFmpeg reads big-endian WAV byte-swapped. libsndfile cuts short an MP3 with no length header, prints its own
# complaints about one, and loses the end of a damaged FLAC. So each gets the containers that it reads well.
PCM_CONTAINERS = {b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"caff", b".snd"}
_CHUNK_SAMPLES = 2**16  # few enough to stay in the processor's cache
_PROMISED_BYTES = re.compile(r"^\s*(?:data|SSND|riff|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)


def open_pcm(file: BinaryIO) -> soundfile.SoundFile | None:
    """None if libsndfile finds no samples in it."""
    file.seek(0)
    try:
        # A copy of the descriptor, because libsndfile closes it when it cannot read the file.
        sound = soundfile.SoundFile(os.dup(file.fileno()) if isinstance(file, io.FileIO) else file, "r")
    except soundfile.LibsndfileError:
        return None
    if sound.frames > 0:
        return sound
    sound.close()
    return None


def pcm_pieces(sound: soundfile.SoundFile, start_s: float) -> Iterator[Piece]:
    """What lies before `start_s` is given as missing."""
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # libsndfile's own conversion is slow
    try:
        if start_s and sound.seekable():
            yield MissingAudio(sound.seek(min(int(start_s * sound.samplerate), sound.frames - 1)) / sound.samplerate)
        while len(block := sound.read(min(sound.frames, BLOCK_VALUES // sound.channels), dtype, always_2d=True)):
            yield block
    except soundfile.LibsndfileError as error:
        raise AudioError(f"damaged ({error.error_string})") from None
    sizes = _PROMISED_BYTES.search(sound.extra_info)
    if sizes and int(sizes[2]) < int(sizes[1]) and not is_placeholder(int(sizes[1])):
        raise AudioError("truncated")


def packed_24_pieces(sound: soundfile.SoundFile, file: BinaryIO, samples_at: int, start_s: float) -> Iterator[Piece]:
    """As `pcm_pieces` for the 24-bit WAV that field recorders write, which libsndfile unpacks four times as slowly."""
    first, step = min(int(start_s * sound.samplerate), sound.frames - 1), BLOCK_VALUES // sound.channels
    if first:
        yield MissingAudio(first / sound.samplerate)
    for at in range(first, sound.frames, step):
        block = np.empty((min(step, sound.frames - at), sound.channels), np.float32)
        try:
            _unpack_24(file, samples_at + 3 * at * sound.channels, block.ravel())
        except OSError as error:
            raise AudioError(f"cannot be read ({error.strerror})") from None
        yield block


def _unpack_24(file: BinaryIO, first_byte: int, samples: Floats) -> None:
    for at in range(0, len(samples), _CHUNK_SAMPLES):
        part = samples[at : at + _CHUNK_SAMPLES]
        # Each sample is read as 32 bits, with the byte before it, which the shift drops.
        file.seek(first_byte + 3 * at - 1)
        if len(data := file.read(3 * len(part) + 1)) <= 3 * len(part):
            raise AudioError("truncated")
        part[:] = np.ndarray(len(part), "<i4", data, strides=(3,)) >> 8
        part *= 2**-23
