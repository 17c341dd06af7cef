"""Learning ten ESC-50 classes that the bundled model never heard, from 20 clips each, through `earmark train`.

ESC-50's folds 1 to 3 give the 20 clips, and its folds 4 and 5 are the test. `other` is tried on held-out speech and
ambience; the models are given no `other` clips of their own.
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from recipes.soundscapes import samples_of
from recipes.yamnet import HOP_SAMPLES, WINDOW_SAMPLES, Yamnet
from sklearn.linear_model import LogisticRegression

import earmark
from benchmarks.inputs import EARMARK
from benchmarks.timing import run, save
from recipes.corpus import SPLITS, Corpus

CLIPS_PER_CLASS = 20


def yamnet_accuracy(data: Path, training: list, test: list) -> float:
    yamnet = Yamnet(data, embeddings=True)

    def embed(clips: list) -> list[np.ndarray]:
        return [
            yamnet.run(samples, range(0, len(samples) - WINDOW_SAMPLES + 1, HOP_SAMPLES)).mean(axis=0)
            for samples in map(samples_of, clips)
        ]

    fitted = LogisticRegression(max_iter=1000).fit(embed(training), [clip.label for clip in training])
    return float(fitted.score(embed(test), [clip.label for clip in test]))


def main(data: Path) -> None:
    corpus, classes = Corpus(data), SPLITS["esc50_unseen_classes"]
    clips = [clip for clip in corpus.esc50.clips if clip.label in classes]
    training = [
        clip
        for label in classes
        for clip in [clip for clip in clips if clip.label == label and clip.fold < "4"][:CLIPS_PER_CLASS]
    ]
    test, figures = [clip for clip in clips if clip.fold >= "4"], {}
    others = {
        kind: [corpus.clips[index] for index in corpus.other("test") if corpus.kinds[index] == kind]
        for kind in ("speech", "ambience")
    }
    with tempfile.TemporaryDirectory() as folder:
        table, path = Path(folder, "clips.csv"), Path(folder, "model.earmark")
        rows = [
            (clip.path.resolve(), clip.label, clip.group, fold)
            for fold, part in ((1, training), (2, test))
            for clip in part
        ]
        with table.open("w") as file:
            csv.writer(file).writerows([("file", "label", "group", "fold"), *rows])
        for name, options in {"from the bundled model": ["--from", "default"], "from nothing": []}.items():
            start_s = time.perf_counter()
            scores = json.loads(run(EARMARK, "train", table, "-o", path, "--format", "json", *options))
            figures[name] = {
                "seconds": round(time.perf_counter() - start_s),
                **{key: scores[key] for key in ("clips", "accuracy", "accuracy_with_other")},
            }
            for kind, sounds in others.items():
                labels = [earmark.load(path).classify(clip.path).label for clip in sounds]
                figures[name][f"{kind} called other"] = f"{labels.count('other')} of {len(labels)}"
    save("own_sounds", {**figures, "YAMNet's embedding": {"accuracy": yamnet_accuracy(data, training, test)}})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
