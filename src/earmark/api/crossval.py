"""Cross-validation in a run folder, which can be stopped at any point and resumed."""

import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import numpy as np

from earmark.atomic import write_json, write_text
from earmark.data.features import Indices
from earmark.data.folds import choose_folds, fold_names, official_folds
from earmark.data.layouts import read_data_set
from earmark.data.splits import split_evenly
from earmark.errors import EarmarkError
from earmark.fitting.clip_scores import predict, prediction_rows
from earmark.fitting.run_scores import CrossValidation, FoldResult, summarise
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.sinks import pictures
from earmark.sinks.scores import run_text
from earmark.sinks.tables import csv_text
from earmark.training.experiment import Experiment
from earmark.training.run_folder import RunFolder
from earmark.training.settings import Settings
from earmark.training.trainer import Plan, clear_folder, train_model

_MADE_FOLDS = 5


def crossval(
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    folds: Iterable[str | int] | str | int | None = None,
    split: Literal["recordings", "random"] = "recordings",
    **settings: Any,
) -> CrossValidation:
    """Train one model for each fold and score it on that fold. Calling it again resumes.

    Args:
        data: A folder, a table or a store, in any of the layouts of docs/data.md.
        output: The run folder, for the settings, models, predictions and pictures.
        folds: Test only on these folds.
        split: `random` lets a recording lie on both sides, to show what that leak is worth.
        settings: `architecture`, `start`, `epochs`, `learning_rate`, `seed`, `teacher`, `background` and `network`, as
            `earmark.train` takes them.

    Example:
        result = earmark.crossval("UrbanSound8K", "runs/paper", architecture="paper", folds=[1, 2, 10])
        print(result.summary.mean_accuracy)
        frame = pandas.DataFrame(result.rows())
    """
    if split not in ("recordings", "random"):
        raise EarmarkError(f"there is no split '{split}'; use recordings or random")
    chosen, random_split, data_set = Settings(**settings), split == "random", read_data_set(data)
    run = RunFolder(Path(output), chosen, split)
    experiment = Experiment(data_set, chosen, run.architecture, run.path / "cache")
    run.check_data(experiment)
    tests = _make_folds(experiment, chosen.seed, random_split=random_split)
    tests = choose_folds(tests, names) if (names := fold_names(folds)) else tests
    plans = {name: experiment.plan(test, guarded=not random_split) for name, test in tests.items()}
    run.save_settings()
    folders = {name: run.path / f"fold-{quote(name, safe='')}" for name in tests}
    results = {name: _run_fold(plans[name], test, folders[name]) for name, test in tests.items()}
    summary = summarise(run.architecture.name, run.architecture.schedule.epochs, results, random_split=random_split)
    summary = replace(summary, warning=" ".join(filter(None, [summary.warning, run.warning(folders.values())])))
    write_json(run.path / "summary.json", summary)
    write_text(run.path / "summary.txt", run_text(summary))
    pictures.save_confusion(summary.pooled.confusion, run.path / "confusion.png", summary.warning)
    pictures.save_curves(summary.curves, run.path / "curves.png", summary.warning)
    return CrossValidation(summary, results)


def _make_folds(experiment: Experiment, seed: int, *, random_split: bool) -> dict[str, Indices]:
    folds = official_folds(experiment.clips)
    if len(folds) > 1 and not random_split:
        return folds
    count = len(folds) if len(folds) > 1 else _MADE_FOLDS
    if random_split:
        parts = np.array_split(np.random.default_rng(seed).permutation(experiment.indices), count)
    else:
        parts = split_evenly(experiment.features, experiment.indices, count, seed)
    return {str(number): np.sort(part) for number, part in enumerate(filter(len, parts), 1)}


def _run_fold(plan: Plan, test: Indices, folder: Path) -> FoldResult:
    """The result file is written last, and marks the fold as done."""
    result_file = folder / "result.json"
    if not result_file.exists():
        file, curves, _ = train_model(plan, folder)
        write_model_file(file, folder / "model.earmark")
        predictions = predict(Model(file), plan.features, test)
        write_text(folder / "predictions.csv", csv_text(prediction_rows(predictions)))
        write_json(result_file, asdict(FoldResult(predictions, curves)))
    clear_folder(folder)
    return FoldResult.read(result_file)
