"""Events of the ten classes in real places and in mixed scenes: python -m benchmarks.events DATA [DETECTOR...]

DETECTOR is `default`, `everyday`, `yamnet` or `efficientat`. The scenes are fold 10 over held-out ambience.
"""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import earmark
from benchmarks.false_events import Places
from benchmarks.peer_models import BRIEF_CLASSES, PEERS, Peer, PeerDetector
from benchmarks.timing import save
from earmark.audio.blocks import from_array
from earmark.audio.frontend import log_mel
from earmark.data.generated import RATE_HZ
from earmark.fitting.event_scores import Span, score_events
from earmark.fitting.soundscapes import Soundscape
from earmark.model.events import find_events
from earmark.model.rules import Rule
from recipes.classes import URBAN
from recipes.corpus import Corpus
from recipes.record import RECIPES, urban_classes_of

_LOGIT_SHIFTS = (-2, -1, -0.5, 0, 0.5, 1, 2)
_SONYC_TAGS = {
    "alert_signal": {"car_horn", "siren"},
    "dog": {"dog_bark"},
    "engine": {"engine_idling"},
    "machinery_impact": {"jackhammer", "drilling"},
    "music": {"street_music"},
}
Found = Sequence[Sequence[Span]]


class BundledDetector:
    def __init__(self, name: str) -> None:
        self.model = urban_classes_of(earmark.load(name).file)
        self.rules, self.step_s = self.model.file.rules, self.model.spec.step_s

    def step_scores(self, samples: np.ndarray) -> np.ndarray:
        return self.model.scorer.step_scores(log_mel(self.model.spec.front_end, from_array(samples, RATE_HZ)))


def shifted(rule: Rule, logits: float) -> Rule:
    bar = rule.event_threshold
    return replace(rule, event_threshold=bar / (bar + (1 - bar) * math.exp(-logits)))


def brief_onsets(scenes: Sequence[Soundscape], found: Found, label: str) -> dict:
    errors_s = [
        [
            abs(event.onset - truth.onset)
            for event in events
            if event.label == label and event.onset < truth.offset and truth.onset < event.offset
        ]
        for scene, events in zip(scenes, found, strict=True)
        for truth in scene.events
        if truth.label == label
    ]
    nearest_s = [min(errors) for errors in errors_s if errors]
    median_s = round(float(np.median(nearest_s)), 3) if nearest_s else None
    return {"median_error_s": median_s, "found": len(nearest_s), "of": len(errors_s)}


def guns_and_tags(places: Places, found: Found) -> dict:
    """Files with an event, and all files: by gun, and by whether they carry each of SONYC's tags."""
    hits, files = Counter(), Counter()
    for row, events in zip(places.rows, found, strict=True):
        heard, kinds = {event.label for event in events}, {}
        if row["file"].startswith("gunshots/"):
            kinds = {row["group"]: {"gun_shot"}}
        elif row["file"].startswith("sonyc/") and row["label"] != "unknown":
            tags = row["label"].split(";")
            kinds = {f"sonyc:{'' if tag in tags else 'no '}{tag}": labels for tag, labels in _SONYC_TAGS.items()}
        files.update(list(kinds))
        hits.update(kind for kind, labels in kinds.items() if heard & labels)
    return {kind: {"with_an_event": hits[kind], "files": files[kind]} for kind in sorted(files)}


def measure(detector: BundledDetector | PeerDetector, places: Places, tagged: Places, scenes: list[Soundscape]) -> dict:
    sets = (places.sounds, [scene.samples for scene in scenes], tagged.sounds)
    scores, truths = [list(map(detector.step_scores, sounds)) for sounds in sets], [scene.events for scene in scenes]

    def events(logits: float) -> list[Found]:
        rules = [shifted(rule, logits) for rule in detector.rules]
        return [[find_events(one, list(URBAN), rules, detector.step_s) for one in part] for part in scores]

    curve = []
    for logits in _LOGIT_SHIFTS:
        in_places, in_scenes, _ = events(logits)
        segments = score_events(zip(truths, in_scenes, strict=True)).segments
        rate = places.false_events(in_places)["per_hour"]
        curve.append({"threshold_shift": logits, "false_per_hour": rate, "recall": segments.recall, "f1": segments.f1})
    if isinstance(detector, BundledDetector):  # the call that users make
        found = [[list(detector.model.detect(one, sample_rate=RATE_HZ)) for one in sounds] for sounds in sets]
    else:
        found = events(0)
    return {
        "false_events": places.false_events(found[0]),
        "scenes": asdict(score_events(zip(truths, found[1], strict=True))),
        "onsets": {label: brief_onsets(scenes, found[1], label) for label in BRIEF_CLASSES},
        "files": guns_and_tags(tagged, found[2]),
        "curve": curve,
    }


def main(data: Path, names: list[str]) -> None:
    corpus, tuning = Corpus(data), RECIPES["default"].architecture.tuning
    tests = Places(corpus), Places(corpus, every_file=True), corpus.soundscapes("test")
    for name in names:
        detector = PeerDetector(Peer(name, corpus), tuning) if name in PEERS else BundledDetector(name)
        save(f"events-{name}", measure(detector, *tests))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or [*RECIPES, *PEERS])
