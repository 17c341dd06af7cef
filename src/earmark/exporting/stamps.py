"""Every exported file holds a digest of itself, so that a later export can tell an edit.

A source has it in its first line, and a network in its metadata.
"""

import hashlib
import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from earmark.errors import EarmarkError

_AUTHOR = "Written by earmark export"
_NOTICE = f"{_AUTHOR}, which replaces it only while it is unedited: "
_DIGITS = 16
_STAMP_PATTERN = re.compile(f"{_NOTICE}[0-9a-f]{{{_DIGITS}}}".encode())

BLANK_STAMP = _NOTICE + "0" * _DIGITS


def stamped(content: bytes) -> bytes:
    """Fill the stamp in with the digest of the content as it is while the stamp is blank."""
    blank = _STAMP_PATTERN.sub(BLANK_STAMP.encode(), content, count=1)
    digest = hashlib.sha256(blank.replace(b"\r\n", b"\n")).hexdigest()[:_DIGITS]  # Git may change the line ends
    return blank.replace(BLANK_STAMP.encode(), (_NOTICE + digest).encode(), 1)


def check_unedited(path: Path) -> None:
    if path.is_file() and not _is_unedited(content := path.read_bytes()):
        raise EarmarkError(f"{path}: {_history(content)}; name another output, or delete it first")


def placed_in_folder(sources: Mapping[str, str], folder: Path) -> tuple[dict[Path, bytes], list[Path]]:
    """The files to write, and the examples that are left as a person made them.

    The library's own files only work together, so an edit to one of those stops the export.
    """
    files, kept = {}, []
    for name, text in sources.items():
        path = folder / name
        if name.startswith("examples/") and path.is_file() and not _is_unedited(path.read_bytes()):
            kept.append(path)
        else:
            check_unedited(path)
            files[path] = _stamped_source(name, text)
    return files, kept


def zipped(sources: Mapping[str, str], path: Path) -> bytes:
    """All the sources in one folder of an archive, as the Arduino IDE wants them."""
    if path.is_file() and not _is_unedited_archive(path):
        raise EarmarkError(f"{path}: holds files that earmark did not write; name another output, or delete it first")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in sources.items():
            archive.writestr(zipfile.ZipInfo(f"earmark/{name}"), _stamped_source(name, text), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _stamped_source(name: str, text: str) -> bytes:
    comment = f"# {BLANK_STAMP}" if name.endswith(("Makefile", ".properties")) else f"/* {BLANK_STAMP} */"
    return stamped(f"{comment}\n{text}".encode())


def _is_unedited(content: bytes) -> bool:
    """An empty file holds nothing to lose."""
    return not content or (bool(_STAMP_PATTERN.search(content)) and stamped(content) == content)


def _is_unedited_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return all(_is_unedited(archive.read(member)) for member in archive.infolist())
    except zipfile.BadZipFile, RuntimeError:  # the second is for a member with a password
        return False


def _history(content: bytes) -> str:
    if _NOTICE.encode() in content:
        return "was edited after earmark wrote it"
    is_old_network = b"faint_dbfs" in content and not content.startswith(b"PK")  # a model file has that key too
    if is_old_network or f"{_AUTHOR}.".encode() in content:
        return "comes from earmark 0.1, which left no way to tell whether it was edited"
    return "was not written by earmark export"
