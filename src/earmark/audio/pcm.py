"""Uncompressed containers, through libsndfile."""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import soundfile

from earmark.audio.blocks import BLOCK_VALUES, MissingAudio, Piece
from earmark.audio.wav import is_placeholder
from earmark.errors import AudioError

# FFmpeg reads big-endian WAV byte-swapped. libsndfile cuts short an MP3 with no length header, prints its own
# complaints about one, and loses the end of a damaged FLAC. So each gets the containers that it reads well.
PCM_CONTAINERS = {b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"caff", b".snd"}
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
