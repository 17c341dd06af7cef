"""Knowing a file again after it has moved or grown, and telling it from another of the same name."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from earmark.store.database import Store, real_path

_SAMPLES = 16
_SAMPLE_BYTES = 4096
_HEADER_BYTES = 4096  # a recorder rewrites its header as the file grows


@dataclass(frozen=True)
class FileIdentity:
    path: Path
    size_bytes: int
    modified_ns: int
    fingerprint: str
    """Empty for what cannot be read twice, such as a pipe."""


def identify(store: Store, path: Path) -> FileIdentity:
    """Call this before reading, so that a file that is still being recorded is read again next time."""
    try:
        status = path.stat()
    except OSError:
        return FileIdentity(path, 0, 0, "")
    file = FileIdentity(path, status.st_size, status.st_mtime_ns, fingerprint(path, status.st_size))
    note_place(store, file)
    return file


def note_place(store: Store, file: FileIdentity) -> None:
    """If the store knows this file from another place, it learns the new one."""
    recording_id, unchanged = find_recording(store, file) or (None, False)
    place = store.place(file.path)
    if unchanged and store.query("SELECT path, relative_path FROM recordings WHERE id = ?", recording_id) != [place]:
        store.query(
            "UPDATE recordings SET path = ?, relative_path = ?, modified_ns = ? WHERE id = ?",
            *(*place, file.modified_ns, recording_id),
        )


def find_recording(store: Store, file: FileIdentity) -> tuple[int, bool] | None:
    """The recording's ID, and whether the file is as it was."""
    if not file.fingerprint:
        return None
    path, relative_path = store.place(file.path)
    here = store.query(
        "SELECT id, path, size_bytes, modified_ns, fingerprint FROM recordings WHERE path = ? OR relative_path = ?",
        path,
        relative_path,
    )
    for recording_id, old_path, _, modified_ns, old_fingerprint in here:
        if old_fingerprint == file.fingerprint:  # a copy has a new date, but in its old place that means an edit
            return recording_id, modified_ns == file.modified_ns or old_path != path
    for recording_id, _, size_bytes, _, old_fingerprint in here:
        if size_bytes < file.size_bytes and fingerprint(file.path, size_bytes) == old_fingerprint:
            return recording_id, False
    alike = "SELECT id FROM recordings WHERE name = ? AND fingerprint = ?"
    for (recording_id,) in store.query(alike, os.fsencode(file.path.name), file.fingerprint):
        if audio_path(store, recording_id) is None:
            return recording_id, True
    return None


def audio_path(store: Store, recording_id: int) -> Path | None:
    """Where the recording is now. None if it was live, or is gone, or another file has taken its place."""
    places = "SELECT relative_path, path, size_bytes, fingerprint FROM recordings WHERE id = ? AND fingerprint != ''"
    for *paths, size_bytes, known in store.query(places, recording_id):
        for path in map(store.absolute, paths):
            if fingerprint(path, size_bytes) == known:
                return path
    return None


def fingerprint(path: Path, size_bytes: int) -> str:
    """A hash of samples from all over the file's first `size_bytes`, which takes no longer for a large file."""
    first = _HEADER_BYTES if size_bytes > 2 * _HEADER_BYTES else 0
    last = max(first, size_bytes - _SAMPLE_BYTES)
    digest = hashlib.sha256(str(size_bytes).encode())
    try:
        if not path.is_file():
            return ""
        with path.open("rb", buffering=0) as file:
            for sample in range(_SAMPLES):
                at = file.seek(first + (last - first) * sample // (_SAMPLES - 1))
                digest.update(file.read(min(_SAMPLE_BYTES, size_bytes - at)))
    except OSError:
        return ""
    return digest.hexdigest()[:32]


def default_source(path: Path) -> str:
    """The name of the file's folder, passing over folders that are named by a date or a number."""
    names = (folder.name for folder in real_path(path).parents)
    return as_text(next((name for name in names if any(map(str.isalpha, name))), "recordings"))


def as_text(text: str) -> str:
    """SQLite takes only valid Unicode, which a file's name need not be."""
    return text.encode(errors="backslashreplace").decode()
