"""From a clip's windows to its one label."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.model.file import ModelFile
from earmark.model.head import Head
from earmark.model.spec import OTHER
from earmark.model.windows import Windows


@dataclass(frozen=True)
class Classification:
    """One label for a whole clip."""

    label: str
    """The class with the highest score, or `other` if that score is below the class's threshold."""
    score: float
    """The label's score. For `other` it is 1 minus the highest score."""
    scores: dict[str, float]
    """Every class's score."""


def clip_logits(head: Head, windows: Iterable[Windows]) -> Floats:
    total, total_weight = np.zeros(len(head.window_bias)), 0.0
    for part in windows:
        if head.pooling == "loudness":  # loud windows count for more, so silence around a sound does not dilute it
            weights = np.sqrt(part.mean_square, dtype=np.float64)
            total += np.einsum("w,wc", weights, part.logits)
            total_weight += weights.sum()
        else:  # SB-CNN's rule: the mean of the patches' probabilities
            total += head.scores(part.logits).sum(axis=0)
            total_weight += len(part.logits)
    mean = total / total_weight
    if head.pooling == "mean":
        mean = np.log(mean + 1e-30) - (np.log(1 - mean + 1e-30) if head.activation == "sigmoid" else 0)
    return np.asarray(mean, np.float32)


def decide(file: ModelFile, logits: Floats) -> Classification:
    labels, scores, best = file.spec.labels, file.head.scores(logits).tolist(), int(logits.argmax())
    present = scores[best] >= file.rules[best].clip_threshold
    label, score = (labels[best], scores[best]) if present else (OTHER, 1 - scores[best])
    return Classification(label, score, dict(zip(labels, scores, strict=True)))
