"""Events in scenes mixed from fold 10 over held-out ambience, beside YAMNet, and false events where there are none."""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
from recipes.soundscapes import RATE_HZ, make_scenes, samples_of
from recipes.yamnet import HOP_SAMPLES, WINDOW_SAMPLES, Yamnet

import earmark
from benchmarks.timing import save
from earmark.fitting.event_scores import score_events
from recipes import event_tuning
from recipes.corpus import Corpus

SCENES = 100
BRIEF_CLASSES = ("gun_shot", "dog_bark", "car_horn")
YAMNET_CLASSES = {
    "air_conditioner": ["Air conditioning", "Mechanical fan"],
    "car_horn": ["Vehicle horn, car horn, honking", "Toot", "Air horn, truck horn"],
    "children_playing": ["Children playing", "Children shouting", "Child speech, kid speaking"],
    "dog_bark": ["Dog", "Bark", "Bow-wow", "Yip"],
    "drilling": ["Drill", "Power tool", "Dental drill, dentist's drill"],
    "engine_idling": ["Idling", "Engine", "Medium engine (mid frequency)", "Heavy engine (low frequency)"],
    "gun_shot": ["Gunshot, gunfire", "Machine gun", "Fusillade", "Cap gun", "Explosion"],
    "jackhammer": ["Jackhammer"],
    "siren": [
        "Siren",
        "Police car (siren)",
        "Ambulance (siren)",
        "Fire engine, fire truck (siren)",
        "Civil defense siren",
    ],
    "street_music": ["Music"],
}


def yamnet_detector(data: Path) -> event_tuning.Detector:
    yamnet = Yamnet(data, embeddings=False)
    columns = [[yamnet.labels.index(name) for name in names] for names in YAMNET_CLASSES.values()]

    def score(samples: np.ndarray) -> np.ndarray:
        centred = range(-WINDOW_SAMPLES // 2, len(samples) - WINDOW_SAMPLES // 2, HOP_SAMPLES)
        scores = yamnet.run(
            samples * np.float32(0.5 / max(1e-4, np.abs(samples).max())), centred
        )  # it does best on loud audio
        return np.stack([scores[:, own].max(axis=1) for own in columns], axis=1)

    return event_tuning.Detector(
        list(YAMNET_CLASSES), HOP_SAMPLES / RATE_HZ, score, (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7)
    )


def measure(detect, scenes, quiet: dict[str, list[np.ndarray]]) -> dict:
    pairs = [(scene.events, detect(scene.samples)) for scene in scenes]
    onsets = {}
    for label in BRIEF_CLASSES:
        errors_s = [
            [
                abs(event.onset - truth.onset)
                for event in found
                if event.label == label and event.onset < truth.offset and truth.onset < event.offset
            ]
            for truths, found in pairs
            for truth in truths
            if truth.label == label
        ]
        nearest_s = [min(errors) for errors in errors_s if errors]
        onsets[label] = {
            "median_error_s": round(float(np.median(nearest_s)), 3),
            "found": len(nearest_s),
            "of": len(errors_s),
        }
    false_events = {
        kind: {
            "events": [event.label for samples in sounds for event in detect(samples)],
            "minutes": round(sum(map(len, sounds)) / RATE_HZ / 60, 1),
        }
        for kind, sounds in quiet.items()
    }
    return {"scenes": asdict(score_events(pairs)), "onsets": onsets, "false_events": false_events}


def main(data: Path) -> None:
    model, corpus, yamnet = earmark.load(), Corpus(data), yamnet_detector(data)
    held_out = {
        kind: [corpus.clips[index] for index in corpus.other("test") if corpus.kinds[index] == kind]
        for kind in ("speech", "ambience")
    }
    scenes = make_scenes([corpus.clips[index] for index in corpus.in_folds(["10"])], held_out["ambience"], SCENES)
    quiet = {kind: list(map(samples_of, clips)) for kind, clips in held_out.items()}
    tuned = event_tuning.tune(yamnet, corpus)
    detectors = {
        "earmark": lambda samples: list(model.detect(samples, sample_rate=RATE_HZ)),
        "yamnet": lambda samples: yamnet.events(yamnet.score(samples), *tuned),
    }
    save("detection", {name: measure(detect, scenes, quiet) for name, detect in detectors.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
