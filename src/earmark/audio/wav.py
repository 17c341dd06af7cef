"""What libsndfile does not tell of a WAV file: whether its header can be believed, and when it was recorded."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from earmark.audio.file_view import view_of

_MAX_CHUNKS = 256
_MAX_TEXT_BYTES = 2**16
_MAX_PADDING_BYTES = 4096
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_KNOWN_TRAILERS = (b"LIST", b"id3 ", b"ID3", b"TAG", b"APET", b"cue ", b"guan", b"iXML", b"bext", b"JUNK", b"RIFF")


@dataclass
class WavChunks:
    understated: bool = False
    """Samples go on past the length in the header, as after a power cut."""
    samples_at: int = 0
    fault: str = ""
    metadata: dict[str, str] = field(default_factory=dict)


def read_chunks(file: BinaryIO) -> WavChunks:
    found, file_bytes = WavChunks(), file.seek(0, os.SEEK_END)
    for name, at, size in _chunks(file, 12):
        file.seek(at)
        if name == b"data":
            found.samples_at = at
            found.understated = at + size < file_bytes and not _is_trailer(file, at + size, file_bytes)
            found.fault = "truncated" if at + size > file_bytes and not is_placeholder(size) else ""
            if found.understated:
                break
        elif name == b"RIFF":
            found.fault = "another WAV file is joined to its end, and is left out"
        elif name == b"bext":
            text = file.read(338).decode("latin-1")
            found.metadata["origination"] = f"{text[320:330]} {text[330:]}"
        elif name == b"guan":
            found.metadata["guano"] = file.read(min(size, _MAX_TEXT_BYTES)).decode(errors="replace")
    return found


def with_unknown_length(file: BinaryIO, chunks: WavChunks) -> BinaryIO:
    """As a pipe would have written it. Given any length, FFmpeg searches all that lies past it for tags."""
    return view_of(file, 0, file.seek(0, os.SEEK_END), {0: b"RIFF", chunks.samples_at - 4: b"\xff" * 4})


def is_placeholder(size_bytes: int) -> bool:
    """A writer that cannot seek back puts about 2 or 4 GiB in the header."""
    return any(abs(size_bytes - limit) <= 2**24 + 2**16 for limit in (2**31, 2**32))


def _chunks(file: BinaryIO, at: int) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and the position and size of its body."""
    long_size = None
    for _ in range(_MAX_CHUNKS):
        file.seek(at)
        head = file.read(24)
        if head[:1] == b"\0":  # the pad byte after a chunk of odd size, which some writers leave out
            at, head = at + 1, head[1:]
        if len(head) < 8 or not _CHUNK_NAME.match(head):
            return
        name, size = struct.unpack_from("<4sI", head)
        if name == b"ds64":
            file.seek(at + 16)
            long_size = int.from_bytes(file.read(8), "little")
        elif name == b"data" and long_size is not None:
            size = min(long_size, 2**62)
        yield name, at + 8, size
        at += 8 + size
        if at > file.seek(0, os.SEEK_END):
            return


def _is_trailer(file: BinaryIO, at: int, file_bytes: int) -> bool:
    """Whether all from `at` on is tags or padding. Samples may spell a name, but not chunks that end with the file."""
    file.seek(at)
    rest = file.read(_MAX_PADDING_BYTES + 1)
    if len(rest) < 8 or (len(rest) <= _MAX_PADDING_BYTES and not any(rest)):
        return True
    if rest.startswith(_KNOWN_TRAILERS) or rest[1:].startswith(_KNOWN_TRAILERS):
        return True
    return any(name in _KNOWN_TRAILERS or 0 <= file_bytes - body - size < 8 for name, body, size in _chunks(file, at))
