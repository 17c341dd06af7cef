"""How well detected events match labelled ones, by the definitions of sed_eval (Mesaros, Heittola and Virtanen)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

SEGMENT_S = 1.0
COLLAR_S = 0.25


class Span(Protocol):
    @property
    def onset(self) -> float: ...
    @property
    def offset(self) -> float: ...
    @property
    def label(self) -> str: ...


@dataclass(frozen=True)
class Matches:
    precision: float | None
    recall: float | None
    f1: float | None
    detected: int
    labelled: int

    @classmethod
    def of(cls, hits: int, detected: int, labelled: int) -> Matches:
        return cls(
            hits / detected if detected else None,
            hits / labelled if labelled else None,
            2 * hits / (detected + labelled) if detected + labelled else None,
            detected,
            labelled,
        )


@dataclass(frozen=True)
class EventScores:
    segments: Matches
    """Over one-second segments."""
    segment_error_rate: float | None
    onsets: Matches
    """An event matches one of its class that starts within 0.25 s."""
    classes: dict[str, Matches]
    """Over one-second segments."""


def score_events(recordings: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> EventScores:
    """Takes each recording's labelled and detected events."""
    by_class: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3, int))
    onset_counts, errors = np.zeros(3, int), 0
    for labelled, detected in recordings:
        truth, found = _segments(labelled), _segments(detected)
        for column, cells in enumerate((truth & found, found, truth)):
            for label, count in Counter(label for label, _ in cells).items():
                by_class[label][column] += count
        missed, false = (Counter(second for _, second in cells) for cells in (truth - found, found - truth))
        errors += (missed | false).total()  # a miss and a false alarm in one segment are one substitution
        onset_counts += (_onset_hits(labelled, detected), len(detected), len(labelled))
    totals = sum(by_class.values(), np.zeros(3, int)).tolist()
    return EventScores(
        Matches.of(*totals),
        errors / totals[2] if totals[2] else None,
        Matches.of(*onset_counts.tolist()),
        {label: Matches.of(*by_class[label].tolist()) for label in sorted(by_class)},
    )


def _segments(events: Sequence[Span]) -> set[tuple[str, int]]:
    """A point label lies in one segment, even on a whole second, where sed_eval would lose it."""
    return {
        (event.label, second)
        for event in events
        for first in [math.floor(event.onset / SEGMENT_S)]
        for second in range(first, max(first + 1, math.ceil(event.offset / SEGMENT_S)))
    }


def _onset_hits(labelled: Sequence[Span], detected: Sequence[Span]) -> int:
    """With one collar for all, pairing off in order finds the most matches."""
    truth, found = (sorted((event.label, event.onset) for event in events) for events in (labelled, detected))
    hits = 0
    while truth and found:
        if truth[-1][0] == found[-1][0] and abs(truth[-1][1] - found[-1][1]) <= COLLAR_S:
            hits += 1
            del truth[-1], found[-1]
        else:
            (truth if truth[-1] > found[-1] else found).pop()
    return hits
