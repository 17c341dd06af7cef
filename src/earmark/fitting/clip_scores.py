"""How well a model labels clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip
from earmark.data.features import Features, Indices
from earmark.model.clip import decide
from earmark.model.model import Model
from earmark.model.spec import OTHER
from earmark.parallel import ordered_map

_CALIBRATION_BINS = 10
_RESAMPLES = 2000
_SCORE_DIGITS = 6


@dataclass(frozen=True)
class Prediction:
    file: str
    group: str
    truth: str
    best_class: str
    best_score: float
    label: str
    """What `classify` answers: the best class, or `other`."""
    scores: dict[str, float] = field(default_factory=dict)
    """Of every class. Runs of format 1 did not keep them."""
    more_truths: Sequence[str] = ()
    span_s: Sequence[float] | None = None
    rejected_label: str | None = None
    """The class of an event that a person struck out. Nothing else is known of such a clip."""

    @property
    def truths(self) -> tuple[str, ...]:
        return (self.truth, *self.more_truths)

    @property
    def is_right(self) -> bool:
        """Of a clip with several labels, any one will do."""
        return self.best_class in self.truths


@dataclass(frozen=True)
class ClassScore:
    precision: float | None
    recall: float | None
    clips: int
    answers: int = 0
    """How often it was the best class, which is the count behind `precision`."""


@dataclass(frozen=True)
class ClipScores:
    """The accuracies and the calibration error are over the clips of the classes, not those of `other`."""

    clips: int
    accuracy: float | None
    """With the best class as the answer, as published figures are scored. None if the model has only one."""
    accuracy_with_other: float | None
    """With `other` as a possible, and wrong, answer."""
    calibration_error: float | None
    other_clips: int
    other_recall: float | None
    classes: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]
    """Clips by true class, then by best class. One with several labels is under the one that was found, if any."""
    rejected_clips: int = 0
    rejected_recall: float | None = None
    """The share of the struck-out events that the model does not give the class that was struck out."""


def logits_of(model: Model, features: Features, indices: Indices) -> Floats:
    rows = ordered_map(lambda index: model.scorer.clip_logits(features.of(index)), indices)
    return np.array(list(rows), np.float32).reshape(len(indices), len(model.labels))


def predict(model: Model, features: Features, indices: Indices) -> list[Prediction]:
    clips = features.clips
    return list(ordered_map(lambda at: predict_clip(model, clips[at], features.of(at), clips[at].path.name), indices))


def predict_clip(model: Model, clip: Clip, frames: Floats, file: str) -> Prediction:
    logits = model.scorer.clip_logits(frames)
    result, best = decide(model.file, logits), model.spec.labels[logits.argmax()]
    scores = {label: round(score, _SCORE_DIGITS) for label, score in result.scores.items()}
    answer = (best, round(result.scores[best], 4), result.label, scores)
    return Prediction(file, clip.group, clip.label, *answer, clip.more_labels, clip.span_s, clip.rejected_label)


def prediction_rows(predictions: Sequence[Prediction]) -> list[dict[str, object]]:
    """A row for each clip, with a column for each class. A class that has a column's name gets `_score` after it."""
    has_spans = any(item.span_s for item in predictions)
    has_rejections = any(item.rejected_label for item in predictions)
    rows = []
    for item in predictions:
        row: dict[str, object] = {"file": item.file, "group": item.group, "truth": ",".join(item.truths)}
        row |= {"best_class": item.best_class, "best_score": item.best_score, "label": item.label}
        if has_spans:
            row["onset"], row["offset"] = (round(end_s, 3) for end_s in item.span_s) if item.span_s else (None, None)
        if has_rejections:
            row["rejected_label"] = item.rejected_label
        rows.append(row | {f"{name}_score" if name in row else name: score for name, score in item.scores.items()})
    return rows


def score_clips(predictions: Sequence[Prediction]) -> ClipScores:
    known = [item for item in predictions if item.truth != OTHER]
    labels = sorted({label for item in known for label in (*item.truths, item.best_class)})
    confusion = {truth: dict.fromkeys(labels, 0) for truth in labels}
    for item in known:
        confusion[item.best_class if item.is_right else item.truth][item.best_class] += 1
    answers = Counter(item.best_class for item in known)
    sizes = {label: sum(row.values()) for label, row in confusion.items()}
    classes = {
        label: ClassScore(
            _share(row[label], answers[label]), _share(row[label], sizes[label]), sizes[label], answers[label]
        )
        for label, row in confusion.items()
    }
    right = np.array([item.is_right for item in known])
    scores = np.array([item.best_score for item in known])
    bins = (scores * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    others = [item.label == OTHER for item in predictions if item.truth == OTHER and not item.rejected_label]
    rejected = [item.label != item.rejected_label for item in predictions if item.rejected_label]
    # The best of one class is always right, which is no success.
    has_choice = not any(len(item.scores) == 1 for item in known)
    return ClipScores(
        clips=len(known),
        accuracy=_share(right.sum(), len(known)) if has_choice else None,
        accuracy_with_other=_share(sum(item.label in item.truths for item in known), len(known)),
        calibration_error=_share(np.abs(np.bincount(bins, right - scores)).sum(), len(known)),
        other_clips=len(others),
        other_recall=_share(sum(others), len(others)),
        classes=classes if has_choice else {},
        confusion=confusion,
        rejected_clips=len(rejected),
        rejected_recall=_share(sum(rejected), len(rejected)),
    )


def accuracy_interval(folds: Sequence[Sequence[Prediction]]) -> tuple[float, float]:
    """95% for the mean of the folds' accuracies. Recordings are resampled, since their slices are not independent."""
    rng, means = np.random.default_rng(0), []
    for fold in folds:
        known = [item for item in fold if item.truth != OTHER]
        _, groups = np.unique([item.group for item in known], return_inverse=True)
        right, sizes = np.bincount(groups, [item.is_right for item in known]), np.bincount(groups)
        draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
        means.append([right[draw].sum() / sizes[draw].sum() for draw in draws])
    low, high = np.percentile(np.mean(means, axis=0), [2.5, 97.5])
    return float(low), float(high)


def _share(part: float, whole: int) -> float | None:
    return float(part / whole) if whole else None
