"""Training one model, and scoring it on clips that it never saw."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark.api.experiment import Experiment, Settings
from earmark.data.clips import DataSet
from earmark.data.folds import choose_folds, official_folds
from earmark.data.seen import was_seen
from earmark.data.splits import hold_out
from earmark.errors import DataError
from earmark.fitting.clip_scores import Prediction, predict
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.training.trainer import train_model

_TEST_PARTS = 5


def train(data: DataSet, settings: Settings, test_folds: Sequence[str] | None, output: Path) -> list[Prediction]:
    """Holds out `test_folds`, else the last fold, else a fifth of the recordings."""
    if test_folds:
        choose_folds(official_folds(data.clips), test_folds)  # a wrong name is refused before any audio is read
    experiment = Experiment(data, settings)
    folds = official_folds(experiment.clips)
    if test_folds or len(folds) > 1:
        test = np.concatenate(list(choose_folds(folds, test_folds or list(folds)[-1:]).values()))
    else:
        test = hold_out(experiment.features, experiment.indices, _TEST_PARTS, settings.seed)[1]
    if settings.start:  # clips that the starting model knows are neither tested on nor trained on again
        experiment.indices = np.setdiff1d(experiment.indices, test)
        test = test[~was_seen(experiment.features, test, settings.start.spec.seen)]
        if not len(test):
            raise DataError("the starting model was trained on all the held-out clips; add new recordings")
    file, _ = train_model(experiment.plan(test))
    write_model_file(file, output)
    return predict(Model(file), experiment.features, test)
