"""Scoring a model on labelled clips or recordings."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark.api.batch import each_result, map_clips
from earmark.atomic import json_text
from earmark.data.clips import Clip, DataSet, Recordings
from earmark.data.features import Features, Indices, by_file, frames_of_file, load_features
from earmark.data.folds import choose_folds, official_folds
from earmark.data.layouts import files_of, read_data_set
from earmark.data.seen import Seen, was_seen
from earmark.errors import AudioError, DataError, EarmarkError, listed, warn
from earmark.fitting.clip_scores import ClipScores, Prediction, predict_clip, prediction_rows, score_clips
from earmark.fitting.event_scores import EventScores, score_events
from earmark.model.events import Event
from earmark.model.model import Model, load
from earmark.model.registry import model_path
from earmark.model.spec import OTHER, Spec, label_key
from earmark.sinks.output import Output, check_text_output, choose_format, open_output, output_path
from earmark.sinks.scores import clip_text, event_rows, event_text
from earmark.sinks.tables import write_rows

FORMATS = ("table", "json", "csv", "tsv")


@dataclass(frozen=True)
class Evaluation:
    """`print` shows it as the command does."""

    scores: ClipScores | EventScores
    predictions: list[Prediction]
    """The answer for each clip. Empty where events were scored."""

    def rows(self) -> list[dict[str, object]]:
        """For `pandas.DataFrame`: a row for each clip with a column for each class, or for events a row per figure."""
        return event_rows(self.scores) if isinstance(self.scores, EventScores) else prediction_rows(self.predictions)

    def __str__(self) -> str:
        return event_text(self.scores) if isinstance(self.scores, EventScores) else clip_text(self.scores)


def evaluate(
    data: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | Model = "default",
    folds: Iterable[str | int] | str | int | None = None,
    clips: bool = False,
    threshold: float | None = None,
    output: Output | None = None,
    format: str | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score a model on the labelled audio that it was not trained on.

    Args:
        data: A folder, a table, a recording or a store, in any of the layouts of docs/data.md.
        model: A bundled model's name, a model file, or a loaded model.
        folds: Score only these folds of the data.
        clips: Score the labelled stretches of recordings as clips. Otherwise their events are scored.
        threshold: The score that starts an event, in place of the model's own for each class.
        output: Also write the result to this path or open text file; `-` is standard output.
        format: `table` or `json` for the figures, `csv` or `tsv` for the rows. By default it follows the output's name.
        progress: Show a bar on standard error.

    Example:
        result = earmark.evaluate("UrbanSound8K", folds=[10])
        print(result.scores.accuracy)
        frame = pandas.DataFrame(result.rows())
    """
    suffix = (output_path(output) or Path()).suffix.lower()[1:]
    format_name = choose_format(format or (suffix if suffix in FORMATS else "table"), output, FORMATS)
    if output_path(output):
        check_text_output(output, [*files_of(Path(data)), *([] if isinstance(model, Model) else [model_path(model)])])
    loaded = model if isinstance(model, Model) else load(model)
    fold_names = [str(name) for name in ([folds] if isinstance(folds, str | int) else () if folds is None else folds)]
    data_set = read_data_set(data)
    if data_set.recordings is not None and not clips and not fold_names:
        result = Evaluation(_score_recordings(loaded, data_set.recordings, threshold, progress), [])
    elif threshold is not None:
        raise EarmarkError("--threshold is for events in labelled recordings, and this data is scored as clips")
    else:
        predictions = _predict_unseen(loaded, _chosen_clips(loaded.spec, data_set, fold_names), progress)
        result = Evaluation(score_clips(predictions), predictions)
    if output is not None:
        _write(result, output, format_name)
    return result


def unseen_clips(spec: Spec, data: DataSet, folds: Sequence[str] | None) -> tuple[Features, Indices]:
    """The clips of `folds` that the model was not trained on, with the model's names for their labels."""
    features = load_features(_chosen_clips(spec, data, folds), spec.front_end)
    seen = was_seen(features, np.arange(len(features.clips)), spec.seen)
    _report_seen(int(seen.sum()), len(seen), "clips")
    return features, np.flatnonzero(~seen)


def _chosen_clips(spec: Spec, data: DataSet, folds: Sequence[str] | None) -> list[Clip]:
    clips = data.clips
    if folds:
        clips = [clips[index] for fold in choose_folds(official_folds(clips), folds).values() for index in fold]
    labels = (label for clip in clips for label in (*clip.labels, clip.rejected_label or OTHER))
    names = _model_names(spec, labels, "are scored as `other`")
    return [
        replace(clip, rejected_label=names[clip.rejected_label])
        if clip.rejected_label
        else clip.with_labels(names.get(label, OTHER) for label in clip.labels)
        for clip in clips
        if not clip.rejected_label or clip.rejected_label in names
    ]


def _predict_unseen(model: Model, clips: list[Clip], progress: bool) -> list[Prediction]:
    """A file is read, checked and scored in one job, and none of its frames are kept."""
    seen, files = Seen(model.spec.seen, model.spec.front_end), by_file(clips)

    def predict_file(indices: list[int]) -> list[Prediction] | AudioError:
        own = [clips[index] for index in indices]
        if (seen.has_recording if any(clip.span_s for clip in own) else seen.has_file)(own[0].path):
            return []
        try:
            frames = [rows.astype(np.float32) for rows in frames_of_file(own, model.spec.front_end)]
        except AudioError as error:
            return error
        return [
            predict_clip(model, clip, rows, str(clip.path))
            for clip, rows in zip(own, frames, strict=True)
            if not seen.has_sound(clip, rows)
        ]

    results = _all_read([clips[indices[0]].path for indices in files], map_clips(predict_file, files), progress)
    predictions = [item for of_file in results for item in of_file]
    _report_seen(len(clips) - len(predictions), len(clips), "clips")
    return predictions


def _score_recordings(model: Model, recordings: Recordings, threshold: float | None, progress: bool) -> EventScores:
    names = _model_names(model.spec, (item.label for items in recordings.values() for item in items), "are left out")
    seen, paths = Seen(model.spec.seen, model.spec.front_end), list(recordings)

    def detect(path: Path) -> list[Event] | AudioError | None:
        try:
            return None if seen.has_recording(path) else list(model.detect(path, threshold=threshold))
        except AudioError as error:
            return error

    pairs = [
        ([replace(item, label=names[item.label]) for item in recordings[path] if item.label in names], detected)
        for path, detected in zip(paths, _all_read(paths, map_clips(detect, paths), progress), strict=True)
        if detected is not None
    ]
    _report_seen(len(paths) - len(pairs), len(paths), "recordings")
    return score_events(pairs)


def _all_read[T](paths: list[Path], results: Iterator[T | AudioError], progress: bool) -> list[T]:
    """A score without some of the files would mislead, so each that cannot be read is named in one error."""
    faults: list[AudioError] = []
    read = [result for _, result in each_result(paths, results, on_error=faults.append, progress=progress)]
    if faults:
        raise DataError("\n".join(map(str, faults)))
    return read


def _report_seen(seen: int, total: int, items: str) -> None:
    if seen == total:
        raise DataError(f"the model was trained on all of these {items}, so a score on them would mean nothing")
    if seen:
        warn(f"{seen:,} of the {total:,} {items} were in the model's training, and are left out")


def _model_names(spec: Spec, labels: Iterable[str], fate: str) -> dict[str, str]:
    known = {label_key(label): label for label in spec.labels}
    found = {label: known.get(label_key(label)) for label in sorted(set(labels)) if label_key(label) != OTHER}
    if unknown := [label for label, name in found.items() if name is None]:
        if len(unknown) == len(found):
            raise DataError(f"the model knows none of the labels ({listed(unknown)}); it has {', '.join(spec.labels)}")
        warn(f"labels that the model does not know {fate}: {listed(unknown)}")
    return {label: name for label, name in found.items() if name}


def _write(result: Evaluation, output: Output, format_name: str) -> None:
    with open_output(output) as file:
        if format_name in ("table", "json"):
            file.write(json_text(result.scores) if format_name == "json" else str(result))
        else:
            rows = result.rows()
            write_rows(file, format_name, list(rows[0]), rows)
