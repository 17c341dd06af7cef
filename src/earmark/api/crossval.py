"""Cross-validation in a run folder, which can be stopped at any point and resumed."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from earmark.api.experiment import Experiment, Settings
from earmark.atomic import check_writable, write_json, write_text
from earmark.audio.frontend import FrontEnd
from earmark.data.clips import Clip, DataSet
from earmark.data.features import Indices
from earmark.data.folds import choose_folds, official_folds
from earmark.data.splits import deal
from earmark.errors import DataError
from earmark.fitting.clip_scores import predict
from earmark.fitting.run_scores import FoldResult, RunSummary, summarise
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.sinks import pictures
from earmark.sinks.scores import run_text
from earmark.sinks.tables import csv_text
from earmark.training.trainer import Plan, train_model

RUN_FORMAT_VERSION = 1
_MADE_FOLDS = 5


def crossval(
    data: DataSet, settings: Settings, asked_folds: Sequence[str] | None, run: Path, *, random_split: bool
) -> RunSummary:
    check_writable(settings_file := run / "settings.json")
    if (
        not settings_file.exists()
        and run.exists()
        and any(path.name[0] != "." and path.name != "cache" for path in run.iterdir())
    ):
        raise DataError(f"{run}: holds other files and is not a run; name a new folder")
    architecture = settings.resolve()
    described = {
        "format_version": RUN_FORMAT_VERSION,
        "architecture": architecture.name,
        "split": "random" if random_split else "recordings",
        "seed": settings.seed,
        "start": settings.start and (settings.start.format_1_hash or settings.start.content_hash),
        "front_end": asdict(architecture.front_end),
        "schedule": asdict(architecture.schedule),
        "mixing": architecture.mixing and asdict(architecture.mixing),
    }
    _refuse_changes(settings_file, described)
    experiment = Experiment(data, settings, run / "cache")
    by_path = experiment.features.file_digests(experiment.clips)
    places = [by_path[clip.path] + "".join(f" {end_s:.3f}" for end_s in clip.span_s or ()) for clip in experiment.clips]
    described["data"] = _data_digest(experiment.clips, experiment.features.digests[experiment.indices].tolist())
    described["files"] = _data_digest(experiment.clips, places)
    _refuse_changes(settings_file, described)

    folds = _make_folds(experiment, settings.seed, random_split=random_split)
    folds = choose_folds(folds, asked_folds) if asked_folds else folds
    plans = {name: experiment.plan(test, guarded=not random_split) for name, test in folds.items()}
    write_json(settings_file, described)
    results = {name: _run_fold(plans[name], test, run / f"fold-{quote(name, safe='')}") for name, test in folds.items()}
    summary = summarise(architecture.name, architecture.schedule.epochs, results, random_split=random_split)
    write_json(run / "summary.json", summary)
    write_text(run / "summary.txt", run_text(summary))
    pictures.save_confusion(summary.pooled.confusion, run / "confusion.png", summary.warning)
    pictures.save_curves(summary.curves, run / "curves.png", summary.warning)
    return summary


def _data_digest(clips: list[Clip], digests: Sequence[object]) -> str:
    _, groups = np.unique([clip.group for clip in clips], return_inverse=True)
    contents = [(clip.label, clip.fold, digest) for clip, digest in zip(clips, digests, strict=True)]
    return hashlib.sha256(json.dumps([contents, groups.tolist()]).encode()).hexdigest()


def _refuse_changes(settings_file: Path, described: dict[str, Any]) -> None:
    if not settings_file.exists():
        return
    try:
        stored = json.loads(settings_file.read_text(encoding="utf-8"))
        is_newer = stored["format_version"] > RUN_FORMAT_VERSION
        stored["front_end"] = asdict(FrontEnd(**stored["front_end"]))  # older runs leave out what could not vary
    except (ValueError, KeyError, TypeError):
        raise DataError(f"{settings_file}: not the settings of a run; name a new folder") from None
    if is_newer:
        raise DataError(f"{settings_file.parent}: this run was made by a newer earmark; upgrade earmark")
    # The data is the same if its frames are, or its files: another processor rounds the frames differently.
    ignored = {"files", "data"} if "files" in described and stored.get("files") == described["files"] else {"files"}
    if changed := [key for key in described if key not in ignored and stored.get(key) != described[key]]:
        raise DataError(
            f"{settings_file.parent}: this run was started with other {' and '.join(changed)}; name a new folder"
        )


def _make_folds(experiment: Experiment, seed: int, *, random_split: bool) -> dict[str, Indices]:
    folds = official_folds(experiment.clips)
    if len(folds) > 1 and not random_split:
        return folds
    count = len(folds) if len(folds) > 1 else _MADE_FOLDS
    if random_split:
        parts = np.array_split(np.random.default_rng(seed).permutation(experiment.indices), count)
    else:
        parts = deal(experiment.features, experiment.indices, count, seed)
    return {str(number): np.sort(part) for number, part in enumerate(filter(len, parts), 1)}


def _run_fold(plan: Plan, test: Indices, folder: Path) -> FoldResult:
    """The result file is written last, and marks the fold as done."""
    result_file, checkpoint = folder / "result.json", folder / "checkpoint.npz"
    if not result_file.exists():
        file, curves = train_model(plan, checkpoint)
        write_model_file(file, folder / "model.earmark")
        predictions = [asdict(item) for item in predict(Model(file), plan.features, test)]
        write_text(folder / "predictions.csv", csv_text(predictions))
        write_json(result_file, {"curves": curves, "predictions": predictions})
    checkpoint.unlink(missing_ok=True)
    return FoldResult.read(result_file)
