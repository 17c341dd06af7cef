"""Making a clip's scores mean what they say, and choosing its thresholds, from logits on validation clips."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip, slice_weights
from earmark.model.spec import OTHER

_HIGHEST_THRESHOLD = 0.85
_EDGE_WIDTH = 0.1
_ANSWER_WEIGHT = 10
_PRIOR_WEIGHT = 10  # holds the fit near no change when there are few clips
_NEWTON_STEPS = 30


def fit_scale_and_shift(logits: Floats, clips: Sequence[Clip], labels: Sequence[str]) -> tuple[float, float]:
    """Platt scaling of every class's logit on every clip, so that a score of 0.8 is right four times in five."""
    present, absent = _truths(clips, labels)
    # The best class's score is the one that users read, so it counts as much as ten others.
    is_answer = (logits == logits.max(axis=1, keepdims=True)) & present.any(axis=1, keepdims=True)
    weights = (_balance(clips, labels)[:, None] * (present | absent) * (1 + _ANSWER_WEIGHT * is_answer)).ravel()
    inputs, unchanged = np.stack([logits.ravel(), np.ones(logits.size)]), np.array([1.0, 0.0])
    fitted = np.zeros(2)  # from here Newton's steps do not overshoot, however sure the logits are
    for _ in range(_NEWTON_STEPS):
        scores = 0.5 + 0.5 * np.tanh(fitted @ inputs / 2)
        slope = inputs @ (weights * (scores - present.ravel())) + _PRIOR_WEIGHT * (fitted - unchanged)
        curvature = (inputs * weights * scores * (1 - scores)) @ inputs.T + _PRIOR_WEIGHT * np.eye(2)
        fitted -= np.linalg.solve(curvature, slope)
    return max(0.05, float(fitted[0])), float(fitted[1])


def clip_thresholds(scores: Floats, clips: Sequence[Clip], labels: Sequence[str], lowest: float) -> list[float]:
    """Each weighs the share of right answers that it loses against the share of `other` that it lets through."""
    present, absent = _truths(clips, labels)
    rows, best, is_class = np.arange(len(clips)), scores.argmax(axis=1), present.any(axis=1)
    worth = absent[rows, best] / -max(1, int((~is_class).sum()))
    class_clips = [clips[row] for row in rows[is_class]]
    worth[is_class] = _balance(class_clips, labels) / len(class_clips) * present[rows, best][is_class]
    grid = np.arange(lowest, _HIGHEST_THRESHOLD, 0.01)
    # A soft edge, so that a threshold is not fitted to the gap between two clips.
    passes = 0.5 + 0.5 * np.tanh((scores.max(axis=1)[:, None] - grid) / _EDGE_WIDTH)
    merits = [worth[best == column] @ passes[best == column] for column in range(len(labels))]
    return [round(float(grid[merit.round(3).argmax()]), 2) for merit in merits]


def _truths(clips: Sequence[Clip], labels: Sequence[str]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which classes each clip is known to hold, and which it is known not to."""
    present = np.array([[label in clip.labels for label in labels] for clip in clips])
    return present, np.array([[clip.rules_out(label) for label in labels] for clip in clips])


def _balance(clips: Sequence[Clip], labels: Sequence[str]) -> NDArray[np.float64]:
    """Weights of mean 1, equal over classes, with a recording's many slices counting for less."""
    weights = slice_weights(clips)
    _, classes = np.unique([clip.label if clip.label in labels else OTHER for clip in clips], return_inverse=True)
    weights /= np.bincount(classes, weights)[classes]
    return np.asarray(weights / weights.mean())
