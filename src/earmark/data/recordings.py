"""Recordings with label files: which labels belong to which audio."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from earmark.audio.files import AUDIO_SUFFIXES, files_in
from earmark.data.annotations import Annotation, LabelFile, read_label_file
from earmark.data.clips import Clip, Recordings
from earmark.data.finder import AudioFinder, name_key
from earmark.data.label_times import in_own_time
from earmark.data.tables import TABLE_SUFFIXES
from earmark.errors import DataError, warn
from earmark.model.spec import OTHER

_MIN_CLIP_S = 0.25  # a point label marks a sound, and this much around it is taken
_GAP_MARGIN_S = 0.25
_GAP_CLIP_S = 10.0


def label_files(folder: Path, *, recursive: bool = True) -> dict[Path, list[Path]]:
    """Each recording's label files: those beside it named like `night.txt` or `night.Table.1.selections.txt`."""
    if recursive:
        paths = files_in(folder, AUDIO_SUFFIXES | TABLE_SUFFIXES)
    else:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    by_name = {
        (path.parent, name_key(name)): path
        for path in paths
        if path.suffix.lower() in AUDIO_SUFFIXES
        for name in (path.stem, path.name)
    }
    found = defaultdict(list)
    for table in (path for path in paths if path.suffix.lower() in TABLE_SUFFIXES):
        parts = name_key(table.name).split(".")
        names = (".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
        if audio := next((by_name[table.parent, name] for name in names if (table.parent, name) in by_name), None):
            found[audio].append(table)
    return dict(found)


def read_labelled(tables: dict[Path, list[Path]], audio_files: list[Path]) -> Recordings:
    """Those of `audio_files` that have a label file in `tables`."""
    if unlabelled := [path for path in audio_files if path not in tables]:
        warn(f"{unlabelled[0]}: no label file; such recordings are left out ({len(unlabelled)} in all)")
    recordings: Recordings = {}
    for audio in sorted(tables.keys() & audio_files):
        table, *others = tables[audio]
        if others:
            raise DataError(f"{audio}: both {table.name} and {others[0].name} could be its labels; move one away")
        labels = read_label_file(table)
        if len(labels.files) > 1:
            raise DataError(f"{table}: labels several recordings; give this file as the data, not its folder")
        for path, annotations in _of_one_recording(audio, labels, table).items():
            recordings.setdefault(path, []).extend(annotations)
    return recordings


def read_event_list(table: Path) -> Recordings:
    """One table, of one recording that it is named after or of the several that it names."""
    labels = read_label_file(table)
    owners = [audio for audio, tables in label_files(table.parent, recursive=False).items() if table in tables]
    if owners and len(labels.files) <= 1:
        return _of_one_recording(owners[0], labels, table)
    if not labels.files:
        raise DataError(f"{table}: no recording beside it has its name")
    finder = AudioFinder(table.parent)
    paths = {written: finder.find(written, place) for written, place in labels.files.items()}
    recordings: Recordings = {path: [] for path in sorted(paths.values())}
    for item in labels.annotations:
        if not item.file:
            raise DataError(f"{item.place}: the file is missing")
        recordings[paths[item.file]].append(item)
    return in_own_time(recordings, labels, table)


def _of_one_recording(audio: Path, labels: LabelFile, table: Path) -> Recordings:
    """Raven names a table after the first of the files that were open, though it may hold only a later one's labels."""
    if labels.from_raven and labels.files:
        named = audio.parent / PureWindowsPath(next(iter(labels.files))).name
        audio = named if os.path.isfile(named) else audio
    return in_own_time({audio: labels.annotations}, labels, table)


def recording_clips(recordings: Recordings) -> list[Clip]:
    """A clip for each label, and clips of `other` for the stretches before and between labels."""
    return [clip for path, annotations in recordings.items() for clip in _clips_of(path, annotations)]


def _clips_of(path: Path, annotations: list[Annotation]) -> Iterator[Clip]:
    if not annotations:
        yield Clip(path, OTHER, str(path), span_s=(0.0, _GAP_CLIP_S))
    gap_start_s = 0.0
    for item in sorted(annotations, key=lambda item: item.onset):
        gap_s = item.onset - _GAP_MARGIN_S - gap_start_s
        if gap_s >= 1:  # the middle of a long gap is enough, and keeps quiet nights from swamping the data
            start_s = gap_start_s + max(0, gap_s - _GAP_CLIP_S) / 2
            yield Clip(path, OTHER, str(path), span_s=(start_s, start_s + min(gap_s, _GAP_CLIP_S)))
        yield Clip(path, item.label, str(path), span_s=clip_span(item.onset, item.offset))
        gap_start_s = max(gap_start_s, item.offset + _GAP_MARGIN_S)


def clip_span(onset: float, offset: float) -> tuple[float, float]:
    widen_s = max(0, _MIN_CLIP_S - (offset - onset)) / 2
    return max(0, onset - widen_s), offset + widen_s
