"""Showing a decoder only a part of a file, or a mended one, without copying it."""

import io
import os
from collections.abc import Mapping
from typing import Any, BinaryIO, cast


def view_of(file: BinaryIO, first: int, end: int, patches: Mapping[int, bytes] | None = None) -> BinaryIO:
    """The bytes from `first` to `end`, with each patch in place of what is at its position in the view."""
    return cast(BinaryIO, _View(file, first, end, patches or {}))


class _View(io.RawIOBase):
    def __init__(self, file: BinaryIO, first: int, end: int, patches: Mapping[int, bytes]) -> None:
        self._file, self._first, self._size, self._at = file, first, end - first, 0
        self._patched = {at + index: byte for at, patch in patches.items() for index, byte in enumerate(patch)}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._first + min(self._at, self._size))
        data = self._file.read(max(0, min(len(buffer), self._size - self._at)))
        buffer[: len(data)] = data
        for at, byte in self._patched.items():
            if 0 <= at - self._at < len(data):
                buffer[at - self._at] = byte
        self._at += len(data)
        return len(data)
