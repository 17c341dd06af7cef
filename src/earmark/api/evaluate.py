"""Scoring a model on labelled clips or recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from earmark.data.clips import DataSet
from earmark.data.features import Features, Indices, load_features
from earmark.data.folds import choose_folds, official_folds
from earmark.data.recordings import Recordings
from earmark.data.seen import file_was_seen, was_seen
from earmark.errors import DataError, listed, warn
from earmark.fitting.clip_scores import Prediction, predict
from earmark.fitting.event_scores import EventScores, score_events
from earmark.model.model import Model
from earmark.model.spec import OTHER, Spec, label_key
from earmark.parallel import ordered_map


def evaluate_clips(model: Model, data: DataSet, folds: Sequence[str] | None) -> list[Prediction]:
    return predict(model, *unseen_clips(model.spec, data, folds))


def unseen_clips(spec: Spec, data: DataSet, folds: Sequence[str] | None) -> tuple[Features, Indices]:
    """The clips of `folds` that the model was not trained on, with the model's names for their labels."""
    clips = data.clips
    if folds:
        clips = [clips[index] for fold in choose_folds(official_folds(clips), folds).values() for index in fold]
    names = _model_names(spec, (clip.label for clip in clips), "are scored as `other`")
    clips = [replace(clip, label=names.get(clip.label, OTHER)) for clip in clips]
    features = load_features(clips, spec.front_end)
    return features, _unseen(was_seen(features, np.arange(len(clips)), spec.seen), "clips")


def evaluate_events(model: Model, recordings: Recordings, threshold: float | None) -> EventScores:
    names = _model_names(model.spec, (item.label for items in recordings.values() for item in items), "are left out")
    paths = list(recordings)
    paths = [paths[index] for index in _unseen(file_was_seen(paths, model.spec.seen), "recordings")]
    labelled = [
        [replace(item, label=names[item.label]) for item in recordings[path] if item.label in names] for path in paths
    ]
    detected = ordered_map(lambda path: list(model.detect(path, threshold=threshold)), paths)
    return score_events(zip(labelled, detected, strict=True))


def _unseen(seen: NDArray[np.bool_], items: str) -> Indices:
    if seen.all():
        raise DataError(f"the model was trained on all of these {items}, so a score on them would mean nothing")
    if seen.any():
        warn(f"{seen.sum():,} of the {len(seen):,} {items} were in the model's training, and are left out")
    return np.flatnonzero(~seen)


def _model_names(spec: Spec, labels: Iterable[str], fate: str) -> dict[str, str]:
    known = {label_key(label): label for label in spec.labels}
    found = {label: known.get(label_key(label)) for label in sorted(set(labels)) if label_key(label) != OTHER}
    if unknown := [label for label, name in found.items() if name is None]:
        if len(unknown) == len(found):
            raise DataError(f"the model knows none of the labels ({listed(unknown)}); it has {', '.join(spec.labels)}")
        warn(f"{len(unknown)} labels that the model does not know {fate}: {listed(unknown)}")
    return {label: name for label, name in found.items() if name}
