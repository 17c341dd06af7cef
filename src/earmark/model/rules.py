"""The rules: from a class's scores to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats

NEVER_FAINT_DBFS = -200.0
SILENCE_DBFS = -90.0
"""One step of 16-bit audio."""
FAINT_PENALTY = 20
"""An encoder cannot hear level, so a window that is too faint has all its logits lowered by this."""


@dataclass(frozen=True)
class Rule:
    """One class's rule. A run lasts while the score holds; it becomes an event by its strength or by its evidence."""

    clip_threshold: float = 0.3
    """The score below which a clip is `other`."""
    event_threshold: float = 0.5
    min_length_s: float = 0.0
    """For how long in all a run must reach `event_threshold`. A bang needs one step, an engine several."""
    gap_s: float = 0.56
    """The longest drop below the hold bar that a run bridges."""
    hold_ratio: float = 0.35
    """The hold bar, as a share of `event_threshold`."""
    faint_dbfs: float = SILENCE_DBFS
    """The level below which a window that sounds like this class counts as nothing."""
    evidence_s: float | None = None
    """A run is also an event once its scores' height above the hold bar, times seconds, adds up to this."""

    @property
    def hold_bar(self) -> float:
        return self.event_threshold * self.hold_ratio

    def needed_steps(self, step_s: float) -> int:
        return max(1, round(self.min_length_s / step_s))

    def gap_steps(self, step_s: float) -> int:
        return round(self.gap_s / step_s)


def faint_mean_squares(rules: Sequence[Rule]) -> Floats:
    return np.array([10 ** (rule.faint_dbfs / 10) for rule in rules], np.float32)
