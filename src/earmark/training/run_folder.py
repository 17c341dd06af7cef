"""A run folder's settings: what it was started with, so that it is only ever resumed with the same."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from earmark.atomic import check_writable, write_json
from earmark.audio.frontend import FrontEnd
from earmark.data.clips import Clip
from earmark.errors import DataError, listed
from earmark.training.experiment import Experiment
from earmark.training.loop import Schedule
from earmark.training.settings import Settings

RUN_FORMAT_VERSION = 2


class RunFolder:
    def __init__(self, path: Path, settings: Settings, split: str) -> None:
        self.path, self._file = path, path / "settings.json"
        check_writable(self._file)
        names = {item.name for item in path.iterdir() if item.name[0] != "."} if path.exists() else set()
        if self._file.name not in names and names - {"cache"}:
            raise DataError(f"{path}: holds other files and is not a run; name a new folder")
        self.architecture, self._stored = settings.resolve(), self._read()
        self._earlier_folds = self._stored.get("earlier_folds")
        if self._earlier_folds is not None:  # so that the run's checkpoints still fit
            earlier = Schedule(**self._stored["schedule"])
            schedule = replace(self.architecture.schedule, muon=earlier.muon)
            self.architecture = replace(
                self.architecture, front_end=FrontEnd(**self._stored["front_end"]), schedule=schedule
            )
        start, teacher, architecture = settings.start_file, settings.loaded_teacher, self.architecture
        self._own_network = settings.network is not None
        described = {
            "format_version": RUN_FORMAT_VERSION,
            "architecture": architecture.name,
            "split": split,
            "seed": settings.seed,
            "start": start and (start.format_1_hash or start.content_hash),
            "teacher": teacher and teacher.digest,
            "front_end": asdict(architecture.front_end),
            "schedule": asdict(architecture.schedule),
            "mixing": architecture.mixing and asdict(architecture.mixing),
            "earlier_folds": self._earlier_folds,
        }
        self._described: dict[str, Any] = json.loads(json.dumps(described))
        if self._earlier_folds is not None:
            self._stored["mixing"] = self._described["mixing"]
        self._refuse_changes()

    def check_data(self, experiment: Experiment) -> None:
        clips, features = [*experiment.clips, *experiment.background], experiment.features
        by_path = features.file_digests(clips)
        places = [by_path[clip.path] + "".join(f" {end_s:.3f}" for end_s in clip.span_s or ()) for clip in clips]
        self._described["data"] = _data_digest(clips, features.digests[: len(clips)].tolist())
        self._described["files"] = _data_digest(clips, places)
        if self._own_network:
            self._described["network"] = repr(self.architecture.build(len(experiment.labels)))
        self._refuse_changes()

    def save_settings(self) -> None:
        write_json(self._file, self._described)

    def warning(self, fold_folders: Iterable[Path]) -> str:
        names = [folder.name for folder in fold_folders]
        earlier = [name for name in names if name in (self._earlier_folds or ())]
        is_mixed = earlier and earlier != names
        return f"MIXED RECIPES: earmark 0.1 trained {listed(earlier)}, with other scenes." if is_mixed else ""

    def _read(self) -> dict[str, Any]:
        if not self._file.exists():
            return {}
        try:
            stored: dict[str, Any] = json.loads(self._file.read_text(encoding="utf-8"))
            if stored["format_version"] > RUN_FORMAT_VERSION:
                raise DataError(f"{self.path}: this run was made by a newer earmark; upgrade earmark")
            return self._from_format_1(stored) if stored["format_version"] == 1 else stored
        except ValueError, KeyError, TypeError:
            raise DataError(f"{self._file}: not the settings of a run; name a new folder") from None

    def _from_format_1(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Its scenes were mixed as spectrograms. Finished folds stay as they are, and the rest get today's scenes."""
        finished = sorted(path.parent.name for path in self.path.glob("fold-*/result.json"))
        return stored | {
            "format_version": RUN_FORMAT_VERSION,
            "front_end": asdict(FrontEnd(**stored["front_end"])),
            "schedule": asdict(Schedule(**stored["schedule"])),
            "earlier_folds": finished if stored["mixing"] else None,
        }

    def _refuse_changes(self) -> None:
        stored, described = self._stored, self._described
        # The data is the same if its frames are, or its files: another processor rounds the frames differently.
        ignored = {"files", "data"} if stored.get("files") == described.get("files") else {"files"}
        if stored and (
            changed := [key for key in described if key not in ignored and stored.get(key) != described[key]]
        ):
            raise DataError(f"{self.path}: this run was started with other {' and '.join(changed)}; name a new folder")


def _data_digest(clips: list[Clip], digests: Sequence[object]) -> str:
    _, groups = np.unique([clip.group for clip in clips], return_inverse=True)
    contents = [(",".join(clip.labels), clip.fold, digest) for clip, digest in zip(clips, digests, strict=True)]
    return hashlib.sha256(json.dumps([contents, groups.tolist()]).encode()).hexdigest()
