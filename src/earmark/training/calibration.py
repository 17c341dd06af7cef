"""Making scores mean what they say, and choosing thresholds, on validation clips."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from earmark.audio.blocks import Floats, from_array
from earmark.audio.frontend import log_mel, mean_square
from earmark.data.clips import slice_weights
from earmark.data.features import Features, Indices
from earmark.fitting.clip_scores import logits_of
from earmark.model.file import ModelFile
from earmark.model.model import Model
from earmark.model.rules import FAINT_PENALTY
from earmark.model.spec import OTHER
from earmark.training.generated import RATE_HZ, coloured_noise, mains_hum

DEFAULT_THRESHOLD = 0.3
DEFAULT_EVENT_THRESHOLD = 0.5
DEFAULT_FAINT_DBFS = -80.0
_HIGHEST_THRESHOLD = 0.85
_EDGE_WIDTH = 0.1
_SCORE_MARGIN = 0.1
_LEVEL_MARGIN_DB = 6
_QUIET_ROOM_DBFS = -48.0  # no level above this is ever ruled out as faint
_PROBE_SEED, _PROBE_CLIPS, _PROBE_SAMPLES = 2**20, 400, 3 * RATE_HZ  # a seed that the training noise does not use
_ANSWER_WEIGHT = 10
_PRIOR_WEIGHT = 30  # holds the fit near no change when there are few clips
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
    """Platt scaling of every class's logit on every clip, so that a score of 0.8 is right four times in five."""
    truths = np.array([features.clips[index].label for index in indices])
    logits, targets, weights = (
        torch.tensor(values, dtype=torch.float64)
        for values in (
            logits_of(model, features, indices),
            truths[:, None] == model.labels,
            _balance(features, indices)[:, None],
        )
    )
    # A window that was ruled out as faint says nothing about the network's scale.
    weights = weights * (logits.amax(dim=1, keepdim=True) > -FAINT_PENALTY / 2)
    # The best class's score is the one that users read, so it counts as much as ten others.
    is_answer = (logits == logits.amax(dim=1, keepdim=True)) & torch.from_numpy(truths != OTHER)[:, None]
    weights = weights * (1 + _ANSWER_WEIGHT * is_answer)
    change = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        errors = functional.binary_cross_entropy_with_logits(
            logits * change[0].exp() + change[1], targets, weights, reduction="sum"
        )
        total = errors + _PRIOR_WEIGHT * change.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return change[0].exp().item(), change[1].item()


def with_thresholds(model: Model, features: Features, indices: Indices) -> ModelFile:
    """Choose each class's thresholds from the validation clips, and keep generated hum and faint noise below them."""
    spec, rng = model.spec, np.random.default_rng(_PROBE_SEED)

    def probe(samples: Floats, level_dbfs: float) -> Floats:
        """In 16 bits, whose rounding makes a buzz of faint hum."""
        return log_mel(
            spec.front_end, from_array(np.int16((samples * 10 ** (level_dbfs / 20) * 2**15).round()), RATE_HZ)
        )

    faint_levels = rng.uniform(DEFAULT_FAINT_DBFS, _QUIET_ROOM_DBFS, _PROBE_CLIPS)
    faint = (
        probe(
            mains_hum(rng, _PROBE_SAMPLES) if at % 2 else coloured_noise(rng, _PROBE_SAMPLES, rng.uniform(0, 2)),
            level_dbfs,
        )
        for at, level_dbfs in enumerate(faint_levels)
    )
    hums = [
        probe(mains_hum(rng, _PROBE_SAMPLES), level_dbfs)
        for level_dbfs in rng.uniform(_QUIET_ROOM_DBFS, -20, _PROBE_CLIPS)
    ]
    others = (features.of(index) for index in indices if features.clips[index].label == OTHER)
    thresholds = np.maximum(
        _clip_thresholds(model, features, indices), _best_scores(model, hums).max(axis=0) + _SCORE_MARGIN
    )
    event_thresholds = np.maximum(_event_scores(model, others, 0.99), _event_scores(model, hums, 1) + _SCORE_MARGIN)
    mistaken = _best_scores(model, faint) + _SCORE_MARGIN > np.minimum(thresholds, DEFAULT_EVENT_THRESHOLD)
    mistaken_levels = np.where(mistaken, faint_levels[:, None] + _LEVEL_MARGIN_DB, DEFAULT_FAINT_DBFS)
    chosen = zip(
        model.file.rules,
        thresholds.clip(max=_HIGHEST_THRESHOLD).round(3).tolist(),
        event_thresholds.clip(DEFAULT_EVENT_THRESHOLD, _HIGHEST_THRESHOLD).astype(float).round(3).tolist(),
        mistaken_levels.max(axis=0).clip(max=_QUIET_ROOM_DBFS).round().tolist(),
        strict=True,
    )
    rules = [
        replace(rule, clip_threshold=clip, event_threshold=event, faint_dbfs=faint)
        for rule, clip, event, faint in chosen
    ]
    return replace(model.file, rules=tuple(rules))


def _clip_thresholds(model: Model, features: Features, indices: Indices) -> NDArray[np.float64]:
    """Each weighs the share of right answers that it loses against the share of `other` that it lets through."""
    scores = model.file.head.scores(logits_of(model, features, indices))
    truths = np.array([features.clips[index].label for index in indices])
    known, best = truths != OTHER, scores.argmax(axis=1)
    worth = np.full(len(indices), -1 / max(1, (~known).sum()))
    worth[known] = _balance(features, indices[known]) / known.sum() * (np.array(model.labels)[best] == truths)[known]
    grid = np.arange(DEFAULT_THRESHOLD, _HIGHEST_THRESHOLD, 0.01)
    # A soft edge, so that a threshold is not fitted to the gap between two clips.
    passes = 0.5 + 0.5 * np.tanh((scores.max(axis=1)[:, None] - grid) / _EDGE_WIDTH)
    return grid[
        [(worth[best == column] @ passes[best == column]).round(3).argmax() for column in range(len(model.labels))]
    ]


def _best_scores(model: Model, clips: Iterable[Floats]) -> Floats:
    """Each clip's score for its best class, and 0 for the rest."""
    scores = model.file.head.scores(np.array([model.scorer.clip_logits(frames) for frames in clips]))
    return np.asarray(scores * (scores == scores.max(axis=1, keepdims=True)))


def _event_scores(model: Model, clips: Iterable[Floats], quantile: float) -> NDArray[np.float64]:
    """For each class, the threshold at which that share of the clips would have no event."""
    spec, confirmed = model.spec, []
    steps = [rule.needed_steps(spec.step_s) for rule in model.file.rules]
    for frames in clips:
        ranked = -np.sort(-model.scorer.step_scores(frames), axis=0)
        confirmed.append(ranked[np.minimum(steps, len(ranked)) - 1, np.arange(len(spec.labels))])
    return np.asarray(np.quantile(confirmed, quantile, axis=0) if confirmed else np.zeros(len(spec.labels)))


def _balance(features: Features, indices: Indices) -> NDArray[np.float64]:
    """Weights of mean 1, equal over classes, with a recording's many slices counting for less."""
    clips = [features.clips[index] for index in indices]
    weights = slice_weights(clips)
    _, classes = np.unique([clip.label for clip in clips], return_inverse=True)
    weights /= np.bincount(classes, weights)[classes]
    return np.asarray(weights / weights.mean())
