"""An output folder with one result for each recording. The store says whose each file is, and what was written."""

import hashlib
import io
import os
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path, PurePath

from earmark.atomic import MAX_NAME_BYTES, write_text
from earmark.errors import warn
from earmark.sinks.events import SUFFIXES, Recording, write_recordings
from earmark.sinks.output import file_digest
from earmark.store.database import Store
from earmark.store.identity import FileIdentity, find_recording, note_place
from earmark.store.writing import save_recording

HIDDEN = ".earmark"


def own_store(folder: Path) -> Path:
    """It lies in the folder, so that the folder knows its files wherever it moves and whichever store a run names."""
    return folder / HIDDEN / "store.db"


class ResultFolder:
    def __init__(self, store: Store, folder: Path, format_name: str, recordings: Sequence[Path]) -> None:
        self.folder, self.format_name, self.store = folder, format_name, store
        self._real_folder = folder.resolve()
        self._shared_parts = shared_parts([Path(os.path.abspath(path)) for path in recordings])

    def owner(self, file: FileIdentity, recording: Recording) -> int:
        """The recording's ID in the folder's store."""
        note_place(self.store, file)
        recording_id, unchanged = find_recording(self.store, file) or (0, False)
        if unchanged:
            return recording_id
        with self.store.transaction():
            return save_recording(self.store, file, recording.duration_s)

    def save(self, recording_id: int, recording: Recording, *, is_new: bool) -> None:
        """Write the result unless a person has edited it. Other runs wait, so that no two choose one name."""
        write_recordings(text := io.StringIO(), self.format_name, [recording])
        digest = hashlib.sha256(text.getvalue().encode(errors="surrogateescape")).hexdigest()
        with self.store.transaction():
            path, written = self._own_file(recording_id) or (self._free_path(recording.path, digest), None)
            present = file_digest(path) if path.is_file() else None
            if present not in (None, written, digest):
                if is_new or written not in (digest, ""):
                    warn(f"{path}: was edited, so it stays as it is; move it away to get the new result")
                return
            if present != digest:
                write_text(path, text.getvalue())
            if written != digest:
                self.note(recording_id, path, digest)

    def note(self, recording_id: int, path: Path, digest: str) -> None:
        row = self.store.relative(path), recording_id, self.format_name, digest
        self.store.query("INSERT OR REPLACE INTO result_files VALUES (?, ?, ?, ?)", *row)

    def _own_file(self, recording_id: int) -> tuple[Path, str] | None:
        own = "SELECT relative_path, digest FROM result_files WHERE recording_id = ? AND format = ?"
        for relative_path, digest in self.store.query(own, recording_id, self.format_name):
            if (path := self.store.absolute(relative_path)).is_relative_to(self._real_folder):
                return self.folder / path.relative_to(self._real_folder), digest
        return None

    def _free_path(self, recording: Path, digest: str) -> Path:
        """A file that holds this very result and belongs to no recording was left by a run that was stopped."""
        wanted = self.folder / path_below(Path(os.path.abspath(recording)), self._shared_parts)
        taken = "SELECT 1 FROM result_files WHERE relative_path = ?"
        for number in count(1):
            ending = (f".{number}" if number > 1 else "") + SUFFIXES[self.format_name]
            stem = wanted.name
            while len(os.fsencode(stem + ending)) > MAX_NAME_BYTES:
                stem = stem[:-1]
            path = wanted.with_name(stem + ending)
            if not self.store.query(taken, self.store.relative(path)) and (
                not os.path.lexists(path) or (path.is_file() and file_digest(path) == digest)
            ):
                break
        return path


def shared_parts(paths: Sequence[PurePath]) -> int:
    """How many leading folders all of these files have in common. On two Windows drives that is none."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def path_below(path: PurePath, shared: int) -> str:
    drive = [] if shared else ["".join(filter(str.isalnum, path.drive))]
    return os.path.join(*drive, *path.parts[max(shared, 1) :])
