"""A chained Ogg file is several whole files, one after another. FFmpeg stops at one that differs from the first."""

import os
import re
from itertools import pairwise
from typing import BinaryIO

from earmark.audio.file_view import view_of

_FIRST_PAGE = re.compile(rb"OggS\0\x02\0{8}")
_SCAN_BYTES = 2**20


def chain_links(file: BinaryIO) -> list[BinaryIO]:
    """Each link as a file of its own. Any other file is its own one link."""
    file.seek(0)
    if file.read(4) != b"OggS":
        return [file]
    size, starts, headers_end = file.seek(0, os.SEEK_END), [], -1
    for at in range(0, size, _SCAN_BYTES):
        file.seek(at)
        data = file.read(_SCAN_BYTES + 512)
        for page in (found.start() for found in _FIRST_PAGE.finditer(data) if found.start() < _SCAN_BYTES):
            if at + page != headers_end:  # the tracks of one link have their first pages side by side
                starts.append(at + page)
            lengths = data[page + 27 : page + 27 + sum(data[page + 26 : page + 27])]
            headers_end = at + page + 27 + len(lengths) + sum(lengths)
    if len(starts) < 2:
        return [file]
    return [view_of(file, first, end) for first, end in pairwise([*starts, size])]
