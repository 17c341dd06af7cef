"""The test of record, and the bundled model: python -m recipes.record DATA [FOLD...]

Folds 1, 2 and 10 each get a model that never saw them. Fold 10's is written into the package; it gives up the tuning
folds' recorded clips to calibrate on. A stopped run resumes.
"""

import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from earmark.atomic import write_json
from earmark.data.features import Indices
from earmark.data.splits import apart_from
from earmark.fitting.clip_scores import predict
from earmark.fitting.run_scores import FoldResult, summarise
from earmark.model.file import ModelFile, write_model_file
from earmark.model.model import Model
from earmark.model.registry import bundled_path
from earmark.sinks.scores import run_text
from earmark.training.architectures import ARCHITECTURES
from earmark.training.calibration import with_thresholds
from earmark.training.trainer import Plan, train_model
from recipes import event_tuning, second_stage
from recipes.corpus import RUNS, SPLITS, Corpus

EPOCHS = 180
BUNDLED_FOLD = "10"
_BACKGROUND_CREDIT = (
    "speech from LibriSpeech (Vassil Panayotov and others, CC BY 4.0); ambience and music by their recordists"
)


def make_plan(corpus: Corpus, fold: str) -> Plan:
    training = np.concatenate([corpus.outside_folds([fold]), corpus.other("training")])
    validation: Indices = training[:0]
    if fold == BUNDLED_FOLD:
        validation = np.concatenate([corpus.calibration(), corpus.other("validation")])
        training = training[~np.isin(corpus.groups[training], corpus.groups[validation])]
    training, validation = (
        apart_from(corpus.features, part, corpus.in_folds([fold])) for part in (training, validation)
    )
    compact = ARCHITECTURES["compact"]
    return Plan(
        replace(compact, schedule=replace(compact.schedule, epochs=EPOCHS)),
        corpus.features,
        training,
        validation,
        credit=f"{corpus.urbansound.credit}; {corpus.esc50.credit}; {_BACKGROUND_CREDIT}",
        licence=corpus.urbansound.licence,
    )


def with_event_settings(file: ModelFile, corpus: Corpus) -> ModelFile:
    """Tuned on validation scenes, but never so low that hum would be an event."""
    thresholds, steps = event_tuning.tune(event_tuning.earmark_detector(Model(file)), corpus)
    rules = [
        replace(rule, min_length_s=count * file.spec.step_s) for rule, count in zip(file.rules, steps, strict=True)
    ]
    floors = with_thresholds(Model(replace(file, rules=tuple(rules))), corpus.features, corpus.calibration()).rules
    chosen = zip(rules, thresholds, floors, strict=True)
    rules = [replace(rule, event_threshold=max(threshold, floor.event_threshold)) for rule, threshold, floor in chosen]
    return replace(file, rules=tuple(rules))


def run_fold(corpus: Corpus, fold: str) -> None:
    folder, plan = RUNS / "record" / f"fold-{fold}", make_plan(corpus, fold)
    start, _ = train_model(replace(plan, validation=plan.validation[:0]), folder / "checkpoint.npz")
    file, curves = train_model(second_stage.make_plan(corpus, plan, start), folder / "second-checkpoint.npz")
    if fold == BUNDLED_FOLD:
        file = with_event_settings(file, corpus)
    write_model_file(file, bundled_path("default") if fold == BUNDLED_FOLD else folder / "model.earmark")
    predictions = predict(Model(file), corpus.features, corpus.in_folds([fold]))
    write_json(folder / "result.json", asdict(FoldResult(predictions, curves)))


def main(data: Path, folds: list[str]) -> None:
    corpus = Corpus(data)
    for fold in folds:
        run_fold(corpus, fold)
    files = {fold: RUNS / "record" / f"fold-{fold}/result.json" for fold in SPLITS["test_folds"]}
    if all(path.exists() for path in files.values()):
        summary = summarise(
            "compact", EPOCHS + second_stage.EPOCHS, {fold: FoldResult.read(path) for fold, path in files.items()}
        )
        write_json(Path("results/record.json"), asdict(replace(summary, curves={})))
        print(run_text(summary))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SPLITS["test_folds"])
