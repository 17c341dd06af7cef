"""The test of record, and the bundled models: python -m recipes.record DATA MODEL [FOLD...]

MODEL is `default` or `everyday`. A first stage trains without any test fold. A second stage then gives folds 1, 2 and
10 each a model that never heard them. Fold 10's is written into the package; it gives up the tuning folds' recorded
clips to calibrate on. A stopped run resumes.
"""

import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from earmark.atomic import write_json
from earmark.data.features import Indices
from earmark.data.splits import apart_from
from earmark.fitting.clip_scores import predict
from earmark.fitting.event_tuning import Tuning
from earmark.fitting.finishing import Validation, choose_finishing
from earmark.fitting.run_scores import FoldResult, summarise
from earmark.model.file import ModelFile, write_model_file
from earmark.model.model import Model
from earmark.model.registry import bundled_path
from earmark.sinks.scores import run_text
from earmark.training.architectures import ARCHITECTURES
from earmark.training.loop import Schedule
from earmark.training.trainer import Plan, package_network, train_network
from recipes.classes import EVERYDAY, URBAN
from recipes.corpus import RUNS, SPLITS, Corpus
from recipes.scene_bank import SceneBank

BUNDLED_FOLD = "10"
_CREDIT = (
    "speech from LibriSpeech (Vassil Panayotov and others, CC BY 4.0); the places, ambience and music that the model card "
    "lists, by their recordists; taught by EfficientAT (Florian Schmid, MIT)"
)
_SCHEDULE = Schedule(1, 64, 64, 0.008, one_cycle=True, weight_decay=0.05, muon=True, accelerated=True)


@dataclass(frozen=True)
class Recipe:
    architecture: str
    classes: list[str]
    first_stage: Schedule
    second_stage: Schedule
    tuning: Tuning


RECIPES = {
    "default": Recipe(
        "compact", [*URBAN], replace(_SCHEDULE, epochs=100), replace(_SCHEDULE, epochs=60, learning_rate=0.004), Tuning()
    ),
    "everyday": Recipe(
        "wide",
        [*URBAN, *EVERYDAY],
        replace(_SCHEDULE, epochs=100),
        replace(_SCHEDULE, epochs=30, learning_rate=0.003),
        Tuning(),
    ),
}


def training_clips(corpus: Corpus, test_folds: list[str]) -> Indices:
    training = corpus.training(test_folds, calibrated=BUNDLED_FOLD in test_folds)
    return apart_from(corpus.features, training, corpus.in_folds(test_folds))


def train_stage(corpus: Corpus, bank: SceneBank, name: str, fold: str | None, start: ModelFile | None) -> ModelFile:
    """The first stage has no fold. The second draws the clips that are new to it twice as often."""
    recipe, first = RECIPES[name], training_clips(corpus, SPLITS["test_folds"])
    training = training_clips(corpus, [fold]) if fold else first
    plan = Plan(
        replace(ARCHITECTURES[recipe.architecture], schedule=recipe.second_stage if fold else recipe.first_stage),
        corpus.features,
        training,
        training[:0],
        seed=int(fold or 0),
        start=start,
        credit=f"{corpus.urbansound.credit}; {corpus.esc50.credit}; {_CREDIT}",
        licence=corpus.urbansound.licence,
        scenes=bank.of(training, favoured=np.setdiff1d(training, first)),
        classes=recipe.classes,
    )
    folder = RUNS / name / (f"fold-{fold}" if fold else "first-stage")
    network = train_network(plan, folder)[0]
    file = package_network(network, replace(plan, validation=corpus.validation()) if fold == BUNDLED_FOLD else plan)
    write_model_file(file, folder / "raw.earmark")
    return file


def finished(raw: ModelFile, corpus: Corpus, tuning: Tuning) -> ModelFile:
    validation = Validation(corpus.features, corpus.validation(), corpus.soundscapes("validation"))
    return choose_finishing(raw, validation, tuning).apply(raw)


def urban_classes_of(file: ModelFile) -> Model:
    count = len(URBAN)
    spec = replace(file.spec, labels=file.spec.labels[:count])
    return Model(replace(file, spec=spec, head=file.head.select(range(count)), rules=file.rules[:count]))


def main(data: Path, name: str, folds: list[str]) -> None:
    corpus, recipe = Corpus(data), RECIPES[name]
    bank = SceneBank(corpus)
    start, results = train_stage(corpus, bank, name, None, None), {}
    for fold in folds:
        file = train_stage(corpus, bank, name, fold, start)
        if fold == BUNDLED_FOLD:
            file = finished(file, corpus, recipe.tuning)
            write_model_file(file, bundled_path(name))
        results[fold] = FoldResult(predict(urban_classes_of(file), corpus.features, corpus.in_folds([fold])), [])
    if set(folds) == set(SPLITS["test_folds"]):
        summary = summarise(recipe.architecture, recipe.first_stage.epochs + recipe.second_stage.epochs, results)
        write_json(Path(f"results/record-{name}.json"), asdict(replace(summary, curves={})))
        print(run_text(summary))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or SPLITS["test_folds"])
