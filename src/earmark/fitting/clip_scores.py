"""How well a model labels clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.data.features import Features, Indices
from earmark.model.clip import decide
from earmark.model.model import Model
from earmark.model.spec import OTHER
from earmark.parallel import ordered_map

_CALIBRATION_BINS = 10
_RESAMPLES = 2000


@dataclass(frozen=True)
class Prediction:
    file: str
    group: str
    truth: str
    best_class: str
    best_score: float
    label: str
    """What `classify` answers: the best class, or `other`."""


@dataclass(frozen=True)
class ClassScore:
    precision: float | None
    recall: float | None
    clips: int


@dataclass(frozen=True)
class ClipScores:
    """The accuracies and the calibration error are over the clips of the classes, not those of `other`."""

    clips: int
    accuracy: float | None
    """With the best class as the answer, as published figures are scored."""
    accuracy_with_other: float | None
    """With `other` as a possible, and wrong, answer."""
    calibration_error: float | None
    other_clips: int
    other_recall: float | None
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]
    """Clips by true class, then by best class."""


def logits_of(model: Model, features: Features, indices: Indices) -> Floats:
    rows = ordered_map(lambda index: model.scorer.clip_logits(features.of(index)), indices)
    return np.array(list(rows), np.float32).reshape(len(indices), len(model.labels))


def predict(model: Model, features: Features, indices: Indices) -> list[Prediction]:
    predictions = []
    for index, logits in zip(indices, logits_of(model, features, indices), strict=True):
        clip, result, best = features.clips[index], decide(model.file, logits), model.spec.labels[logits.argmax()]
        predictions.append(
            Prediction(clip.path.name, clip.group, clip.label, best, round(result.scores[best], 4), result.label)
        )
    return predictions


def score_clips(predictions: Sequence[Prediction]) -> ClipScores:
    known = [item for item in predictions if item.truth != OTHER]
    labels = sorted({item.truth for item in known} | {item.best_class for item in known})
    confusion = {truth: dict.fromkeys(labels, 0) for truth in labels}
    for item in known:
        confusion[item.truth][item.best_class] += 1
    classes = {
        label: ClassScore(
            _share(row[label], sum(other[label] for other in confusion.values())),
            _share(row[label], sum(row.values())),
            sum(row.values()),
        )
        for label, row in confusion.items()
    }
    right = np.array([item.best_class == item.truth for item in known])
    scores = np.array([item.best_score for item in known])
    bins = (scores * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    others = [item.label == OTHER for item in predictions if item.truth == OTHER]
    return ClipScores(
        clips=len(known),
        accuracy=_share(right.sum(), len(known)),
        accuracy_with_other=_share(sum(item.label == item.truth for item in known), len(known)),
        calibration_error=_share(np.abs(np.bincount(bins, right - scores)).sum(), len(known)),
        other_clips=len(others),
        other_recall=_share(sum(others), len(others)),
        classes=classes,
        confusion=confusion,
    )


def accuracy_interval(folds: Sequence[Sequence[Prediction]]) -> tuple[float, float]:
    """95% for the mean of the folds' accuracies. Recordings are resampled, since their slices are not independent."""
    rng, means = np.random.default_rng(0), []
    for fold in folds:
        known = [item for item in fold if item.truth != OTHER]
        _, groups = np.unique([item.group for item in known], return_inverse=True)
        right, sizes = np.bincount(groups, [item.best_class == item.truth for item in known]), np.bincount(groups)
        draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
        means.append([right[draw].sum() / sizes[draw].sum() for draw in draws])
    low, high = np.percentile(np.mean(means, axis=0), [2.5, 97.5])
    return float(low), float(high)


def _share(part: float, whole: int) -> float | None:
    return float(part / whole) if whole else None
