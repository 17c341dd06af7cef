"""Recordings with label files: which labels belong to which audio."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from earmark.audio.files import audio_files_in, files_in
from earmark.data.annotations import Annotation, read_annotations
from earmark.data.clips import Clip
from earmark.errors import DataError, warn
from earmark.model.spec import OTHER

LABEL_SUFFIXES = frozenset({".txt", ".ann", ".tsv", ".csv"})
Recordings = dict[Path, list[Annotation]]
_MIN_CLIP_S = 0.25  # a point label marks a sound, and this much around it is taken
_GAP_MARGIN_S = 0.25
_GAP_CLIP_S = 10.0


def label_files(folder: Path) -> dict[Path, list[Path]]:
    """Each recording's label files: those beside it named like `night.txt` or `night.Table.1.selections.txt`."""
    by_name = {
        (path.parent, name.casefold()): path for path in audio_files_in(folder) for name in (path.stem, path.name)
    }
    found = defaultdict(list)
    for table in files_in(folder, LABEL_SUFFIXES):
        parts = table.name.casefold().split(".")
        names = (".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
        if audio := next((by_name[table.parent, name] for name in names if (table.parent, name) in by_name), None):
            found[audio].append(table)
    return dict(found)


def read_labelled_folder(folder: Path) -> Recordings:
    tables = label_files(folder)
    if unlabelled := [path for path in audio_files_in(folder) if path not in tables]:
        warn(f"{unlabelled[0]}: no label file; such recordings are left out ({len(unlabelled)} in all)")
    recordings: Recordings = {}
    for audio, paths in sorted(tables.items()):
        if len(paths) > 1:
            raise DataError(f"{audio}: both {paths[0].name} and {paths[1].name} could be its labels; move one away")
        recordings[audio] = read_annotations(paths[0])
        if len({item.file for item in recordings[audio]}) > 1:
            raise DataError(f"{paths[0]}: labels several recordings; give this file as the data, not its folder")
    return recordings


def read_event_list(table: Path) -> Recordings:
    """One table, of one recording that it is named after or of the several that it names."""
    annotations = read_annotations(table)
    owner = next((audio for audio, tables in label_files(table.parent).items() if table in tables), None)
    if owner and len({item.file for item in annotations}) <= 1:
        return {owner: annotations}
    finder = AudioFinder(table.parent)
    recordings: Recordings = defaultdict(list)
    for item in annotations:
        if not item.file:
            raise DataError(f"{table}: no recording beside it has its name")
        recordings[finder.find(item.file, str(table))].append(item)
    return dict(recordings)


class AudioFinder:
    """Finds the file that a table names, also if the table was made on another computer or leaves out the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] = {}

    def find(self, written: str, place: str) -> Path:
        parts = PureWindowsPath(written).parts  # it splits on both kinds of slash
        for path in (self._folder / written, self._folder.joinpath(*parts)):
            if len(written) < 4096 and max(map(len, parts), default=0) < 256 and path.is_file():
                return path
        if not self._by_name:
            for path in audio_files_in(self._folder):
                for name in (path.name, path.stem):
                    self._by_name.setdefault(name.casefold(), []).append(path)
        ending = [part.casefold() for part in parts]
        matches = self._by_name.get("".join(ending[-1:]), [])
        if len(ending) > 1 and not PureWindowsPath(written).root:  # a relative path's folders must agree too
            matches = [
                path for path in matches if [part.casefold() for part in path.parts[-len(ending) : -1]] == ending[:-1]
            ]
        if len(matches) != 1:
            cause = f"could be {matches[0]} or {matches[1]}" if matches else f"is not in {self._folder}"
            raise DataError(f"{place}: '{written}' {cause}")
        return matches[0]


def recording_clips(recordings: Recordings) -> list[Clip]:
    """A clip for each label, and clips of `other` for the stretches before and between labels."""
    clips = []
    for path, annotations in recordings.items():
        gap_start_s = 0.0
        for item in sorted(annotations, key=lambda item: item.onset):
            gap_s = item.onset - _GAP_MARGIN_S - gap_start_s
            if gap_s >= 1:  # the middle of a long gap is enough, and keeps quiet nights from swamping the data
                start_s = gap_start_s + max(0, gap_s - _GAP_CLIP_S) / 2
                clips.append(Clip(path, OTHER, str(path), span_s=(start_s, start_s + min(gap_s, _GAP_CLIP_S))))
            widen_s = max(0, _MIN_CLIP_S - (item.offset - item.onset)) / 2
            clips.append(
                Clip(path, item.label, str(path), span_s=(max(0, item.onset - widen_s), item.offset + widen_s))
            )
            gap_start_s = max(gap_start_s, item.offset + _GAP_MARGIN_S)
    return clips
