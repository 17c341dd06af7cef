"""YAMNet and EfficientAT, given what the bundled models had: a head on the same clips, and rules by the same tuner."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from earmark.data.generated import RATE_HZ
from earmark.fitting.event_tuning import Tuning, tune_rules
from earmark.fitting.soundscapes import samples_of
from earmark.model.rules import Rule
from earmark.training.teachers import load_teacher
from recipes.classes import URBAN
from recipes.corpus import RUNS, Corpus
from recipes.make_splits import read_rows

PEERS = {"yamnet": ("yamnet/yamnet.tflite", 15_600), "efficientat": ("efficientat/mn04_as.onnx", 35_200)}
"""Each one's file, and the samples in its window for events: YAMNet's own, and earmark's 2.2 s for EfficientAT."""
BRIEF_CLASSES = ("gun_shot", "dog_bark", "car_horn")
_HOP_SAMPLES, _PIECE_SAMPLES, _MOST_PIECES = 7_680, 5 * RATE_HZ, 6
_teacher = cache(load_teacher)


@joblib.Memory(RUNS / "peers", verbose=0).cache
def _hear(path: Path, samples: np.ndarray, size: int, starts: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Both peers do best on loud audio, so each recording is brought to one peak."""
    loud = samples * np.float32(0.5 / max(1e-4, np.abs(samples).max()))
    windows = sliding_window_view(np.resize(loud, max(len(loud), size)), size)
    answers = _teacher(path).hear(windows[np.clip(starts, 0, len(windows) - 1)])
    return tuple(part.astype(np.float16) for part in answers)


def linear_head(vectors: np.ndarray, truths: Sequence, penalty: float = 100) -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(alpha=penalty, max_iter=500)).fit(vectors, truths)


@dataclass(frozen=True)
class Peer:
    name: str
    corpus: Corpus

    step_s = _HOP_SAMPLES / RATE_HZ

    def pieces(self, index: int) -> tuple[np.ndarray, ...]:
        """The embeddings and AudioSet scores of a whole clip, or of up to six pieces of 5 s of a longer one."""
        samples = samples_of(self.corpus.clips[index])
        size = int(np.clip(len(samples), RATE_HZ, _PIECE_SAMPLES))
        starts = np.linspace(0, len(samples) - size, np.clip(round(len(samples) / size), 1, _MOST_PIECES))
        return self._hear(samples, size, starts)

    def vectors(self, indices: Sequence[int]) -> np.ndarray:
        return np.array([self.pieces(index)[0].mean(axis=0) for index in indices])

    def step_vectors(self, samples: np.ndarray) -> np.ndarray:
        return self.vectors_at(samples, np.arange(0, len(samples), _HOP_SAMPLES) / RATE_HZ)

    def vectors_at(self, samples: np.ndarray, centres_s: np.ndarray) -> np.ndarray:
        size = PEERS[self.name][1]
        return self._hear(samples, size, (centres_s * RATE_HZ).round() - size // 2)[0]

    def audioset_names(self) -> list[str]:
        if self.name == "yamnet":
            return (self.corpus.data / "yamnet/yamnet_521_labels.txt").read_text().splitlines()
        return [row["display_name"] for row in read_rows(self.corpus.data / "efficientat/class_labels_indices.csv")]

    def _hear(self, samples: np.ndarray, size: int, starts: np.ndarray) -> tuple[np.ndarray, ...]:
        answers = _hear(self.corpus.data / PEERS[self.name][0], samples, size, tuple(starts.astype(int).tolist()))
        return tuple(part.astype(np.float32) for part in answers)


class PeerDetector:
    """A peer that finds UrbanSound8K's ten classes. Like the bundled models, it never heard fold 10."""

    def __init__(self, peer: Peer, tuning: Tuning) -> None:
        self._peer, self.step_s, corpus = peer, peer.step_s, peer.corpus
        training = corpus.training(["10"], calibrated=True)
        pieces = [peer.pieces(index)[0] for index in training]
        vectors, clips = np.concatenate(pieces), [corpus.clips[at] for at in training.repeat(list(map(len, pieces)))]
        self._heads = []
        for label in URBAN:
            present = np.array([label in clip.labels for clip in clips])
            known = present | [clip.rules_out(label) for clip in clips]
            self._heads.append(linear_head(vectors[known], present[known]))
        labelled = [(self.step_scores(scene.samples), scene.events) for scene in corpus.soundscapes("validation")]
        others = [corpus.clips[index] for index in corpus.beside_urbansound("validation")]
        clips = [(self.step_scores(samples_of(clip)), clip) for clip in others]
        rules = {label: Rule(min_length_s=0 if label in BRIEF_CLASSES else 0.9) for label in URBAN}
        self.rules = tune_rules(rules, labelled, clips, self.step_s, tuning)

    def step_scores(self, samples: np.ndarray) -> np.ndarray:
        vectors = self._peer.step_vectors(samples)
        return np.stack([head.predict_proba(vectors)[:, 1] for head in self._heads], axis=1).astype(np.float32)
