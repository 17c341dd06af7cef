"""Choosing each class's event threshold on validation scenes. earmark and YAMNet are tuned by the same code."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import from_array
from earmark.audio.frontend import log_mel
from earmark.fitting.event_scores import score_events
from earmark.model.events import Event, find_events
from earmark.model.model import Model
from earmark.model.rules import Rule
from recipes.corpus import Corpus
from recipes.soundscapes import RATE_HZ, make_scenes, samples_of

_VALIDATION_SCENES = 80
_CONFIRMATIONS_S = (0, 0.4, 0.9, 1.5)
_FALSE_EVENT_COSTS = {"speech": 0.08, "ambience": 0.08, "esc50": 0.015}
"""What one false event in the validation clips of each kind takes off a class's F1."""


@dataclass(frozen=True)
class Detector:
    labels: list[str]
    step_s: float
    score: Callable[[np.ndarray], np.ndarray]
    """From samples to (steps, classes)."""
    threshold_grid: tuple[float, ...]

    def events(self, scores: np.ndarray, thresholds: list[float], steps: list[int]) -> list[Event]:
        rules = [
            Rule(event_threshold=threshold, min_length_s=count * self.step_s, gap_s=3 * self.step_s)
            for threshold, count in zip(thresholds, steps, strict=True)
        ]
        return find_events(scores, self.labels, rules, self.step_s)


def earmark_detector(model: Model) -> Detector:
    def score(samples: np.ndarray) -> np.ndarray:
        frames = log_mel(model.spec.front_end, from_array(samples, RATE_HZ))
        return model.scorer.step_scores(frames)

    return Detector(model.labels, model.spec.step_s, score, (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95))


def tune(detector: Detector, corpus: Corpus) -> tuple[list[float], list[int]]:
    """For each class, the threshold and the steps that give the best segment F1, less the cost of its false events."""
    others = corpus.other("validation")
    ambiences = [corpus.clips[index] for index in others if corpus.kinds[index] == "ambience"]
    scenes = make_scenes([corpus.clips[index] for index in corpus.calibration()], ambiences, _VALIDATION_SCENES)
    scene_scores = [detector.score(scene.samples) for scene in scenes]
    quiet = [
        (_FALSE_EVENT_COSTS[corpus.kinds[index]], detector.score(samples_of(corpus.clips[index])))
        for index in others
        if corpus.kinds[index] in _FALSE_EVENT_COSTS
    ]
    step_counts = sorted({max(1, round(seconds / detector.step_s)) for seconds in _CONFIRMATIONS_S})

    def merit(column: int, threshold: float, steps: int) -> float:
        label = detector.labels[column]
        choice = (
            [threshold if other == label else math.inf for other in detector.labels],
            [steps] * len(detector.labels),
        )
        pairs = [
            ([event for event in scene.events if event.label == label], detector.events(scores, *choice))
            for scene, scores in zip(scenes, scene_scores, strict=True)
        ]
        costs = [
            cost * len(detector.events(scores, *choice))
            for cost, scores in quiet
            if scores[:, column].max() >= threshold
        ]
        return (score_events(pairs).segments.f1 or 0) - sum(costs)

    choices = list(itertools.product(detector.threshold_grid, step_counts))
    best = [max(choices, key=lambda choice: merit(column, *choice)) for column in range(len(detector.labels))]
    return [threshold for threshold, _ in best], [steps for _, steps in best]
