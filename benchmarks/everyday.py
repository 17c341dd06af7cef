"""Each class that `everyday` adds to the ten, on recordings that it never heard: python -m benchmarks.everyday DATA

A recording holds a class if its publisher's label says so, and is a negative if that label rules the class out.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import earmark
from benchmarks.peer_models import PEERS, Peer, linear_head
from benchmarks.timing import save
from recipes.classes import EVERYDAY
from recipes.corpus import Corpus

_AUDIOSET_TAGS = {"smoke_alarm": "Smoke detector|Fire alarm", "baby_cry": "Baby cry"}
"""AudioSet's clips hold their tags' sounds only in part, which is enough for a test and not for training."""


def truths(corpus: Corpus, indices: np.ndarray, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The recordings that hold the class, and those that do not."""
    present = np.array([label in corpus.clips[index].labels for index in indices])
    if tags := _AUDIOSET_TAGS.get(label):
        tagged = [bool(re.search(tags, text)) for text in corpus.published_labels[indices]]
        present |= (corpus.sets[indices] == "audioset") & tagged
    return present, ~present & [corpus.clips[index].rules_out(label) for index in indices]


def peer_scores(peer: Peer, test: np.ndarray) -> dict[str, np.ndarray]:
    """(clips, classes), from the peer's own AudioSet classes and from a head on `everyday`'s training clips."""
    corpus, names, heard = peer.corpus, peer.audioset_names(), [peer.pieces(index) for index in test]
    training = corpus.training(["10"], calibrated=True)
    vectors, tested = peer.vectors(training), np.array([pieces.mean(axis=0) for pieces, _ in heard])
    audioset, own, fitted = np.array([scores.mean(axis=0) for _, scores in heard]), [], []
    for label, known in EVERYDAY.items():
        own.append(audioset[:, [names.index(name) for name in known.audioset if name in names]].max(axis=1))
        present, absent = truths(corpus, training, label)
        fitted.append(linear_head(vectors[present | absent], present[present | absent]).decision_function(tested))
    return {peer.name: np.transpose(own), f"{peer.name} with a head": np.transpose(fitted)}


def main(data: Path) -> None:
    model, corpus = earmark.load("everyday"), Corpus(data)
    test = corpus.beside_urbansound("test")
    in_places, hours = (
        corpus.place_roles[test] == "test",
        corpus.features.lengths[test] * model.spec.front_end.hop_s / 3600,
    )
    events = [Counter(event.label for event in model.detect(corpus.clips[index].path)) for index in test]
    logits = np.array([model.scorer.clip_logits(corpus.features.of(index)) for index in test])
    scores = {"everyday": logits[:, list(map(model.labels.index, EVERYDAY))]}
    for name in PEERS:
        scores |= peer_scores(Peer(name, corpus), test)
    classes = {}
    for column, label in enumerate(EVERYDAY):
        (present, absent), counts = truths(corpus, test, label), np.array([found[label] for found in events])
        known = present | absent
        classes[label] = {
            "recordings": int(present.sum()),
            "from_audioset": int((present & (corpus.sets[test] == "audioset")).sum()),
            "found": int((counts[present] > 0).sum()),
            "false_per_hour": round(counts[absent & in_places].sum() / hours[absent & in_places].sum(), 1),
            "hours": round(hours[absent & in_places].sum(), 2),
            "average_precision": {
                name: round(average_precision_score(present[known], values[known, column]), 3)
                for name, values in scores.items()
            },
        }
    means = {name: round(np.mean([row["average_precision"][name] for row in classes.values()]), 3) for name in scores}
    save("everyday", {"mean_average_precision": means, "classes": classes})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
