"""Making scores mean what they say, and choosing thresholds, on validation clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from earmark.data.features import Features, Indices
from earmark.evaluation.clips import logits_of
from earmark.frontend import mean_square
from earmark.model.model import Model
from earmark.model.moments import MomentScorer
from earmark.model.spec import OTHER, Spec
from earmark.model.windows import to_scores

DEFAULT_THRESHOLD = 0.3
DEFAULT_EVENT_THRESHOLD = 0.5
_HIGHEST_THRESHOLD = 0.6
_HIGHEST_EVENT_THRESHOLD = 0.85
_OTHER_RECALL = 0.93
_PRIOR_CLIPS = 3  # holds the fit near no change when there are few clips
_BRIEF_S, _SUSTAINED_STEPS = 0.75, 5
_CLIPS_MEASURED = 50


def event_steps(features: Features, indices: Indices, labels: Sequence[str]) -> list[int]:
    """One step confirms a class whose clips are loud only briefly. The others need about a second."""
    loud_s: dict[str, list[float]] = {label: [] for label in labels}
    for index in np.random.default_rng(0).permutation(indices):
        durations = loud_s.get(features.clips[index].label)
        if durations is not None and len(durations) < _CLIPS_MEASURED:
            power = mean_square(features.front_end, features.of(index))
            durations.append((power > power.max() / 10).sum() * features.front_end.hop_s)
    return [1 if np.percentile(loud_s[label], 25) < _BRIEF_S else _SUSTAINED_STEPS for label in labels]


def fit_scale_and_shift(model: Model, features: Features, indices: Indices) -> tuple[float, float]:
    """Platt scaling of the best class's logit, so that a score of 0.8 is right four times in five."""
    known = np.array([index for index in indices if features.clips[index].label != OTHER], np.int64)
    logits = logits_of(model, features, known)
    right = np.array(model.labels)[logits.argmax(axis=1)] == [features.clips[index].label for index in known]
    best, targets, weights = (
        torch.tensor(values, dtype=torch.float64) for values in (logits.max(axis=1), right, _balance(features, known))
    )
    change = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        errors = functional.binary_cross_entropy_with_logits(
            best * change[0].exp() + change[1], targets, weights, reduction="sum"
        )
        total = errors + _PRIOR_CLIPS * change.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return change[0].exp().item(), change[1].item()


def with_thresholds(model: Model, features: Features, indices: Indices) -> Spec:
    """Raise the default thresholds until nearly all validation clips of `other` stay below them."""
    spec = model.spec
    others = np.array([index for index in indices if features.clips[index].label == OTHER], np.int64)
    if not len(others):
        return spec
    best_scores = to_scores(spec, logits_of(model, features, others)).max(axis=1)
    threshold = np.clip(np.quantile(best_scores, _OTHER_RECALL), DEFAULT_THRESHOLD, _HIGHEST_THRESHOLD)
    confirmed = []
    for index in others:
        ranked = -np.sort(-MomentScorer(spec, model.runner).feed(features.of(index), last=True), axis=0)
        confirmed.append(ranked[np.minimum(spec.event_steps, len(ranked)) - 1, np.arange(len(spec.labels))])
    event_thresholds = np.quantile(confirmed, 0.99, axis=0).clip(DEFAULT_EVENT_THRESHOLD, _HIGHEST_EVENT_THRESHOLD)
    return replace(
        spec,
        thresholds=[round(float(threshold), 3)] * len(spec.labels),
        event_thresholds=[round(value, 3) for value in event_thresholds.tolist()],
    )


def _balance(features: Features, indices: Indices) -> NDArray[np.float64]:
    """Weights of mean 1, equal over classes, with a recording's many slices counting for less."""
    clips = [features.clips[index] for index in indices]
    slices = Counter((clip.group, clip.label) for clip in clips)
    weights = np.array([slices[clip.group, clip.label] ** -0.5 for clip in clips])
    _, classes = np.unique([clip.label for clip in clips], return_inverse=True)
    weights /= np.bincount(classes, weights)[classes]
    return np.asarray(weights / weights.mean())
