"""Where a result goes, and what it may replace: never a recording, a model or a file that a person has edited."""

import codecs
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TextIO

from earmark.atomic import check_writable, open_text, replacing
from earmark.audio.decode import open_audio
from earmark.audio.files import AUDIO_SUFFIXES
from earmark.errors import AudioError, EarmarkError, warn

Output = str | os.PathLike[str] | TextIO
"""A path, `-` for standard output, or an open text file."""

_STANDARD_OUTPUT = {"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}
_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".ann": "dcase",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".html": "html",
    ".htm": "html",
}
_OTHER_PROGRAMS = "doc docx numbers ods odt pdf rtf xls xlsb xlsm xlsx jpeg jpg png svg xml yaml yml toml"
_BINARY_DATA = "arrow db earmark feather h5 hdf5 mat npy npz onnx parquet pickle pkl sqlite sqlite3 tflite"
_ARCHIVES = "7z bz2 gz tar xz zip zst"
_NOT_TEXT = AUDIO_SUFFIXES | {f".{name}" for name in f"{_OTHER_PROGRAMS} {_BINARY_DATA} {_ARCHIVES}".split()}
_DATABASE_PARTS = (".db-wal", ".db-shm", ".db-journal")
_DIGEST_ATTRIBUTE = "user.earmark.sha256"


def output_path(output: Output | None) -> Path | None:
    """None for what is not a file to be named."""
    named = isinstance(output, str | os.PathLike) and output and os.fspath(output) not in _STANDARD_OUTPUT
    return Path(output) if named else None  # type: ignore[arg-type]


def output_folder(output: Output | None) -> Path | None:
    """An output is a folder if it exists as one, or is text that ends in a slash."""
    path = output_path(output)
    return path if path and (str(output).endswith(("/", os.sep)) or os.path.isdir(path)) else None


def choose_format(asked: str | None, output: Output | None, formats: Iterable[str] | None = None) -> str:
    """As asked, else as the name ends, else a table on a terminal and CSV elsewhere. It must be one of `formats`."""
    path = output_path(output)
    if path:
        chosen = asked or _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "csv")
    else:
        chosen = asked or ("table" if _stream(output).isatty() else "csv")
    if formats is not None and chosen not in (formats := list(formats)):
        cause = f"there is no format '{asked}'" if asked else f"{path}: this result cannot be written as {chosen}"
        raise EarmarkError(f"{cause}; use {', '.join(formats)}")
    return chosen


def check_output(output: Output | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input, a recording or a store."""
    if not (path := output_path(output)):
        return
    check_writable(path)
    if path.name.endswith(_DATABASE_PARTS) and os.path.isfile(str(path).rpartition("-")[0]):
        raise EarmarkError(f"{path}: is part of a database, which a result never replaces; name another output")
    if not path.is_file():
        return
    status = path.stat()
    if any(os.path.exists(item) and os.path.samestat(item.stat(), status) for item in inputs):
        raise EarmarkError(f"{path}: is an input too; name another output")
    from earmark.store.database import is_store  # a new output does not need SQLite

    if is_store(path):
        raise EarmarkError(f"{path}: is a database, which a result never replaces; name another output")
    if path.suffix.lower() in AUDIO_SUFFIXES or _holds_audio(path):  # as after `-o *.wav`
        raise EarmarkError(f"{path}: is audio, which a result never replaces; name another output")


def check_text_output(output: Output | None, inputs: Iterable[Path] = (), *, page: bool = False) -> None:
    """As `check_output`, for a table or a `page` of HTML, which may replace only text."""
    if not (path := output_path(output)):
        return
    check_output(path, inputs)
    suffix = path.suffix.lower()
    if path.is_file() and _is_binary(path):
        raise EarmarkError(f"{path}: is not a text file, so a result never replaces it; name another output")
    if suffix in _NOT_TEXT or (suffix in _FORMAT_BY_SUFFIX and page != (_FORMAT_BY_SUFFIX[suffix] == "html")):
        advice = ".html, which a browser can print to PDF" if page else ".csv, which spreadsheets open, or .json"
        raise EarmarkError(f"{path}: this result cannot be written as {suffix}; end the name in {advice}")
    if path.is_file() and (noted := _noted_digest(path)) and path.stat().st_size and noted != file_digest(path):
        raise EarmarkError(f"{path}: was edited after earmark wrote it; name another output, or delete it first")


@contextmanager
def open_output(output: Output | None, *, page: bool = False) -> Iterator[TextIO]:
    """A file is replaced only when the block ends well. None is standard output."""
    if not (path := output_path(output)):
        yield _stream(output)
        return
    check_text_output(path, page=page)
    with replacing(path) as draft:
        with open_text(draft) as file:
            yield file
        if draft.is_file():
            digest = file_digest(draft)
            # With this note a later run can tell its own earlier result from a person's work.
            with suppress(AttributeError, OSError):
                os.setxattr(draft, _DIGEST_ATTRIBUTE, digest.encode())
            if path.is_file() and path.stat().st_size and file_digest(path) not in (digest, _noted_digest(path)):
                _keep_copy(path)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stream(output: Output | None) -> TextIO:
    return sys.stdout if output is None or isinstance(output, str | os.PathLike) else output


def _noted_digest(path: Path) -> str | None:
    """Only Linux has these notes, and an editor that saves under a new name and renames drops them."""
    with suppress(AttributeError, OSError):
        return os.getxattr(path, _DIGEST_ATTRIBUTE).decode(errors="replace")
    return None


def _keep_copy(path: Path) -> None:
    names = (path.with_name(f"{path.name[:50]}.{number}.bak") for number in count(1))
    with replacing(copy := next(name for name in names if not os.path.lexists(name))) as draft:
        shutil.copy(path, draft)
    warn(f"{path}: may have held a person's work, which is kept as {copy.name}")


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(8192)
    return b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _holds_audio(path: Path) -> bool:
    with suppress(AudioError):
        if _is_binary(path):
            with open_audio(path, on_warning=lambda _: None):
                return True
    return False
