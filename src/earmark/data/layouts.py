"""Telling how a data set is laid out, and reading it."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earmark.audio.files import AUDIO_SUFFIXES, audio_files_in
from earmark.data.annotations import has_times
from earmark.data.class_folders import read_class_folders
from earmark.data.clip_tables import is_of_clips, read_clip_table
from earmark.data.clips import Clip, DataSet, Recordings
from earmark.data.corrections import read_corrections
from earmark.data.published import published_table, read_published
from earmark.data.recordings import label_files, read_event_list, read_labelled, recording_clips
from earmark.errors import DataError
from earmark.model.spec import OTHER, label_key
from earmark.store.database import is_store


def read_data_set(data: str | os.PathLike[str]) -> DataSet:
    """Read any of the layouts in docs/data.md, from a single example up."""
    path = Path(data)
    if not path.exists():
        raise DataError(f"{path}: No such file or directory")
    if path.is_dir():
        found = _read_folder(path)
    elif path.suffix.lower() in AUDIO_SUFFIXES:
        found = _read_audio_file(path)
    else:
        found = DataSet(read_corrections(path)) if is_store(path) else _read_table(path)
    if not found.clips:
        raise DataError(
            f"{path}: no labelled audio; give a folder per class, a CSV of files and labels, "
            "or recordings with label files"
        )
    return replace(found, clips=_with_one_spelling(found.clips))


def files_of(path: Path) -> Iterator[Path]:
    """The tables that reading the data may open."""
    yield path
    if path.is_dir():
        yield from filter(None, [published_table(path)])
        yield from (table for tables in label_files(path).values() for table in tables)
    elif path.is_file():
        yield from label_files(path.parent, recursive=False).get(path, [])


def _read_folder(folder: Path) -> DataSet:
    if table := published_table(folder):
        return _read_table(table)
    audio_files, tables = audio_files_in(folder), label_files(folder)
    if any(has_times(table) for of_one in tables.values() for table in of_one):
        return _of_recordings(read_labelled(tables, audio_files))
    return DataSet(read_class_folders(folder, audio_files))


def _read_audio_file(path: Path) -> DataSet:
    """With no label file it is one example, of the class that it is named after."""
    tables = label_files(path.parent, recursive=False)
    if path in tables:
        return _of_recordings(read_labelled(tables, [path]))
    return DataSet([Clip(path, path.stem, str(path))])


def _read_table(table: Path) -> DataSet:
    if published := read_published(table):
        return published
    if has_times(table) and not is_of_clips(table):
        return _of_recordings(read_event_list(table))
    return DataSet(read_clip_table(table))


def _of_recordings(recordings: Recordings) -> DataSet:
    return DataSet(recording_clips(recordings), recordings=recordings)


def _with_one_spelling(clips: list[Clip]) -> list[Clip]:
    """Labels that differ only in case or separators are one class, under its commonest spelling."""
    spellings, names = {OTHER: OTHER}, {}
    for label, _ in Counter(label for clip in clips for label in clip.labels).most_common():
        names[label] = spellings.setdefault(label_key(label), label)
    return [clip.with_labels(names[label] for label in clip.labels) for clip in clips]
