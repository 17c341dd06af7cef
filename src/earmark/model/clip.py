"""From a clip's windows to its one label."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.model.spec import OTHER, Spec
from earmark.model.windows import Windows, to_scores


@dataclass(frozen=True)
class Classification:
    label: str
    """The class with the highest score, or `other` if that score is below the class's threshold."""
    score: float
    """The label's score. For `other` it is 1 minus the highest score."""
    scores: dict[str, float]


def clip_logits(spec: Spec, windows: Iterable[Windows]) -> Floats:
    total, total_weight = np.zeros(len(spec.labels)), 0.0
    for part in windows:
        if spec.windowing.streams:  # loud windows count for more, so silence around a sound does not dilute it
            weights = np.sqrt(part.mean_square, dtype=np.float64)
            total += np.einsum("w,wc", weights, part.logits)
            total_weight += weights.sum()
        else:  # SB-CNN's rule: the mean of the patches' probabilities
            total += to_scores(spec, part.logits).sum(axis=0)
            total_weight += len(part.logits)
    mean = total / total_weight
    return np.asarray(mean if spec.windowing.streams else np.log(mean + 1e-30), np.float32)


def decide(spec: Spec, logits: Floats) -> Classification:
    scores = to_scores(spec, logits).tolist()
    best = int(logits.argmax())
    present = scores[best] >= spec.thresholds[best]
    label, score = (spec.labels[best], scores[best]) if present else (OTHER, 1 - scores[best])
    return Classification(label, score, dict(zip(spec.labels, scores, strict=True)))
