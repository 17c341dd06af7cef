"""The first line of every exported source holds a digest of the rest, so that a later export can tell an edit."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

from earmark.errors import EarmarkError

_STAMP = "Written by earmark export"


def stamped(name: str, text: str) -> bytes:
    line = f"{_STAMP}, which replaces it only while it is unedited: {_digest(text.encode())}"
    first = f"# {line}" if name.endswith(("Makefile", ".properties")) else f"/* {line} */"
    return f"{first}\n{text}".encode()


def placed_in_folder(sources: Mapping[str, str], folder: Path) -> tuple[dict[Path, bytes], list[Path]]:
    """The files to write, and the examples that are left as a person made them.

    The library's own files only work together, so an edit to one of those stops the export.
    """
    files, kept = {}, []
    for name, text in sources.items():
        path = folder / name
        if not path.is_file() or _is_unedited(content := path.read_bytes()):
            files[path] = stamped(name, text)
        elif name.startswith("examples/"):
            kept.append(path)
        else:
            raise EarmarkError(f"{path}: {_history(content)}; name another folder, or delete it first")
    return files, kept


def zipped(sources: Mapping[str, str], path: Path) -> bytes:
    """All the sources in one folder of an archive, as the Arduino IDE wants them."""
    if path.is_file() and not _is_unedited_archive(path):
        raise EarmarkError(f"{path}: holds files that earmark did not write; name another output, or delete it first")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in sources.items():
            archive.writestr(zipfile.ZipInfo(f"earmark/{name}"), stamped(name, text), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]  # Git may change the line ends


def _is_unedited(content: bytes) -> bool:
    first, _, rest = content.partition(b"\n")
    return _digest(rest).encode() in first


def _is_unedited_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return all(_is_unedited(archive.read(member)) for member in archive.infolist())
    except (zipfile.BadZipFile, RuntimeError):  # the second is for a member with a password
        return False


def _history(content: bytes) -> str:
    if f"{_STAMP}.".encode() in content[:80]:
        return "comes from earmark 0.1, which left no way to tell whether it was edited"
    return "was edited after earmark wrote it" if _STAMP.encode() in content else "was not written by earmark"
