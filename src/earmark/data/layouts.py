"""Telling how a data set is laid out, and reading it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earmark.audio.files import audio_files_in
from earmark.data import published
from earmark.data.annotations import has_times
from earmark.data.clips import Clip, DataSet
from earmark.data.recordings import (
    AudioFinder,
    Recordings,
    label_files,
    read_event_list,
    read_labelled_folder,
    recording_clips,
)
from earmark.data.tables import read_table
from earmark.errors import DataError, warn
from earmark.model.spec import OTHER, label_key

_MANIFEST_COLUMNS = {
    "file": ["file", "filename", "path", "file_path", "audio", "clip", "slice_file_name"],
    "label": ["label", "class", "category", "class_name", "sound", "species"],
}
_MANIFEST_EXTRAS = {"fold": ["fold"], "group": ["group", "recording", "fsid", "src_file"]}
_NO_VALUE = {"nan", "na", "n/a", "null", "#n/a", "#div/0!", "#name?", "#num!", "#ref!", "#value!"}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}


def read_data_set(path: Path) -> DataSet:
    data = _read_published(path)
    if data is None:
        recordings = read_recordings(path)
        if recordings is not None:
            clips = recording_clips(recordings)
        else:
            clips = _read_class_folders(path) if path.is_dir() else _read_manifest(path)
        data = DataSet(_with_one_spelling(clips))
    if not data.clips:
        raise DataError(
            f"{path}: no labelled audio; give a folder per class, a CSV of files and labels, "
            "or recordings with label files"
        )
    return data


def read_recordings(path: Path) -> Recordings | None:
    """The recordings and their events, or None if the data is of whole clips."""
    if not path.exists():
        raise DataError(f"{path}: No such file or directory")
    if _published_root(path):
        return None
    if not path.is_dir():
        return read_event_list(path) if has_times(path) else None
    tables = [table for tables in label_files(path).values() for table in tables]
    return read_labelled_folder(path) if any(map(has_times, tables)) else None


def _published_root(path: Path) -> Path | None:
    """The data set's folder, given that or its table."""
    for table in (published.URBANSOUND8K_TABLE, published.ESC50_TABLE):
        if (path / table).is_file():
            return path
        if path.absolute().match(table):
            return path.absolute().parents[1]
    return None


def _read_published(path: Path) -> DataSet | None:
    root = _published_root(path)
    if root is None:
        return None
    return published.read_esc50(root) if (root / published.ESC50_TABLE).is_file() else published.read_urbansound8k(root)


def _read_class_folders(root: Path) -> list[Clip]:
    files = [(path, path.relative_to(root).parts) for path in audio_files_in(root)]
    clips = [Clip(path, parts[0], "/".join(parts)) for path, parts in files if len(parts) > 1]
    nested = {parts[0].casefold() for _, parts in files if len(parts) > 2}
    if nested and {clip.label.casefold() for clip in clips} <= _SPLIT_NAMES:
        raise DataError(
            f"{root}: its folders are splits, not classes; give one of them, such as {root / clips[-1].label}"
        )
    if clips and len(clips) < len(files):
        warn(f"{root}: {len(files) - len(clips)} audio files are in no class's folder, and are left out")
    return clips


def _read_manifest(table: Path) -> list[Clip]:
    rows = read_table(table, _MANIFEST_COLUMNS, _MANIFEST_EXTRAS)
    finder, has_folds = AudioFinder(table.parent), any(row.get("fold") for row in rows)
    clips, faults = [], []
    for row in rows:
        if has_folds and not plain_name(row["fold"]):
            raise DataError(f"{row.place}: the fold is missing")
        try:
            path = finder.find(row["file"], row.place)
        except DataError as error:
            faults.append(str(error))
            continue
        group = plain_name(row.get("group", "")) or str(path)
        clips.append(Clip(path, row["label"], group, plain_name(row["fold"]) if has_folds else None))
    if faults:
        raise DataError("\n".join(faults))
    return list(dict.fromkeys(clips))


def plain_name(cell: str) -> str:
    """`3`, `03`, `3.0` and `Fold 3` are one name, in any letter case. What programs write for no value is none."""
    name = label_key(cell)
    if name in _NO_VALUE:
        return ""
    number = re.fullmatch(r"(?:fold_?)?(\d{1,12}(?:[.,]\d+)?(?:e\+0\d)?)", name)
    return f"{float(number[1].replace(',', '.')):.15g}" if number else name


def _with_one_spelling(clips: list[Clip]) -> list[Clip]:
    """Labels that differ only in case or separators are one class, under its commonest spelling."""
    spellings = {OTHER: OTHER}
    for label, _ in Counter(clip.label for clip in clips).most_common():
        spellings.setdefault(label_key(label), label)
    return [replace(clip, label=spellings[label_key(clip.label)]) for clip in clips]


def files_of(path: Path) -> Iterator[Path]:
    """The tables that reading the data may open."""
    yield path
    if path.is_dir():
        yield from (path / table for table in (published.URBANSOUND8K_TABLE, published.ESC50_TABLE))
        yield from (table for tables in label_files(path).values() for table in tables)
