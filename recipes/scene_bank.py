"""A bank of scenes for several trainings. Each takes only the scenes whose clips it may hear."""

from dataclasses import replace

import numpy as np

from earmark.audio.frontend import STREAMING_FRONT_END
from earmark.data.features import load_features
from earmark.training.scenes.mixing import Mixing
from earmark.training.scenes.sampling import Sampler, clip_odds
from earmark.training.scenes.selection import make_scenes
from earmark.training.scenes.targets import TeacherClass
from earmark.training.teachers import load_teacher
from recipes.classes import EVERYDAY, URBAN
from recipes.corpus import RUNS, Corpus
from recipes.make_splits import read_rows

_SHARES = {"urbansound": 0.44, "esc50": 0.15, "places": 0.31, "background": 0.04, "gunshots": 0.02, "generated": 0.04}
_RECORDED_WEIGHT = 1.5  # against a rebuilt clip


class SceneBank:
    def __init__(self, corpus: Corpus, count: int) -> None:
        indices = self.indices = corpus.training([], calibrated=False)
        coded = corpus.with_one_codec(indices)
        waveforms = self.waveforms = load_features(coded, STREAMING_FRONT_END, RUNS / "features", waveforms=True)
        clips, sets = waveforms.clips, corpus.sets[indices]
        kinds = np.where(np.isin(sets, list(_SHARES)), sets, "places")
        kinds[np.isin(sets, ["speech", "ambience", "music"])] = "background"
        odds = clip_odds(clips, waveforms.lengths) * np.where(corpus.recorded[indices], _RECORDED_WEIGHT, 1)
        strata = np.unique_inverse([f"{name} {clip.label}" for name, clip in zip(sets, clips, strict=True)])[1]
        odds /= np.sqrt(np.bincount(strata, odds)[strata])
        for kind, share in _SHARES.items():
            odds[kinds == kind] *= share / odds[kinds == kind].sum()
        is_backdrop = np.isin(kinds, ["places", "background"]) & [clip.label not in URBAN for clip in clips]
        teacher = load_teacher(corpus.data / "efficientat/mn04_as.onnx")
        scenes = make_scenes(Sampler(waveforms, odds, odds * is_backdrop), count, Mixing(), teacher, 0, RUNS / "scenes")
        names = [row["display_name"] for row in read_rows(corpus.data / "efficientat/class_labels_indices.csv")]
        taught = {
            label: TeacherClass([names.index(name) for name in known.audioset], known.sure_score)
            for label, known in EVERYDAY.items()
        }
        self.scenes = replace(scenes, teacher_classes=taught)
