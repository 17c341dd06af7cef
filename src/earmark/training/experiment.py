"""What `train` and `crossval` share: from a data set and its test clips to a checked plan."""

from collections import Counter
from pathlib import Path

import numpy as np

from earmark.data.background import background_clips
from earmark.data.clips import DataSet, class_names
from earmark.data.distractors import distractor_clips
from earmark.data.features import Indices, load_features
from earmark.data.generated import noise_clips
from earmark.data.seen import was_seen
from earmark.data.splits import apart_from, hold_out
from earmark.errors import DataError, listed, warn
from earmark.model.spec import OTHER, Spec
from earmark.training.architectures import Architecture
from earmark.training.settings import Settings
from earmark.training.trainer import Plan

MIN_CLIPS_PER_CLASS = 5
_VALIDATION_PARTS = 10
_VALIDATION_NOISES, _VALIDATION_DISTRACTORS = 30, 135
_VALIDATION_SEED = 2**21  # the generated sounds of training count up from 0


class Experiment:
    def __init__(
        self, data: DataSet, settings: Settings, architecture: Architecture, cache: Path | None = None
    ) -> None:
        self.architecture, self._settings, self._data = architecture, settings, data
        self._teacher = settings.loaded_teacher
        self.clips = data.clips
        if not self.architecture.mixing and any(clip.label == OTHER for clip in self.clips):
            warn(f"'{settings.architecture}' cannot answer `other`, so those clips are left out")
            self.clips = [clip for clip in self.clips if clip.label != OTHER]
        self.labels = class_names(self.clips)
        if len(self.labels) < (1 if self.architecture.mixing else 2):
            raise DataError(f"too few classes to train '{settings.architecture}': the data has {len(self.labels)}")
        counts = Counter(label for clip in self.clips for label in clip.labels)
        if few := [f"'{label}' has {counts[label]}" for label in self.labels if counts[label] < MIN_CLIPS_PER_CLASS]:
            raise DataError(f"a class needs at least {MIN_CLIPS_PER_CLASS} clips: {listed(few)}")
        self.background = background_clips(Path(settings.background), data.clips) if settings.background else []
        generated = noise_clips(_VALIDATION_NOISES, _VALIDATION_SEED)
        generated += distractor_clips(_VALIDATION_DISTRACTORS, _VALIDATION_SEED)
        clips = [*self.clips, *self.background, *(generated if architecture.mixing else [])]
        self.features = load_features(clips, architecture.front_end, cache)
        edges = [len(self.clips), len(self.clips) + len(self.background)]
        self.indices, self._background, self._generated = np.split(np.arange(len(clips)), edges)

    def plan(self, test: Indices, *, guarded: bool = True) -> Plan:
        """Train on all but `test`. Unguarded, a recording may lie in the training, validation and test clips."""
        features, start, seed = self.features, self._settings.start_file, self._settings.seed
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
        if len(self._background):
            unheard = apart_from(features, self._background, test)
            own_training, own_validation = hold_out(features, unheard, _VALIDATION_PARTS // 2, seed)
            training, validation = np.append(training, own_training), np.append(validation, own_validation)
        sources: list[DataSet | Spec] = [self._data, *([start.spec] if start else [])]
        return Plan(
            self.architecture,
            features,
            training,
            np.append(validation, self._generated),
            seed,
            start,
            credit="; ".join(dict.fromkeys(source.credit for source in sources if source.credit)),
            licence="; ".join(dict.fromkeys(source.licence for source in sources if source.licence)),
            teacher=self._teacher,
        )

    def _missing(self, indices: Indices) -> str:
        present = {label for index in indices for label in self.features.clips[index].labels}
        return listed([f"'{label}'" for label in self.labels if label not in present])
