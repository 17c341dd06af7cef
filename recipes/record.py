"""The bundled models and their test of record: python -m recipes.record train|bundle|score DATA [MODEL...]

MODEL is `default` or `everyday`. `train` gives folds 1, 2 and 10 each a network that never heard it. They share the
first half of their training, which hears none of the three. `bundle` writes fold 10's into the package; that one gives
up the tuning folds' recorded clips to calibrate on. `score` tests all three.
"""

import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from earmark.atomic import write_json
from earmark.data.splits import apart_from
from earmark.fitting.clip_scores import predict
from earmark.fitting.event_tuning import Tuning
from earmark.fitting.finishing import Validation, choose_finishing
from earmark.fitting.run_scores import FoldResult, summarise
from earmark.model.file import ModelFile, read_model_file, write_model_file
from earmark.model.model import Model
from earmark.model.registry import bundled_path
from earmark.sinks.scores import run_text
from earmark.training.architectures import ARCHITECTURES, Architecture
from earmark.training.loop import Schedule
from earmark.training.scenes.losses import LossWeights
from earmark.training.trainer import Plan, package_network
from recipes.classes import EVERYDAY, URBAN
from recipes.corpus import SPLITS, Corpus
from recipes.networks import Job, train_all

BUNDLED_FOLD = "10"
SCENES = 120_000
_CREDIT = (
    "speech from LibriSpeech (Vassil Panayotov and others, CC BY 4.0); the places, ambience and music that the model "
    "card lists, by their recordists; taught by EfficientAT (Florian Schmid, MIT)"
)
_SCHEDULE = Schedule(50, 128, 64, 0.008, one_cycle=True, weight_decay=0.05, muon=True)
_WEIGHTS = LossWeights(0.5, 0.5, 0.6, teacher_embedding=10, teacher_scores=0.6, soft_labels=0.6)
_RECORDED_SHOWINGS = 3
_WAKING = ("baby_cry", "glass_break", "smoke_alarm")
_STRICTER = Tuning(0.09, 0.15, 0.2, 0.4, {label: 1.0 for label in EVERYDAY if label not in _WAKING})


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    classes: list[str]


RECIPES = {
    "default": Recipe(replace(ARCHITECTURES["compact"], schedule=_SCHEDULE, loss_weights=_WEIGHTS), [*URBAN]),
    "everyday": Recipe(
        replace(ARCHITECTURES["wide"], schedule=replace(_SCHEDULE, epochs=36), loss_weights=_WEIGHTS, tuning=_STRICTER),
        [*URBAN, *EVERYDAY],
    ),
}


def job_of(name: str, fold: str) -> Job:
    recipe = RECIPES[name]
    calibrated = fold == BUNDLED_FOLD
    return Job(f"{name}-{fold}", recipe.architecture, recipe.classes, [fold], calibrated, int(fold), _RECORDED_SHOWINGS)


def packaged(job: Job, corpus: Corpus) -> ModelFile:
    """Before calibration."""
    training = apart_from(corpus.features, job.training(corpus), corpus.in_folds(job.test_folds))
    plan = Plan(
        job.architecture,
        corpus.features,
        training,
        corpus.validation() if job.calibrated else training[:0],
        credit=f"{corpus.urbansound.credit}; {corpus.esc50.credit}; {_CREDIT}",
        licence=corpus.urbansound.licence,
        classes=job.classes,
    )
    return package_network(job.load(), plan)


def bundle(name: str, corpus: Corpus) -> None:
    job = job_of(name, BUNDLED_FOLD)
    raw = packaged(job, corpus)
    unmixed = set(corpus.beside_urbansound("validation"))
    validation = Validation(corpus.features, corpus.validation(), corpus.soundscapes("validation"), unmixed)
    write_model_file(choose_finishing(raw, validation, job.architecture.tuning).apply(raw), bundled_path(name))


def urban_classes_of(file: ModelFile) -> Model:
    count = len(URBAN)
    spec = replace(file.spec, labels=file.spec.labels[:count])
    return Model(replace(file, spec=spec, head=file.head.select(range(count)), rules=file.rules[:count]))


def score(name: str, corpus: Corpus) -> None:
    architecture, results = RECIPES[name].architecture, {}
    for fold in SPLITS["test_folds"]:
        file = read_model_file(name) if fold == BUNDLED_FOLD else packaged(job_of(name, fold), corpus)
        results[fold] = FoldResult(predict(urban_classes_of(file), corpus.features, corpus.in_folds([fold])), [])
    summary = summarise(architecture.name, architecture.schedule.epochs, results)
    write_json(Path(f"results/record-{name}.json"), asdict(replace(summary, curves={})))
    print(run_text(summary))


def main(step: str, data: Path, names: list[str]) -> None:
    corpus = Corpus(data)
    for name in names:
        if step == "train":
            jobs = [job_of(name, fold) for fold in reversed(SPLITS["test_folds"])]
            train_all(corpus, jobs, SCENES, shared_epochs=jobs[0].architecture.schedule.epochs // 2)
        else:
            {"bundle": bundle, "score": score}[step](name, corpus)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:] or list(RECIPES))
