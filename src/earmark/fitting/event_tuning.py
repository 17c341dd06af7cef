"""Choosing each class's rule from scores that are already computed, so that any detector is tuned by the same code."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip
from earmark.fitting.event_scores import SEGMENT_S, Span
from earmark.model.events import event_steps
from earmark.model.rules import Rule

THRESHOLDS = tuple(np.round(1 / (1 + np.exp(-np.arange(-1, 4.6, 0.2))), 3).tolist())
_MIN_LENGTHS_S, _BRIEF_MIN_LENGTHS_S = (0, 0.4, 0.75, 1.1, 1.5), (0, 0.4)
_HOLD_RATIOS = (0.35, 0.55, 0.75)
_PAUSE_S = 4.0
"""Between joined recordings, and longer than any rule's gap."""
_LOGIT_SHIFTS = (-0.6, -0.3, 0, 0.3, 0.6)
_EVIDENCE_MARGIN, _LEAST_EVIDENCE_S = 1.5, 3.0
_HOURS_FOR_EVIDENCE = 1.0
_CLIPS_FOR_RECALL = 20


def _joined(parts: Iterable[NDArray[np.floating]], step_s: float) -> Floats:
    pause = np.zeros(math.ceil(_PAUSE_S / step_s), np.float32)
    return np.concatenate([pause, *itertools.chain.from_iterable((part, pause) for part in parts)], dtype=np.float32)


class Negatives:
    """One class's step scores in recordings that do not hold it."""

    def __init__(self, recordings: Sequence[Floats], step_s: float) -> None:
        self.step_s, self.hours = step_s, sum(map(len, recordings)) * step_s / 3600
        scores = _joined(recordings, step_s)
        # A few hours hold few false events, so near misses count in part: the scores are also tried higher and lower.
        self._variants = scores / (scores + (1 - scores) * np.exp(-np.array(_LOGIT_SHIFTS, np.float32))[:, None])

    def per_hour(self, rule: Rule) -> tuple[float, float]:
        """False events, and the minutes inside them."""
        found = [event_steps(scores, rule, self.step_s) for scores in self._variants]
        count, steps = np.mean([(len(first), (last - first + 1).sum()) for first, last in found], axis=0)
        hours = self.hours or math.inf
        return float(count / hours), float(steps * self.step_s / 60 / hours)


class Positives:
    """One class's step scores in recordings whose events are labelled, and in clips that hold it somewhere."""

    def __init__(
        self, recordings: Sequence[tuple[Floats, Sequence[Span]]], step_s: float, clips: Sequence[Floats] = ()
    ) -> None:
        self._clip_scores = _joined(clips, step_s)
        self._clip_ends = np.cumsum([len(scores) + math.ceil(_PAUSE_S / step_s) for scores in clips])
        self._step_s, self._scores = step_s, _joined((scores for scores, _ in recordings), step_s)
        self._times_s, truths, at = np.zeros(len(self._scores)), [], 0
        # Each recording starts on a segment's edge of one long time line.
        start_s, pause = 0.0, math.ceil(_PAUSE_S / step_s)
        for scores, events in recordings:
            at, start_s = at + pause, math.ceil(start_s / SEGMENT_S + 1) * SEGMENT_S
            self._times_s[at : at + len(scores)] = start_s + np.arange(len(scores)) * step_s
            truths += [(start_s + event.onset, start_s + event.offset) for event in events]
            at, start_s = at + len(scores), start_s + len(scores) * step_s
        self._segment_count = math.ceil(start_s / SEGMENT_S) + 1
        self._truth = self._segments(*np.reshape(truths, (-1, 2)).T)

    def recall_and_excess(self, rule: Rule) -> tuple[float, float]:
        """The segments rightly and wrongly marked, each as a share of those that are labelled.

        With enough clips, the share of them that raise an event counts as half of the recall.
        """
        first, last = event_steps(self._scores, rule, self._step_s)
        found = self._segments(self._times_s[first] - self._step_s / 2, self._times_s[last] + self._step_s / 2)
        labelled = max(1, int(self._truth.sum()))
        recall = (found & self._truth).sum() / labelled
        if len(self._clip_ends) >= _CLIPS_FOR_RECALL:
            raising = np.searchsorted(self._clip_ends, event_steps(self._clip_scores, rule, self._step_s)[0], "right")
            recall = (recall + len(set(raising)) / len(self._clip_ends)) / 2
        return float(recall), float((found & ~self._truth).sum() / labelled)

    def _segments(self, onsets_s: NDArray[np.float64], offsets_s: NDArray[np.float64]) -> NDArray[np.bool_]:
        opened, closed = (
            np.bincount(edges.astype(int), minlength=self._segment_count + 1)
            for edges in (np.floor(onsets_s / SEGMENT_S), np.ceil(offsets_s / SEGMENT_S))
        )
        return np.asarray(np.cumsum(opened - closed) > 0)


@dataclass(frozen=True)
class Tuning:
    """How recall is traded against false events. A cost is taken off a merit in which full recall is worth 1."""

    false_event_cost: float = 0.06
    """For one an hour."""
    false_minute_cost: float = 0.1
    """For one minute an hour inside false events."""
    excess_cost: float = 0.2
    """For marking as many wrong segments as there are labelled ones."""
    false_events_per_hour: float = 0.7
    """What each class is allowed in any case, so that none falls silent because its labelled events were hard."""
    own_rates_per_hour: Mapping[str, float] = field(default_factory=dict)
    """In place of that, for some of the classes that have no labelled events."""


def tune_rules(
    rules: Mapping[str, Rule],
    labelled: Sequence[tuple[Floats, Sequence[Span]]],
    clips: Sequence[tuple[Floats, Clip]],
    step_s: float,
    tuning: Tuning,
) -> list[Rule]:
    """Scores are (steps, classes), in the order of `rules`. A clip is a negative of each class that it rules out."""
    tuned = []
    for column, (label, rule) in enumerate(rules.items()):
        negatives = Negatives([scores[:, column] for scores, clip in clips if clip.rules_out(label)], step_s)
        own = [(scores[:, column], [event for event in events if event.label == label]) for scores, events in labelled]
        if any(events for _, events in own):
            holding = [scores[:, column] for scores, clip in clips if label in clip.labels]
            found = best_rule(rule, Positives(own, step_s, holding), negatives, tuning)
        else:
            found = rule_for_rate(rule, negatives, tuning.own_rates_per_hour.get(label, tuning.false_events_per_hour))
        tuned.append(with_evidence(found, negatives) if negatives.hours >= _HOURS_FOR_EVIDENCE else found)
    return tuned


def best_rule(rule: Rule, positives: Positives, negatives: Negatives, tuning: Tuning) -> Rule:
    """`rule` with the threshold, minimum length and hold ratio that are worth most."""

    def merit(candidate: Rule) -> float:
        (recall, excess), (events, minutes) = positives.recall_and_excess(candidate), negatives.per_hour(candidate)
        faults = tuning.excess_cost * excess + tuning.false_event_cost * events + tuning.false_minute_cost * minutes
        return recall - faults

    # A class that starts with no minimum length is brief, and a single bark or shot must stay an event.
    choices = itertools.product(THRESHOLDS, _MIN_LENGTHS_S if rule.min_length_s else _BRIEF_MIN_LENGTHS_S, _HOLD_RATIOS)
    best = max(
        (replace(rule, event_threshold=bar, min_length_s=length_s, hold_ratio=hold) for bar, length_s, hold in choices),
        key=merit,
    )
    lowest = replace(best, event_threshold=min(best.event_threshold, rule.event_threshold))
    allowed = rule_for_rate(lowest, negatives, tuning.false_events_per_hour)
    return min(best, allowed, key=lambda found: found.event_threshold)


def rule_for_rate(rule: Rule, negatives: Negatives, events_per_hour: float) -> Rule:
    """`rule` with its threshold raised until false events are that rare."""
    candidates = [rule, *(replace(rule, event_threshold=bar) for bar in THRESHOLDS if bar > rule.event_threshold)]
    return next((found for found in candidates if negatives.per_hour(found)[0] <= events_per_hour), candidates[-1])


def with_evidence(rule: Rule, negatives: Negatives) -> Rule:
    """Let a long sound that never reaches the threshold become an event, on more evidence than any negative gave."""
    evidence_s, faults = _LEAST_EVIDENCE_S, negatives.per_hour(rule)
    while negatives.per_hour(replace(rule, evidence_s=evidence_s / _EVIDENCE_MARGIN)) > faults:
        evidence_s *= 1.25
    return replace(rule, evidence_s=round(evidence_s, 1))
