"""What `train` and `crossval` share: from a data set and its test clips to a checked plan."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark.data.clips import DataSet, class_names
from earmark.data.features import Indices, load_features
from earmark.data.seen import was_seen
from earmark.data.splits import apart_from, hold_out
from earmark.errors import DataError, EarmarkError, ModelError, listed, warn
from earmark.model.file import ModelFile
from earmark.model.spec import OTHER, Spec
from earmark.training.architectures import ARCHITECTURES, FINE_TUNING, Architecture
from earmark.training.generated import noise_clips
from earmark.training.trainer import Plan

MIN_CLIPS_PER_CLASS = 5
_VALIDATION_PARTS = 10


@dataclass(frozen=True)
class Settings:
    architecture: str = "compact"
    epochs: int | None = None
    seed: int = 0
    start: ModelFile | None = None

    def resolve(self) -> Architecture:
        if self.architecture not in ARCHITECTURES:
            raise EarmarkError(
                f"there is no architecture '{self.architecture}'; choose from {', '.join(ARCHITECTURES)}"
            )
        architecture = ARCHITECTURES[self.architecture]
        if self.start:
            if not self.start.weights or self.start.spec.architecture != self.architecture:
                raise ModelError("--from starts a 'compact' network from a 'compact' model, and no others")
            architecture = replace(architecture, front_end=self.start.spec.front_end, schedule=FINE_TUNING)
        return replace(
            architecture, schedule=replace(architecture.schedule, epochs=self.epochs or architecture.schedule.epochs)
        )


class Experiment:
    def __init__(self, data: DataSet, settings: Settings, cache: Path | None = None) -> None:
        self.architecture, self._settings, self._data = settings.resolve(), settings, data
        self.clips = data.clips
        if not self.architecture.mixing and any(clip.label == OTHER for clip in self.clips):
            warn(f"'{settings.architecture}' cannot answer `other`, so those clips are left out")
            self.clips = [clip for clip in self.clips if clip.label != OTHER]
        self.labels = class_names(self.clips)
        if len(self.labels) < (1 if self.architecture.mixing else 2):
            raise DataError(f"too few classes to train '{settings.architecture}': the data has {len(self.labels)}")
        counts = Counter(clip.label for clip in self.clips)
        if few := [f"'{label}' has {counts[label]}" for label in self.labels if counts[label] < MIN_CLIPS_PER_CLASS]:
            raise DataError(f"a class needs at least {MIN_CLIPS_PER_CLASS} clips: {listed(few)}")
        noise = noise_clips() if self.architecture.mixing else []
        self.features = load_features([*self.clips, *noise], self.architecture.front_end, cache)
        self.indices = np.arange(len(self.clips))
        self._noise = np.arange(len(noise)) + len(self.clips)

    def plan(self, test: Indices, *, guarded: bool = True) -> Plan:
        """Train on all but `test`. Unguarded, a recording may lie in the training, validation and test clips."""
        features, start, seed = self.features, self._settings.start, self._settings.seed
        if start and (seen := was_seen(features, test, start.spec.seen).sum()):
            raise DataError(
                f"the starting model was trained on {seen} of the test clips, which would inflate the score"
            )
        rest = np.setdiff1d(self.indices, test)
        if guarded:
            training, validation = hold_out(features, apart_from(features, rest, test), _VALIDATION_PARTS, seed)
        else:
            validation = np.sort(np.random.default_rng(seed).permutation(rest)[: len(rest) // _VALIDATION_PARTS])
            training = np.setdiff1d(rest, validation)
        if missing := self._missing(training):
            raise DataError(
                f"no clips are left to train {missing} on: all share a recording or fold with the test clips"
            )
        if not class_names(features.clips[index] for index in test):
            raise DataError("no clips can be held out: each class needs at least two recordings")
        for part, indices in (("test", test), ("validation", validation)):
            if missing := self._missing(indices):
                warn(f"too few recordings of {missing} to have any among the {part} clips")
        sources: list[DataSet | Spec] = [self._data, *([start.spec] if start else [])]
        return Plan(
            self.architecture,
            features,
            np.concatenate([training, np.setdiff1d(self._noise, self._noise[::5])]),
            np.concatenate([validation, self._noise[::5]]) if len(validation) else validation,
            seed,
            start,
            credit="; ".join(dict.fromkeys(source.credit for source in sources if source.credit)),
            licence="; ".join(dict.fromkeys(source.licence for source in sources if source.licence)),
        )

    def _missing(self, indices: Indices) -> str:
        present = {self.features.clips[index].label for index in indices}
        return listed([f"'{label}'" for label in self.labels if label not in present])
