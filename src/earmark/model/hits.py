"""The best stretches in one class's scores. Unlike events they need no threshold: each ends below its own peak."""

import math
from typing import NamedTuple

import numpy as np

from earmark.audio.blocks import Floats, flag_last
from earmark.model.scorer import Scorer, TimedFrames
from earmark.model.steps import StepScorer

_LEAST_DROP, _MOST_DROP = 0.5, 4.0  # in logits; between these it ends halfway down to the recording's usual score
_GAP_STEPS, _REACH_STEPS = 3, 160


class Peak(NamedTuple):
    logit: float
    first_step: int
    last_step: int


class Candidate(NamedTuple):
    logit: float
    onset: float
    offset: float

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit / 2)


def find_candidates(scorer: Scorer, frames: TimedFrames, count: int) -> list[Candidate]:
    """The best stretches for a model's first class. It keeps one number for each step, or 80 kB an hour."""
    head, step_s = scorer.file.head, scorer.file.spec.step_s
    steps, logits = StepScorer(scorer.file, scorer.encode), []
    for block, last in flag_last(iter(frames)):
        for part in steps.feed(block, last=last):
            logits.append((part.logits + head.frame_logits(part.embeddings))[:, 0] / 2)
    step_count = math.ceil(frames.heard_s / step_s + 0.5)
    return [
        Candidate(
            logit,
            frames.timing.onset_s(max(0.0, (first - 0.5) * step_s)),
            frames.timing.offset_s(min(frames.heard_s, (final + 0.5) * step_s)),
        )
        for logit, first, final in (best_peaks(np.concatenate(logits)[:step_count], count) if logits else [])
    ]


def best_peaks(logits: Floats, count: int) -> list[Peak]:
    """Up to `count` stretches that do not touch, the highest first. Each reaches up to 30 s from its peak."""
    padded = np.pad(logits, 1, constant_values=-np.inf)
    summits = np.flatnonzero((logits > padded[:-2]) & (logits >= padded[2:]))
    usual, taken, peaks = float(np.percentile(logits, 25)), np.zeros(len(logits), bool), list[Peak]()
    for summit in summits[np.argsort(-logits[summits], kind="stable")]:
        if len(peaks) == count:
            break
        if taken[summit]:
            continue
        bar = logits[summit] - np.clip((logits[summit] - usual) / 2, _LEAST_DROP, _MOST_DROP)
        first, last = summit - _reach(logits[summit::-1], bar), summit + _reach(logits[summit:], bar)
        if not taken[first : last + 1].any():  # or else it is only the shoulder of a higher one
            peaks.append(Peak(float(logits[summit]), int(first), int(last)))
        taken[first : last + 1] = True
    return peaks


def _reach(logits: Floats, bar: float) -> int:
    """The last step of the run that `logits` begin with."""
    held = np.flatnonzero(logits[:_REACH_STEPS] >= bar)
    return int(held[np.argmax(np.diff(held, append=2 * _REACH_STEPS) > _GAP_STEPS + 1)])
