"""Training one model, and scoring it on clips that it never saw."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from earmark.api.evaluate import Evaluation
from earmark.data.features import Indices
from earmark.data.folds import choose_folds, fold_names, official_folds
from earmark.data.layouts import files_of, read_data_set
from earmark.data.seen import was_seen
from earmark.data.splits import hold_out
from earmark.errors import DataError
from earmark.fitting.clip_scores import predict, score_clips
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.model.registry import model_path
from earmark.sinks.output import check_output
from earmark.training.experiment import Experiment
from earmark.training.settings import Settings
from earmark.training.trainer import clear_folder, train_model

_TEST_PARTS = 5


def train(
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    test_folds: Iterable[str | int] | str | int | None = None,
    all_data: bool = False,
    **settings: Any,
) -> Evaluation:
    """Train a model, write it to `output`, and return its scores on held-out clips. Calling it again resumes.

    Args:
        data: A folder, a table or a store, in any of the layouts of docs/data.md.
        output: The model file.
        test_folds: Hold these out. By default that is the last fold, or a fifth of the recordings.
        all_data: After the scoring, train again with the held-out clips too, and write that model.
        settings: Any of these:
            architecture: `compact`, `wide` or one of the paper's five.
            start: A bundled model's name, a model file or a loaded model to fine-tune.
            epochs, learning_rate: In place of the architecture's own.
            seed: For the splits and the training.
            teacher: The path of EfficientAT's ONNX file or YAMNet's TensorFlow Lite file.
            background: A folder of unlabelled audio from your site.
            network: Your own `torch.nn.Module`, or a function from the number of classes to one. It turns
                (batch, 1, frames, bands) into (batch, classes).

    Example:
        result = earmark.train("sounds/", "mine.earmark", start="default")
        print(result.scores.accuracy)
        frame = pandas.DataFrame(result.rows())
    """
    chosen, path, names = Settings(**settings), Path(output), fold_names(test_folds)
    named = [item for item in (chosen.start or "default", chosen.teacher) if item and not isinstance(item, Model)]
    check_output(path, [*files_of(Path(data)), *map(model_path, named)])
    data_set = read_data_set(data)
    choose_folds(official_folds(data_set.clips), names)  # a wrong name is refused before any audio is read
    experiment = Experiment(data_set, chosen, chosen.resolve())
    held_out = test = _held_out(experiment, names, chosen.seed)
    if chosen.start_file:  # clips that the starting model knows are neither tested on nor trained on again
        experiment.indices = np.setdiff1d(experiment.indices, test)
        test = test[~was_seen(experiment.features, test, chosen.start_file.spec.seen)]
        if not len(test):
            raise DataError("the starting model was trained on all the held-out clips; add new recordings")
    plan, folder = experiment.plan(test), path.with_name(f".{path.name[:50]}.training")
    file, _, finishing = train_model(plan, folder / "first")
    predictions = predict(Model(file), experiment.features, test)
    if all_data:
        generated = np.array([plan.features.clips[index].generate is not None for index in plan.validation], bool)
        everything = np.concatenate([plan.training, plan.validation[~generated], held_out])
        file = train_model(
            replace(plan, training=everything, validation=everything[:0]), folder / "second", finishing
        ).file
    write_model_file(file, path)
    for part in (folder / "first", folder / "second", folder):
        clear_folder(part)
        with suppress(OSError):
            part.rmdir()
    return Evaluation(score_clips(predictions), predictions)


def _held_out(experiment: Experiment, names: list[str], seed: int) -> Indices:
    folds = official_folds(experiment.clips)
    if names or len(folds) > 1:
        return np.concatenate(list(choose_folds(folds, names or list(folds)[-1:]).values()))
    return hold_out(experiment.features, experiment.indices, _TEST_PARTS, seed)[1]
