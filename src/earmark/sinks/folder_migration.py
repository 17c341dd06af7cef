"""Taking over a result folder of earmark 0.1, which kept a hidden JSON record for each recording."""

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from earmark.model.events import Event
from earmark.sinks.events import SUFFIXES, Recording, write_recordings
from earmark.sinks.folder import HIDDEN
from earmark.sinks.output import file_digest
from earmark.store.identity import FileIdentity

_OLD_SUFFIXES = SUFFIXES | {"dcase": ".tsv", "tsv": "/none"}
_ANY_PATH = "/ANY-PATH"
_DAMAGE = (OSError, ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)
_OLD_SPEC_FIELDS = (
    *("architecture", "labels", "front_end", "windowing", "thresholds", "event_thresholds", "event_steps"),
    *("faint_dbfs", "activation_ranges", "seen", "credit", "licence"),
)


@dataclass(frozen=True)
class OldRecord:
    path: Path
    result: Path
    settings_digest: str
    recording: Recording
    digest: str
    """That of the result as it was written. Empty if it has been edited since."""


class OldRecords:
    """They are taken over one by one, as their recordings turn up. A damaged one is as good as none."""

    def __init__(self, folder: Path, format_name: str) -> None:
        self._folder, self._format_name = folder, format_name
        self._by_stamp: dict[tuple[int, int], list[tuple[Path, Path]]] = defaultdict(list)
        for path in sorted((folder / HIDDEN).glob("*.json")):
            with suppress(*_DAMAGE):
                record = json.loads(path.read_bytes())
                result, (_, size_bytes, modified_ns) = Path(record["result"]), record["stamp"]
                if not result.is_absolute() and ".." not in result.parts and _format_of(result) == format_name:
                    self._by_stamp[size_bytes, modified_ns].append((path, result))

    def take(self, file: FileIdentity, channel: int | None) -> OldRecord | None:
        """By name, size and date, which hold when a project has moved and tell one memory card from the next."""
        alike = self._by_stamp.get((file.size_bytes, file.modified_ns), [])
        named = [entry for entry in alike if entry[1].name.startswith(f"{file.path.name}.")]
        if not named:
            return None
        path, result = max(named, key=lambda entry: self._likeness(file.path, *entry))
        alike.remove((path, result))
        with suppress(*_DAMAGE):
            record = json.loads(path.read_bytes())
            recording, result = _recording(record, file.path, channel), self._folder / result
            digest = file_digest(result) if result.is_file() and self._is_as_written(result, recording) else ""
            return OldRecord(path, result, record["stamp"][0], recording, digest)
        return None

    def _likeness(self, recording: Path, record: Path, result: Path) -> tuple[bool, bool]:
        key = hashlib.sha256(bytes(recording.absolute()) + self._format_name.encode()).hexdigest()[:20]
        return record.stem == key, recording.absolute().parent.as_posix().endswith(f"/{result.parent.as_posix()}")

    def _is_as_written(self, result: Path, recording: Recording) -> bool:
        """The records have no digest, and do not say how the recording's path was typed."""
        write_recordings(expected := io.StringIO(), self._format_name, [replace(recording, path=Path(_ANY_PATH))])
        texts = expected.getvalue(), result.read_bytes().decode(errors="replace")
        old, present = ([" ".join(line.split()) for line in text.split("\n")] for text in texts)
        return len(old) == len(present) and all(map(_is_same_line, old, present, strict=True))


def old_settings_digest(model: Path, options: tuple[Any, Any, float], channel: int | None, start: Any) -> str | None:
    """What a record holds if it was made with this model file and these options. None for a newer model."""
    with suppress(*_DAMAGE, zipfile.BadZipFile), zipfile.ZipFile(model) as archive:
        spec = json.loads(archive.read("earmark.json"))
        texts = {name: ascii(spec[name]) for name in _OLD_SPEC_FIELDS}
        for name, kind in (("front_end", "FrontEnd"), ("windowing", "Windowing")):
            texts[name] = f"{kind}({', '.join(f'{key}={value!a}' for key, value in spec[name].items())})"
        described = f"Spec({', '.join(f'{name}={text}' for name, text in texts.items())})"
        asked = "DetectOptions(threshold={!a}, labels={!a}, calibration_db={!a})".format(*options)
        settings = f"({described}, {asked}, {channel!a}, {start!a})"
        return hashlib.sha256(archive.read("network.onnx") + settings.encode()).hexdigest()
    return None


def _format_of(result: Path) -> str | None:
    fitting = [name for name, suffix in _OLD_SUFFIXES.items() if result.name.endswith(suffix)]
    return max(fitting, key=lambda name: len(_OLD_SUFFIXES[name]), default=None)


def _recording(record: dict[str, Any], path: Path, channel: int | None) -> Recording:
    events = [
        Event(
            *(float(item["onset"]), float(item["offset"]), str(item["label"])),
            *(float(item["score"]), float(item["peak_db"]), float(item["leq_db"])),
        )
        for item in record["events"]
    ]
    start = datetime.fromisoformat(record["start"]) if record["start"] else None
    warnings = list(map(str, record["warnings"]))
    return Recording(path, float(record["duration_s"]), float(record["top_hz"]), channel, start, events, warnings)


def _is_same_line(old: str, present: str) -> bool:
    before, has_path, after = old.partition(_ANY_PATH)
    return present.startswith(before) and present.endswith(after) if has_path else present == old
