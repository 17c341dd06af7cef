"""What each part of the recipe is worth, on the tuning folds: python -m recipes.tune DATA [VARIANT...]

One model is trained per variant, for 30 epochs, with folds 3, 4 and 5 held out together and fold 10 left out.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from earmark.atomic import write_json
from earmark.fitting.clip_scores import predict, score_clips
from earmark.model.model import Model
from earmark.training.architectures import ARCHITECTURES, Architecture
from earmark.training.compact import Compact
from earmark.training.trainer import Plan, train_model
from recipes.corpus import SPLITS, Corpus

COMPACT = ARCHITECTURES["compact"]


def variant(**mixing: float) -> Architecture:
    return replace(COMPACT, schedule=replace(COMPACT.schedule, epochs=30), mixing=replace(COMPACT.mixing, **mixing))


VARIANTS = {
    "recipe": variant(),
    "hears-level": replace(variant(), build=partial(Compact, level_blind=False)),
    "mild-equaliser": variant(equaliser_db=6, equaliser_knots=6),
}


def main(data: Path, names: list[str]) -> None:
    corpus = Corpus(data)
    tuning = corpus.in_folds(SPLITS["tuning_folds"])
    training = np.concatenate([corpus.outside_folds([*SPLITS["tuning_folds"], "10"]), corpus.other("training")])
    for name in names:
        model = Model(train_model(Plan(VARIANTS[name], corpus.features, training, tuning[:0]))[0])
        result = {
            part: score_clips(predict(model, corpus.features, indices)).accuracy
            for part, indices in (("accuracy", tuning), ("recorded_accuracy", corpus.calibration()))
        }
        write_json(Path("results/tuning", f"{name}.json"), result)
        print(name, result)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(VARIANTS))
