"""Writing files so that a crash leaves the old content or the new, never a part."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from earmark.errors import EarmarkError

MAX_NAME_BYTES = 255


def check_writable(path: Path) -> None:
    """Refuse now, before a long job, a path that could not be written after it."""
    if any(len(os.fsencode(name)) > MAX_NAME_BYTES for name in path.parts) and not os.path.lexists(path):
        raise EarmarkError(f"{path}: the name is too long; the limit is {MAX_NAME_BYTES} bytes")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if path.is_dir():
        raise EarmarkError(f"{path}: is a folder; name a file")
    if not folder.is_dir() or not (path.is_char_device() or path.is_fifo() or os.access(folder, os.W_OK)):
        raise EarmarkError(f"{path}: cannot write in {folder}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` when the block ends well."""
    check_writable(path)
    if path.is_char_device() or path.is_fifo():  # renaming over /dev/null would destroy it
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.partial")
    try:
        with _named_when_whole(partial) as draft:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        with suppress(OSError):  # a private file stays private, where there is one and the disk has modes
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _named_when_whole(path: Path) -> Iterator[Path]:
    """Where the system can, the file has no name while it is written, so that even a kill leaves nothing behind."""
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    except AttributeError, OSError:
        descriptor = None
    if descriptor is None:
        yield path
        return
    try:
        yield (nameless := Path(f"/proc/self/fd/{descriptor}"))
        os.link(nameless, path, src_dir_fd=descriptor)  # with a dir_fd, Python follows the link in /proc
    finally:
        os.close(descriptor)


@contextmanager
def replacing_text(path: Path) -> Iterator[TextIO]:
    with replacing(path) as partial, open_text(partial) as file:
        yield file


def open_text(path: Path) -> TextIO:
    # A file name that is not UTF-8 is written back as the bytes that it was.
    return path.open("w", encoding="utf-8", errors="surrogateescape", newline="")


def write_text(path: Path, text: str) -> None:
    with replacing_text(path) as file:
        file.write(text)


def write_json(path: Path, value: object) -> None:
    write_text(path, json_text(value))


def json_text(value: object) -> str:
    """Takes dataclasses too, without the deep copy of `asdict`, which takes seconds for a large confusion matrix."""
    return json.dumps(value, indent=1, default=vars) + "\n"
