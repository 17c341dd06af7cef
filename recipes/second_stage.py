"""The recipe's second stage: gentler steps, half of the draws from `other`, real echoes and rounded hum."""

from dataclasses import replace

import numpy as np
import soundfile

from earmark.data.clips import Clip
from earmark.data.features import load_features
from earmark.model.file import ModelFile
from earmark.model.spec import OTHER
from earmark.training.generated import mains_hum
from earmark.training.trainer import Plan
from recipes.corpus import RUNS, Corpus
from recipes.soundscapes import RATE_HZ, in_a_room, samples_of

EPOCHS = 40
_WEIGHTS = {"esc50": 3.0, "noise": 4.0}
_HUM_CLIPS = 400
_FOLDER = RUNS / "second-stage"


def _room_copy(index: int, clip: Clip) -> Clip:
    path = _FOLDER / f"room-{index}.wav"
    if not (_FOLDER / "complete").exists():
        rng = np.random.default_rng(index)
        samples = in_a_room(samples_of(clip), rng, rng.uniform(0.2, 1.2), rng.uniform(-8, 8))
        soundfile.write(path, samples, RATE_HZ, "FLOAT")
    return replace(clip, path=path, generate=None)


def _bare_hum(number: int) -> Clip:
    """In 16 bits with no noise to dither it, faint hum turns into a buzz."""
    path = _FOLDER / f"hum-{number}.wav"
    if not (_FOLDER / "complete").exists():
        rng = np.random.default_rng([1, number])
        soundfile.write(path, mains_hum(rng, 3 * RATE_HZ) * 10 ** rng.uniform(-4, -1), RATE_HZ, "PCM_16")
    return Clip(path, OTHER, path.stem, weight=2.5)


def make_plan(corpus: Corpus, plan: Plan, start: ModelFile) -> Plan:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    clips = [
        replace(clip, weight=_WEIGHTS.get(kind, clip.weight))
        for clip, kind in zip(corpus.clips, corpus.kinds, strict=True)
    ]
    copied = np.arange(0, len(clips), 2)
    added = [*(_room_copy(index, clips[index]) for index in copied), *map(_bare_hum, range(_HUM_CLIPS))]
    (_FOLDER / "complete").touch()
    # A copy is trained on only if its original is.
    usable = np.flatnonzero([*np.isin(copied, plan.training), *[True] * _HUM_CLIPS])
    architecture = replace(
        plan.architecture,
        schedule=replace(plan.architecture.schedule, epochs=EPOCHS, learning_rate=0.002),
        mixing=replace(plan.architecture.mixing, other_share=0.5, presence_weight=2.0, reverberation=0),
    )
    return replace(
        plan,
        architecture=architecture,
        features=load_features([*clips, *added], architecture.front_end, RUNS / "features"),
        training=np.concatenate([plan.training, len(clips) + usable]),
        seed=1,
        start=start,
    )
