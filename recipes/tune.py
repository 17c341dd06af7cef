"""Score variants of the recipe on the tuning folds: python -m recipes.tune DATA VARIANT...

One model is trained per variant, with folds 3, 4 and 5 held out together and fold 10 left out.
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from earmark.atomic import write_json
from earmark.evaluation.clips import predict, score_clips
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.training.architectures import ARCHITECTURES
from earmark.training.compact import Compact
from earmark.training.trainer import Plan, train_model
from recipes.corpus import RUNS, SPLITS, Corpus
from recipes.teacher import make_teacher

COMPACT = ARCHITECTURES["compact"]
RESULTS = Path("results/tuning")


def variant(
    epochs=30, level_blind=True, change_filters=0, learning_rate=0.004, weight_decay=0.05, batch_size=48, **mixing
):
    return replace(
        COMPACT,
        build=partial(Compact, level_blind=level_blind, change_filters=change_filters),
        schedule=replace(
            COMPACT.schedule,
            epochs=epochs,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            batch_size=batch_size,
        ),
        mixing=replace(COMPACT.mixing, **mixing),
    )


def main(data: Path, names: list[str]) -> None:
    corpus = Corpus(data, 12.0 if "street" in names[0] else 3.0)
    tuning = corpus.in_folds(SPLITS["tuning_folds"])
    training = np.concatenate([corpus.outside_folds([*SPLITS["tuning_folds"], "10"]), corpus.other("training")])
    for name in names:
        architecture = variant(
            **{key: json.loads(value) for key, value in (pair.split("=") for pair in name.split(",") if "=" in pair)}
        )
        teacher = make_teacher(data, corpus.features, training) if architecture.mixing.teacher_weight else None
        started_s = time.process_time()
        file, _ = train_model(Plan(architecture, corpus.features, training, tuning[:0], teacher=teacher))
        write_model_file(file, RUNS / "tuning" / f"{name}.earmark")
        result = {
            part: score_clips(predict(Model(file), corpus.features, indices)).accuracy
            for part, indices in (("accuracy", tuning), ("recorded_accuracy", corpus.calibration()))
        }
        result["processor_s"] = round(time.process_time() - started_s)
        write_json(RESULTS / f"{name}.json", result)
        print(name, result, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
