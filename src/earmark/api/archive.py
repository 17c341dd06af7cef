"""An output folder with one result per recording, which a later run picks up where this one stopped."""

import base64
import hashlib
import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from earmark.api.detect import DetectJob, detect_files
from earmark.atomic import replacing_text, write_json
from earmark.errors import AudioError
from earmark.model.events import Event
from earmark.sinks.events import SUFFIXES, Recording, write_events

_RECORDS = ".earmark"


def detect_into_folder(
    job: DetectJob, paths: list[Path], folder: Path, format_name: str, scheduler: str | None
) -> Iterator[Recording | AudioError]:
    """Yield every file's result, and work only on those that are new or changed."""
    archive = _Archive(job, paths, folder, format_name)
    pending = dict.fromkeys(path for path in paths if not archive.is_done(path))
    fresh = detect_files(job, list(pending), scheduler)
    for path in paths:
        result = next(fresh) if path in pending else archive.load(path)
        if path in pending and isinstance(result, Recording):
            archive.save(result)
        yield result


class _Archive:
    """Beside the results, a hidden record per recording says which result is whose and what it was made from."""

    def __init__(self, job: DetectJob, paths: list[Path], folder: Path, format_name: str) -> None:
        self._job, self._folder, self._format = job, folder, format_name
        self._root = Path(os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]))
        settings = (job.model.spec, job.options, job.channel, job.start)
        settings_digest = hashlib.sha256((job.model.content_hash + ascii(settings)).encode()).hexdigest()
        # Stamped before reading, so that a file that is still being recorded is read again next time.
        self._stamps = {path: [settings_digest, *_size_and_time(path)] for path in paths}
        self._taken = {_read_record(record).get("result") for record in (folder / _RECORDS).glob("*.json")}

    def is_done(self, path: Path) -> bool:
        record = _read_record(self._record_path(path))
        drawn = record.get("spectrogram") or not self._job.spectrogram_columns
        return bool(record.get("stamp") == self._stamps[path] and drawn and (self._folder / record["result"]).exists())

    def load(self, path: Path) -> Recording:
        record = _read_record(self._record_path(path))
        picture = np.frombuffer(base64.b64decode(record["spectrogram"]), np.int8).astype(np.float32)
        return Recording(
            path,
            record["duration_s"],
            record["top_hz"],
            self._job.channel,
            record["start"] and datetime.fromisoformat(record["start"]),
            [Event(**fields) for fields in record["events"]],
            record["warnings"],
            picture.reshape(-1, self._job.model.spec.front_end.mel_bands),
        )

    def save(self, recording: Recording) -> None:
        record_path = self._record_path(recording.path)
        name = _read_record(record_path).get("result") or self._free_name(recording.path, record_path.stem)
        picture = (
            b""
            if recording.spectrogram is None
            else recording.spectrogram.round().clip(-128, 127).astype(np.int8).tobytes()
        )
        write_json(record_path, {"result": name})  # claims the name, and is not done until the result is written
        with replacing_text(self._folder / name) as output:
            write_events(output, self._format, [recording])
        record = {
            "result": name,
            "stamp": self._stamps[recording.path],
            "duration_s": recording.duration_s,
            "top_hz": recording.top_hz,
            "start": recording.start and recording.start.isoformat(),
            "events": recording.events,
            "warnings": recording.warnings,
            "spectrogram": base64.b64encode(picture).decode(),
        }
        write_json(record_path, record)

    def _record_path(self, path: Path) -> Path:
        key = hashlib.sha256(os.fsencode(os.path.abspath(path)) + self._format.encode()).hexdigest()[:20]
        return self._folder / _RECORDS / f"{key}.json"

    def _free_name(self, path: Path, key: str) -> str:
        relative = os.path.relpath(path, self._root)
        name = relative + SUFFIXES[self._format]
        if name in self._taken or (self._folder / name).exists():
            name = f"{relative}.{key[:8]}{SUFFIXES[self._format]}"
        self._taken.add(name)
        return name


def _size_and_time(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else []


def _read_record(path: Path) -> dict[str, Any]:
    """A record that is missing or damaged, or names a result outside the folder, is as good as none."""
    try:
        record = dict(json.loads(path.read_text(encoding="utf-8")))
        result = Path(record["result"])
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return {}
    return {} if result.is_absolute() or ".." in result.parts else record
