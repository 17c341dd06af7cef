"""What a caller may change about how events are found."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

from earmark.errors import EarmarkError
from earmark.model.file import ModelFile
from earmark.model.rules import Rule

Threshold = float | Mapping[str, float] | None


@dataclass(frozen=True)
class DetectOptions:
    threshold: Threshold = None
    """The score that an event must reach, for every class or by class, in place of the model's own."""
    labels: Iterable[str] | None = None
    """The classes to find; all of them unless given."""
    calibration_db: float = 0.0
    """Added to every level."""

    def __post_init__(self) -> None:
        given = self.threshold
        for value in given.values() if isinstance(given, Mapping) else [] if given is None else [given]:
            if not isinstance(value, Real) or not 0 < float(value) <= 1:
                raise EarmarkError(f"the threshold is {value!r}; it must be a number above 0 and at most 1")
        if not isinstance(self.calibration_db, Real) or not math.isfinite(self.calibration_db):
            raise EarmarkError("the calibration must be a number of decibels")
        if self.labels is not None:
            one = isinstance(self.labels, str) or not isinstance(self.labels, Iterable)
            object.__setattr__(self, "labels", [self.labels] if one else list(self.labels))  # an iterator runs out

    def rules(self, file: ModelFile) -> dict[str, Rule]:
        """The rule of each class that was asked for, in the model's order."""
        spec, given = file.spec, self.threshold
        by_name = given if isinstance(given, Mapping) else {} if given is None else dict.fromkeys(spec.labels, given)
        thresholds = {spec.find_label(name): float(value) for name, value in by_name.items()}
        wanted = spec.labels if self.labels is None else {spec.find_label(name) for name in self.labels}
        return {
            # Evidence would let in events that never reach the score that was asked for.
            label: replace(rule, event_threshold=thresholds[label], evidence_s=None) if label in thresholds else rule
            for label, rule in zip(spec.labels, file.rules, strict=True)
            if label in wanted
        }
