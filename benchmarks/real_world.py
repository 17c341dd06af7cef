"""The bundled model on fold 10 as it is and made worse, and on held-out sounds that are none of its classes."""

import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soxr
from recipes.soundscapes import RATE_HZ, in_a_room, rms, samples_of

import earmark
from benchmarks.timing import save
from earmark.data.generated import coloured_noise, mains_hum
from earmark.fitting.clip_scores import predict, score_clips
from recipes.corpus import Corpus
from tests.sounds import encode, pcm

ROOM_DECAY_S = 0.6
GENERATED_CLIPS = 300


def main(data: Path) -> None:
    model, corpus, rng = earmark.load(), Corpus(data), np.random.default_rng(0)
    test, others = corpus.in_folds(["10"]), corpus.other("test")
    sounds, truths = (
        [samples_of(corpus.clips[index]) for index in test],
        np.array([corpus.clips[index].label for index in test]),
    )
    ambiences = [samples_of(corpus.clips[index]) for index in others if corpus.kinds[index] == "ambience"]

    def classify(samples: np.ndarray, rate_hz: int = RATE_HZ):
        return model.classify(samples, sample_rate=rate_hz)

    def over_ambience(samples: np.ndarray):
        ambience = ambiences[rng.integers(len(ambiences))]
        noise = np.resize(np.roll(ambience, rng.integers(len(ambience))), len(samples))
        return classify(samples + noise * rms(samples) / rms(noise) / 10**0.5)

    folder = tempfile.TemporaryDirectory()
    conditions = {
        "as it is": classify,
        "20 dB down, in 16 bits": lambda samples: classify(pcm(samples / 10)),
        "MP3 at 64 kbit/s": lambda samples: model.classify(
            encode(Path(folder.name, "clip.mp3"), soxr.resample(samples, RATE_HZ, 44_100), "libmp3lame", 44_100, 64_000)
        ),
        "reverberant room": lambda samples: classify(in_a_room(samples, rng, ROOM_DECAY_S, 0)),
        "2 s of silence on each side": lambda samples: classify(np.pad(samples, 2 * RATE_HZ)),
        "8 kHz sample rate": lambda samples: classify(soxr.resample(samples, RATE_HZ, 8000), 8000),
        "ambience 10 dB down": over_ambience,
    }
    short = np.array([len(samples) < 2 * RATE_HZ for samples in sounds])
    robustness = {}
    for name, condition in conditions.items():
        results = list(map(condition, sounds))
        right = np.array([max(result.scores, key=result.scores.get) for result in results]) == truths
        robustness[name] = {
            "accuracy": round(right.mean(), 4),
            "accuracy_with_other": round(np.mean([result.label for result in results] == truths), 4),
            "accuracy_of_clips_under_2_s": round(right[short].mean(), 4),
        }

    answers = {
        kind: [item.label for item in predict(model, corpus.features, others[corpus.kinds[others] == kind])]
        for kind in ("speech", "ambience", "music", "esc50")
    }
    answers["ambience, 4 s at a time"] = [
        classify(piece).label
        for samples in ambiences
        for piece in np.array_split(samples, max(1, len(samples) // (4 * RATE_HZ)))
    ]
    answers["digital silence"] = [classify(np.zeros(4 * RATE_HZ)).label]
    for name, loudest_db, make in (
        ("faint noise", -50, lambda: coloured_noise(rng, 4 * RATE_HZ, rng.uniform(0, 2))),
        ("mains hum", -20, lambda: mains_hum(rng, 4 * RATE_HZ)),
    ):
        answers[name] = [
            classify(pcm(make() * 10 ** (rng.uniform(-80, loudest_db) / 20))).label for _ in range(GENERATED_CLIPS)
        ]
    other = {kind: {"other": labels.count("other"), "clips": len(labels)} for kind, labels in answers.items()}
    save(
        "real_world",
        {
            "robustness": robustness,
            "other": other,
            "fold 10": asdict(score_clips(predict(model, corpus.features, test))),
        },
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
