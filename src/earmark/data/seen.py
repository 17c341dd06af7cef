"""Remembering, as short hashes in the model file, which clips a model was trained on."""

import hashlib
import re

import numpy as np
from numpy.typing import NDArray

from earmark.data.features import Features, Indices
from earmark.model.spec import OTHER


def _mark(features: Features, index: int, label: str) -> str:
    group = features.clips[index].group
    # A freesound number names a recording in every copy of a data set. Other clips are known by their frames.
    identity = f"{group}/{label}" if re.fullmatch(r"fs\d+", group) else str(features.digests[index])
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def seen_marks(features: Features, indices: Indices, inherited: str) -> str:
    marks = {_mark(features, index, features.clips[index].label) for index in indices}
    return " ".join(sorted(marks.union(inherited.split())))


def was_seen(features: Features, indices: Indices, marks: str) -> NDArray[np.bool_]:
    known = set(marks.split())
    return np.array(
        [
            any(_mark(features, index, label) in known for label in (features.clips[index].label, OTHER))
            for index in indices
        ],
        bool,
    )
