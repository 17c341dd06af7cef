"""What each part of the recipe is worth, on the tuning folds: python -m recipes.tune DATA [VARIANT...]

One short training per variant, without the test folds and the tuning folds.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from earmark.atomic import write_json
from earmark.model.file import ModelFile
from earmark.model.rules import Rule
from earmark.model.scorer import Scorer
from earmark.model.spec import Spec
from earmark.training.architectures import ARCHITECTURES, Architecture
from earmark.training.network import Network
from earmark.training.scenes.losses import LossWeights
from earmark.training.trainer import Plan, train_network
from recipes.classes import URBAN
from recipes.corpus import RUNS, SPLITS, Corpus
from recipes.scene_bank import SceneBank

SCENES = 60_000
_PIECE_STEPS, _FALSE_PIECES = 22, 3  # 4 s, and about one an hour


def variant(weights: dict[str, float] | None = None, **changes: float) -> Architecture:
    compact = ARCHITECTURES["compact"]
    schedule = replace(compact.schedule, epochs=20, batch_size=64, part_size=64, accelerated=True, muon=True)
    return replace(compact, schedule=replace(schedule, **changes), loss_weights=LossWeights(**weights or {}))


VARIANTS = {
    "muon": variant(),
    "adamw": variant(muon=False),
    "more-teacher": variant({"teacher_embedding": 12, "teacher_scores": 1}),
}


def measure(network: Network, corpus: Corpus, labels: list[str]) -> dict[str, float]:
    """`recall` is the share of tuning clips that pass when each class may fire about once an hour in the places."""
    compact, features = ARCHITECTURES["compact"], corpus.features
    spec = Spec(compact.name, labels, compact.front_end, compact.windowing)
    file = ModelFile(spec, b"", network.head(len(labels)), (Rule(faint_dbfs=-90),) * len(labels))
    scorer = Scorer(file, torch.no_grad(lambda frames: network.embed(torch.tensor(frames)[None, None])[0, ..., 0].T.numpy()))
    tuning, places = corpus.in_folds(SPLITS["tuning_folds"]), corpus.beside_urbansound("validation")
    truths = np.array([labels.index(corpus.clips[index].label) for index in tuning])
    right = np.array([scorer.clip_logits(features.of(index))[: len(URBAN)].argmax() for index in tuning]) == truths
    pieces = []
    for index in places:
        scores = scorer.step_scores(features.of(index)) * [corpus.clips[index].rules_out(label) for label in labels]
        pieces.append(np.maximum.reduceat(scores, range(0, len(scores), _PIECE_STEPS)))
    bars = np.sort(np.concatenate(pieces), axis=0)[-_FALSE_PIECES - 1]
    passed = np.array([scorer.step_scores(features.of(index)).max(axis=0) > bars for index in tuning])
    recalls = [passed[truths == column, column].mean() for column in range(len(URBAN))]
    figures = {"accuracy": right.mean(), "recorded_accuracy": right[corpus.recorded[tuning]].mean()}
    return {name: round(float(value), 4) for name, value in {**figures, "recall": np.mean(recalls)}.items()}


def main(data: Path, names: list[str]) -> None:
    corpus, labels = Corpus(data), list(URBAN)
    training = corpus.training([*SPLITS["tuning_folds"], *SPLITS["test_folds"]], calibrated=False)
    scenes = SceneBank(corpus, SCENES).of(training)
    for name in names:
        plan = Plan(VARIANTS[name], corpus.features, training, training[:0], scenes=scenes, classes=labels)
        result = measure(train_network(plan, RUNS / "tune" / name)[0], corpus, labels)
        write_json(Path("results/tuning", f"{name}.json"), result)
        print(name, result)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(VARIANTS))
