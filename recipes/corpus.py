"""The clips that the bundled models are trained and tested on, divided as splits.json says.

DATA holds UrbanSound8K/, ESC-50/, background/, places/ and efficientat/. If UrbanSound8K/rebuilt.txt exists, it lists
clips that were rebuilt from spectrograms and are not the recorded audio.
"""

import hashlib
import json
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

from earmark.atomic import replacing
from earmark.audio.frontend import STREAMING_FRONT_END
from earmark.data.clips import Clip
from earmark.data.features import Features, Indices, load_features
from earmark.data.generated import noise_clips, smoke_alarm_clips
from earmark.data.published import read_esc50, read_urbansound8k
from earmark.fitting.soundscapes import Soundscape, make_soundscapes
from earmark.model.spec import OTHER
from earmark.parallel import ordered_map
from recipes.classes import EVERYDAY, URBAN_LABELLED, URBAN_POSSIBLE
from recipes.make_splits import read_rows

SPLITS = json.loads(Path(__file__).with_name("splits.json").read_text())
RUNS = Path("runs")
_SOUNDSCAPES = {"test": 100, "validation": 160}
_LABELLED = URBAN_LABELLED | {label: known.labelled for label, known in EVERYDAY.items()}
_POSSIBLE = URBAN_POSSIBLE | {label: known.possible for label, known in EVERYDAY.items() if known.possible}


def rebuilt_names(data: Path) -> set[str]:
    listing = data / "UrbanSound8K/rebuilt.txt"
    return set(listing.read_text().split()) if listing.exists() else set()


def relabelled(clip: Clip, description: str) -> Clip:
    """The clip under our classes. `description` is its set and its publisher's label, as `SET:label`."""
    labelled, possible = (
        [label for label, pattern in patterns.items() if re.match(pattern, description, re.IGNORECASE)]
        for patterns in (_LABELLED, _POSSIBLE)
    )
    label, *more = [clip.label] if description.startswith("urbansound") else labelled or [OTHER]
    return replace(clip, label=label, more_labels=tuple(more), possible_labels=(*clip.possible_labels, *possible))


class Corpus:
    """Each array has one item per clip."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.urbansound, self.esc50 = read_urbansound8k(data / "UrbanSound8K"), read_esc50(data / "ESC-50")
        places = read_rows(data / "places/places.tsv", "\t")
        published = [("urbansound", clip) for clip in self.urbansound.clips]
        published += [("esc50", clip) for clip in self.esc50.clips]
        published += [("generated", clip) for clip in (*noise_clips(), *smoke_alarm_clips())]
        for row in read_rows(data / "background/sources.tsv", "\t"):
            path = data / "background" / row["file"]
            published.append((path.parent.name, Clip(path, path.stem, row["group"])))
        for row in places:
            possible = tuple(filter(None, row["possible"].split(";")))
            clip = Clip(data / "places" / row["file"], row["label"], row["group"], possible_labels=possible)
            published.append((row["file"].split("/")[0], clip))

        self.sets = np.array([name for name, _ in published])
        self.published_labels = np.array([clip.label for _, clip in published], object)
        self.clips = [relabelled(clip, f"{name}:{clip.label}") for name, clip in published]
        self.groups = np.array([clip.group for clip in self.clips])
        self.folds = np.array([clip.fold or "" for clip in self.clips])
        rebuilt = rebuilt_names(data)
        self.recorded = np.array([clip.path.name not in rebuilt for clip in self.clips])
        before_places = [""] * (len(published) - len(places))
        self.place_roles = np.array([*before_places, *(row["role"] for row in places)])
        self.cloned = np.array([*before_places, *(row["blob"] for row in places)]) != ""

    @cached_property
    def features(self) -> Features:
        return load_features(self.clips, STREAMING_FRONT_END, RUNS / "features")

    def in_folds(self, folds: list[str]) -> Indices:
        return np.flatnonzero((self.sets == "urbansound") & np.isin(self.folds, folds))

    def calibration(self) -> Indices:
        """The recorded clips of the tuning folds."""
        tuning = self.in_folds(SPLITS["tuning_folds"])
        return tuning[self.recorded[tuning]]

    def beside_urbansound(self, role: str) -> Indices:
        """The clips of every other set for `role`: training, validation or test."""
        is_esc50, is_urbansound = self.sets == "esc50", self.sets == "urbansound"
        usable = ~is_urbansound & ~np.isin(self.groups, self.groups[is_urbansound])
        held_out = is_esc50 & np.isin(self.folds, SPLITS["esc50_held_out_folds"])
        held_out |= np.isin(self.groups, SPLITS["background_held_out_groups"]) | (self.place_roles == "test")
        if role == "test":
            return np.flatnonzero(usable & held_out)
        reserved = is_esc50 & np.isin(self.published_labels, SPLITS["esc50_reserved_classes"])
        usable &= ~np.isin(self.groups, self.groups[held_out | reserved])
        validation = np.isin(self.groups, SPLITS["validation_groups"]) | (self.place_roles == "tune")
        return np.flatnonzero(usable & (validation == (role == "validation")))

    def training(self, test_folds: list[str], *, calibrated: bool) -> Indices:
        """All that may teach a model which is tested on those folds, and perhaps calibrated on the tuning folds."""
        kept = (self.sets == "urbansound") & ~np.isin(self.folds, test_folds)
        if calibrated:
            kept &= ~np.isin(self.groups, self.groups[self.calibration()])
        return np.concatenate([np.flatnonzero(kept), self.beside_urbansound("training")])

    def validation(self) -> Indices:
        """All that a bundled model's calibration and rules are chosen on."""
        return np.concatenate([self.calibration(), self.beside_urbansound("validation")])

    def soundscapes(self, role: str) -> list[Soundscape]:
        """For `test`, fold 10 over held-out ambience. For `validation`, the calibration clips over their own."""
        sounds = self.in_folds(["10"]) if role == "test" else self.calibration()
        ambiences = [self.clips[index] for index in self.beside_urbansound(role) if self.sets[index] == "ambience"]
        return make_soundscapes([self.clips[index] for index in sounds], ambiences, _SOUNDSCAPES[role])

    def with_one_codec(self, indices: Indices) -> list[Clip]:
        """The clones' files go through Opus as all others did, or a network would learn what clean audio means."""

        def coded(index: int) -> Clip:
            clip = self.clips[index]
            if not self.cloned[index]:
                return clip
            path = RUNS / "opus" / f"{hashlib.sha256(clip.path.read_bytes()).hexdigest()[:16]}.opus"
            if not path.exists():
                with replacing(path) as partial:
                    soundfile.write(partial, *soundfile.read(clip.path), "OPUS", format="OGG", compression_level=0.92)
            return replace(clip, path=path)

        return list(ordered_map(coded, indices))
