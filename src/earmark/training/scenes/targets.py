"""What a network should answer for a scene: which classes are heard, when, and which nobody knows about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip
from earmark.training.scenes.bank import Bank

CLEAR_SHARE = 0.2
"""A sound with this share of the scene counts as fully present."""
_AUDIBLE_SHARE = 0.02


@dataclass(frozen=True)
class TeacherClass:
    """Lets the teacher say whether a class sounds, in the clips that may hold it."""

    columns: Sequence[int]
    sure_score: float
    """The best of those columns' scores at which the class counts as fully present."""


class Targets(NamedTuple):
    """Each is (scenes, classes), and `steps` is (scenes, classes, steps)."""

    shares: Floats
    window: Floats
    steps: Floats
    known: Floats
    """0 for a class that may sound in the scene without a label."""
    timed: Floats
    """0 where the teacher gave the answer, since it does not say when."""


class Labeller:
    """A label that is not among `labels` counts as `other`."""

    def __init__(self, clips: Sequence[Clip], labels: Sequence[str], taught: Mapping[str, TeacherClass]) -> None:
        columns = {label: column for column, label in enumerate(labels)}
        # The last row stands for a sound that a scene lacks.
        self._holds, self._may_hold = np.zeros((2, len(clips) + 1, len(labels)), np.float32)
        for row, clip in enumerate(clips):
            self._holds[row] = [label in clip.labels for label in labels]
            self._may_hold[row] = [not clip.rules_out(label) for label in labels]
        self._taught = {columns[label]: known for label, known in taught.items() if label in columns}

    def targets(self, scenes: Bank) -> Targets:
        holds, window_shares = self._holds[scenes["clips"]], scenes["window_shares"].astype(np.float32)
        shares = np.einsum("nsc,ns->nc", holds, window_shares)
        window = (shares / CLEAR_SHARE).clip(max=1)
        steps = (holds.transpose(0, 2, 1) @ scenes["step_shares"].astype(np.float32) / CLEAR_SHARE).clip(max=1)
        doubted = self._may_hold[scenes["clips"]] * (1 - holds)
        timed = ((np.einsum("nsc,ns->nc", doubted, window_shares) < _AUDIBLE_SHARE) | (window == 1)).astype(np.float32)
        known = timed.copy()
        for column, taught in self._taught.items():
            scores = scenes["teacher_scores"][:, taught.columns].astype(np.float32).max(axis=1)
            heard = ((scores / taught.sure_score - 1 / 3) * 1.5).clip(0, 1) * (1 - timed[:, column])
            window[:, column], known[:, column] = np.maximum(window[:, column], heard), 1
        return Targets(shares, window, steps, known, timed)
