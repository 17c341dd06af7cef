"""Whether a compressed file stops short, judged by the sizes that it states. FFmpeg just stops, without a word."""

import os
import re
from collections.abc import Callable
from typing import BinaryIO

_MAX_BOXES = 100_000
_MAX_OGG_PAGE_BYTES = 65_307
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def is_truncated(file: BinaryIO, format_name: str) -> bool:
    check = _CHECKS.get(format_name.split(",")[0])
    return check is not None and check(file, file.seek(0, os.SEEK_END))


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(max(0, at))
    return file.read(count)


def _mp4(file: BinaryIO, size: int) -> bool:
    at = 0
    for _ in range(_MAX_BOXES):
        head = _read(file, at, 16)
        length = int.from_bytes(head[:4])
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8:
            break
        at += length
        if at > size:
            return head[4:8] in (b"mdat", b"moof", b"moov")  # cameras append data of their own, which is no box
    return False


def _matroska(file: BinaryIO, size: int) -> bool:
    head = _read(file, 0, 256)
    at = head.find(b"\x18\x53\x80\x67") + 4  # the segment, whose size starts with a mark of its own width
    width = 9 - int.from_bytes(head[at : at + 1]).bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return at >= 4 and length != unknown and at + width + length > size


def _ogg(file: BinaryIO, size: int) -> bool:
    tail = _read(file, size - _MAX_OGG_PAGE_BYTES, _MAX_OGG_PAGE_BYTES)
    page = tail[tail.rfind(b"OggS\0") :]
    return page.startswith(b"OggS") and (len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]))


def _mp3(file: BinaryIO, size: int) -> bool:
    tag = _read(file, 0, 10)
    start = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0
    header = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", _read(file, start, 64))
    return header is not None and int.from_bytes(header[1]) > size  # some writers count the tags, and some do not


def _transport_stream(file: BinaryIO, size: int) -> bool:
    tail = _read(file, size - 1024, 1024)
    return not any(tail[-last::-step][:3] == b"GGG" for last, step in ((188, 188), (188, 192), (204, 204)))


def _program_stream(file: BinaryIO, size: int) -> bool:
    tail = _read(file, size - 2**16, 2**16)
    packets = re.finditer(rb"(?s)\0\0\x01[\xbd-\xef](..)", tail)
    ends = [packet.end() + int.from_bytes(packet[1]) for packet in packets]
    return bool(ends) and ends[-1] > len(tail) and len(tail) not in ends and not tail.endswith(b"\0\0\x01\xb9")


def _flv(file: BinaryIO, size: int) -> bool:
    """Each tag is followed by its own size."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return int.from_bytes(_read(file, size - 3 - length, 3)) + 11 != length


def _avi(file: BinaryIO, size: int) -> bool:
    return size < 8 + int.from_bytes(_read(file, 4, 4), "little") < 2**32


def _asf(file: BinaryIO, size: int) -> bool:
    properties = _read(file, 0, 2**16).partition(_ASF_FILE_PROPERTIES)[2]
    return int.from_bytes(properties[24:32], "little") > size


def _ac3(file: BinaryIO, size: int) -> bool:
    """Its frames are equally long, to within a word of padding."""
    head = _read(file, 0, 6).ljust(6)
    tail = _read(file, size - 2**14, 2**14)
    frames = re.finditer(rb"(?s)(?=\x0b\x77..(.)" + re.escape(head[5:]) + b")", tail)
    starts = [frame.start() for frame in frames if frame[1][0] | 1 == head[4] | 1]
    return len(starts) > 1 and len(tail) - starts[-1] < starts[-1] - starts[-2] - 2


def _caf(file: BinaryIO, size: int) -> bool:
    at = 8
    for _ in range(_MAX_BOXES):
        head = _read(file, at, 12)
        if len(head) < 12 or (length := int.from_bytes(head[4:], signed=True)) < 0:  # -1 means to the end
            break
        at += 12 + length
        if at > size:
            return head[:4] == b"data"
    return False


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "ac3": _ac3,
    "asf": _asf,
    "avi": _avi,
    "caf": _caf,
    "flv": _flv,
    "matroska": _matroska,
    "mov": _mp4,
    "mp3": _mp3,
    "mpeg": _program_stream,
    "mpegts": _transport_stream,
    "ogg": _ogg,
}
