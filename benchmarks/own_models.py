"""Models from `earmark train` with no `other` audio given: python -m benchmarks.own_models DATA [validation]

They learn ESC-50 classes that the bundled models never heard, from folds 1 to 3, and are tested on folds 4 and 5.
With `validation`, the sounds to reject are the validation clips in place of the test's, and nothing is saved.
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import earmark
from benchmarks.timing import save
from earmark.data.clips import Clip
from earmark.fitting.clip_scores import predict
from earmark.model.events import find_events
from recipes.corpus import SPLITS, Corpus

_CLASSES = SPLITS["esc50_reserved_classes"]
_CASES = {
    "3 classes of 10 clips, from default": (_CLASSES[::4], 10, "default"),
    "10 classes of 20 clips, from default": (_CLASSES, 20, "default"),
    "10 classes of 20 clips, from nothing": (_CLASSES, 20, None),
}


def trained(training: list[Clip], test: list[Clip], start: str | None) -> tuple[earmark.Model, dict]:
    rows = [
        (clip.path.resolve(), clip.label, clip.group, fold)
        for fold, part in enumerate((training, test))
        for clip in part
    ]
    with tempfile.TemporaryDirectory() as folder:
        table, path = Path(folder, "clips.csv"), Path(folder, "model.earmark")
        with table.open("w") as file:
            csv.writer(file).writerows([("file", "label", "group", "fold"), *rows])
        start_s = time.process_time()
        scores = earmark.train(table, path, start=start).scores
        figures = {key: getattr(scores, key) for key in ("clips", "accuracy", "accuracy_with_other")}
        return earmark.load(path), figures | {"processor_s": round(time.process_time() - start_s)}


def rejections(model: earmark.Model, corpus: Corpus, role: str) -> dict:
    others, features, figures = corpus.beside_urbansound(role), corpus.features, {}
    others = others[~np.isin(corpus.published_labels[others], model.labels)]
    for kind in ("speech", "esc50"):
        labels = [item.label for item in predict(model, features, others[corpus.sets[others] == kind])]
        figures[kind] = {"other": labels.count("other"), "clips": len(labels)}
    places = others[corpus.place_roles[others] != ""]
    scores = (model.scorer.step_scores(features.of(index)) for index in places)
    count = sum(len(find_events(one, model.labels, model.file.rules, model.spec.step_s)) for one in scores)
    hours = features.lengths[places].sum() * features.front_end.hop_s / 3600
    return figures | {"events_per_hour_in_places": round(float(count / hours), 1)}


def measure(corpus: Corpus, role: str, classes: list[str], count: int, start: str | None) -> dict:
    own = [[clip for clip in corpus.esc50.clips if clip.label == label] for label in classes]
    held_out = SPLITS["esc50_held_out_folds"] if role == "test" else ["3"]
    training = [clip for clips in own for clip in [clip for clip in clips if clip.fold < held_out[0]][:count]]
    test = [clip for clips in own for clip in clips if clip.fold in held_out]
    model, figures = trained(training, test, start)
    found = sum(clip.label in {event.label for event in model.detect(clip.path)} for clip in test)
    return figures | {"found": found} | rejections(model, corpus, role)


def main(data: Path, role: str = "test") -> None:
    corpus, figures = Corpus(data), {}
    for name, case in _CASES.items():
        figures[name] = measure(corpus, role, *case)
        print(name, figures[name], flush=True)
    if role == "test":
        save("own_models", figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
