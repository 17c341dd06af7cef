"""What each choice of the recipe is worth, on the tuning folds: python -m recipes.tune train|score DATA [VARIANT...]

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
from earmark.training.architectures import ARCHITECTURES
from earmark.training.loop import Schedule
from earmark.training.scenes.losses import LossWeights
from recipes.classes import URBAN
from recipes.corpus import SPLITS, Corpus
from recipes.networks import Job, train_all

SCENES = 40_000
_PIECE_STEPS, _FALSE_PIECES = 22, 3  # 4 s, and about one an hour
_ADAMW = Schedule(8, 128, 64, 0.008, one_cycle=True, weight_decay=0.05)
_MUON = replace(_ADAMW, muon=True)
_VARIANTS = {
    "adamw": (_ADAMW, LossWeights()),
    "muon": (_MUON, LossWeights()),
    "muon-soft-labels": (_MUON, LossWeights(0.5, 0.5, 0.6, 10, 0.6, soft_labels=0.6)),
}
JOBS = [
    Job(
        name,
        replace(ARCHITECTURES["compact"], schedule=schedule, loss_weights=weights),
        [*URBAN],
        [*SPLITS["tuning_folds"], *SPLITS["test_folds"]],
    )
    for name, (schedule, weights) in _VARIANTS.items()
]


def measure(job: Job, corpus: Corpus) -> dict[str, float]:
    """`recall` is the share of tuning clips that pass when each class may fire about once an hour in the places."""
    network, labels, features = job.load(), job.classes, corpus.features
    spec = Spec(job.architecture.name, labels, job.architecture.front_end, job.architecture.windowing)
    file = ModelFile(spec, b"", network.head(len(labels)), (Rule(),) * len(labels))
    scorer = Scorer(
        file, torch.no_grad(lambda frames: network.embed(torch.tensor(frames)[None, None])[0, ..., 0].T.numpy())
    )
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


def main(step: str, data: Path, names: list[str]) -> None:
    corpus, jobs = Corpus(data), [job for job in JOBS if job.name in names or not names]
    if step == "train":
        train_all(corpus, jobs, SCENES)
        return
    for job in jobs:
        result = measure(job, corpus)
        write_json(Path("results/tuning", f"{job.name}.json"), result)
        print(job.name, result, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
