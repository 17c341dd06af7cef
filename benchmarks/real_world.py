"""The bundled models on audio that is made worse: python -m benchmarks.real_world DATA [MODEL...]

Accuracy is on fold 10, and false events are in the test places. The codecs and filters are not those of training.
"""

import io
import sys
from collections.abc import Callable
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

import earmark
from benchmarks.false_events import Places
from benchmarks.timing import save
from earmark.data.generated import RATE_HZ, amplitude, coloured_noise, mains_hum, rms
from earmark.fitting.clip_scores import predict, score_clips
from earmark.fitting.soundscapes import samples_of
from earmark.training.scenes.transforms import reverberate
from recipes.corpus import Corpus
from recipes.record import RECIPES, urban_classes_of

_ROOM_DECAY_S, _GENERATED_CLIPS, _DROPOUT_EVERY_S = 0.6, 300, 3
_GATE = ("agate", "threshold=0.025:ratio=20:range=0.001:attack=5:release=100")
_AUTOMATIC_GAIN = ("compand", "attacks=0.01:decays=0.5:points=-80/-50|-50/-26|0/-16")
Worsening = Callable[[np.ndarray], bytes]


def saved(samples: np.ndarray, subtype: str = "FLOAT", rate_hz: int = RATE_HZ, container: str = "WAV") -> bytes:
    file, samples = io.BytesIO(), soxr.resample(samples.astype(np.float32), RATE_HZ, rate_hz)
    soundfile.write(file, samples / max(1, np.abs(samples).max()), rate_hz, subtype, format=container)
    return file.getvalue()


def at_level(samples: np.ndarray, level_dbfs: float) -> np.ndarray:
    return np.asarray(samples * (amplitude(level_dbfs) / rms(samples)), np.float32)


def filtered(samples: np.ndarray, name: str, options: str) -> bytes:
    """Through one of FFmpeg's filters, from -30 dBFS."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE_HZ, layout="mono", time_base=Fraction(1, RATE_HZ))
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(at_level(samples, -30)[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE_HZ, 0
    graph.push(frame)
    return saved(graph.pull().to_ndarray()[0])


def with_dropouts(samples: np.ndarray, rng: np.random.Generator) -> bytes:
    samples = samples.copy()
    for start in rng.integers(len(samples), size=rng.poisson(len(samples) / RATE_HZ / _DROPOUT_EVERY_S)):
        samples[start : start + int(rng.uniform(0.02, 0.5) * RATE_HZ)] = 0
    return saved(samples)


def measure(model: earmark.Model, corpus: Corpus, places: Places) -> dict:
    rng, test, others = np.random.default_rng(0), corpus.in_folds(["10"]), corpus.beside_urbansound("test")
    sounds, truths = [samples_of(corpus.clips[index]) for index in test], corpus.published_labels[test]
    ambiences = [samples_of(corpus.clips[index]) for index in others if corpus.sets[index] == "ambience"]

    def over_ambience(samples: np.ndarray) -> bytes:
        ambience = ambiences[rng.integers(len(ambiences))]
        noise = np.resize(np.roll(ambience, rng.integers(len(ambience))), len(samples))
        return saved(samples + noise * rms(samples) / rms(noise) * amplitude(-10))

    rough: dict[str, Worsening] = {
        "as it is": saved,
        "8 kHz A-law": lambda samples: saved(samples, "ALAW", 8000),
        "dropouts": lambda samples: with_dropouts(samples, rng),
        "noise gate": lambda samples: filtered(samples, *_GATE),
        "automatic gain": lambda samples: filtered(samples, *_AUTOMATIC_GAIN),
    }
    conditions = rough | {
        "-25 dBFS in 24 bits": lambda samples: saved(at_level(samples, -25), "PCM_24"),
        "-60 dBFS in 24 bits": lambda samples: saved(at_level(samples, -60), "PCM_24"),
        "MP3": lambda samples: saved(samples, "MPEG_LAYER_III", RATE_HZ, "MP3"),
        "reverberant room": lambda samples: saved(reverberate(samples, rng, _ROOM_DECAY_S, 0)),
        "2 s of silence on each side": lambda samples: saved(np.pad(samples, 2 * RATE_HZ)),
        "ambience 10 dB down": over_ambience,
    }
    figures: dict[str, dict] = {}
    for name, worsen in conditions.items():
        results = [model.classify(worsen(samples)) for samples in sounds]
        figures[name] = {
            "accuracy": round(np.mean([max(one.scores, key=one.scores.get) for one in results] == truths), 4),
            "accuracy_with_other": round(np.mean([one.label for one in results] == truths), 4),
        }
        if name in rough:
            false = places.false_events([list(model.detect(worsen(samples))) for samples in places.sounds])
            figures[name] |= {"false_per_hour": false["per_hour"], "false_by_class": false["by_class"]}

    unrelated = others[[not set(model.labels) & {*corpus.clips[at].labels} for at in others]]
    answers = {
        kind: [item.label for item in predict(model, corpus.features, unrelated[corpus.sets[unrelated] == kind])]
        for kind in ("speech", "ambience", "esc50")
    }
    for name, make in {
        "hiss": lambda: coloured_noise(rng, 4 * RATE_HZ, rng.uniform(0, 2)),
        "mains hum": lambda: mains_hum(rng, 4 * RATE_HZ),
    }.items():
        files = [saved(at_level(make(), rng.uniform(-80, -20)), "PCM_16") for _ in range(_GENERATED_CLIPS)]
        answers[name] = [next(model.detect(file), model.classify(file)).label for file in files]
    return {
        "conditions": figures,
        "other": {kind: {"other": labels.count("other"), "clips": len(labels)} for kind, labels in answers.items()},
        "fold 10": asdict(score_clips(predict(model, corpus.features, test))),
    }


if __name__ == "__main__":
    loaded = Corpus(Path(sys.argv[1]))
    for model_name in sys.argv[2:] or RECIPES:
        save(
            f"real_world-{model_name}", measure(urban_classes_of(earmark.load(model_name).file), loaded, Places(loaded))
        )
