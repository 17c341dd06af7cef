"""The scenes of a bank that one training may hear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.frontend import FrontEnd
from earmark.data.clips import Clip
from earmark.data.distractors import distractor_clips
from earmark.data.features import Indices, load_features
from earmark.data.generated import noise_clips
from earmark.model.spec import OTHER
from earmark.training.scenes.bank import Bank, bank_key, fill_bank
from earmark.training.scenes.mixing import Mixing
from earmark.training.scenes.sampling import Sampler, balanced, clip_odds
from earmark.training.scenes.targets import TeacherClass
from earmark.training.teachers import Teacher

_OTHER_SHARE = 0.5
_MOST_DISTRACTORS, _SCENES_PER_DISTRACTOR = 1800, 10
_RECORDED_WEIGHT = 20


@dataclass(frozen=True)
class Scenes:
    bank: Bank
    key: str
    clips: Sequence[Clip]
    """What the bank's clip numbers stand for."""
    rows: Indices
    """No other scene is ever read."""
    teacher_classes: Mapping[str, TeacherClass] = field(default_factory=dict)

    def only_of(self, allowed: NDArray[np.bool_]) -> Scenes:
        """The scenes in which every sound comes from an allowed clip."""
        return replace(self, rows=self.rows[np.append(allowed, True)[self.bank["clips"][self.rows]].all(axis=1)])


def make_scenes(
    sampler: Sampler, count: int, mixing: Mixing, teacher: Teacher | None, seed: int, folder: Path
) -> Scenes:
    bank = fill_bank(folder, count, sampler, mixing, teacher, seed)
    return Scenes(bank, bank_key(sampler, mixing, teacher, seed), sampler.waveforms.clips, np.arange(count))


def even_sampler(clips: Sequence[Clip], front_end: FrontEnd, scene_count: int) -> Sampler:
    """For any data set: the classes are drawn about evenly, and generated sounds join those of `other`."""
    count = min(_MOST_DISTRACTORS, 1 + scene_count // _SCENES_PER_DISTRACTOR)
    clips = [*clips, *noise_clips(1 + count // 5), *distractor_clips(count)]
    waveforms = load_features(clips, front_end, waveforms=True)
    odds = clip_odds(clips, waveforms.lengths)
    generated = np.array([clip.generate is not None for clip in clips])
    recorded = ~generated & [clip.label == OTHER for clip in clips]
    # The user's own `other` clips are worth more, however few: they get up to three quarters of its draws.
    if recorded.any():
        odds[recorded] *= min(_RECORDED_WEIGHT, 3 * odds[generated].sum() / odds[recorded].sum())
    return Sampler(waveforms, balanced(odds, clips, _OTHER_SHARE), odds * [clip.label == OTHER for clip in clips])
