"""UrbanSound8K and ESC-50, as their publishers or Kaggle lay them out. Recordings have freesound.org numbers."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from earmark.audio.files import audio_files_in
from earmark.data.clips import Clip, DataSet
from earmark.data.tables import Columns, find_header, plain_name, read_table, read_text
from earmark.errors import DataError

URBANSOUND8K_CLASSES = (
    *("air_conditioner", "car_horn", "children_playing", "dog_bark", "drilling"),
    *("engine_idling", "gun_shot", "jackhammer", "siren", "street_music"),
)
# No recording's number looks like a year, so a file named by its date is never taken for one of these.
URBANSOUND8K_NAME = re.compile(r"(?<!\d)(?!20\d\d-)(?P<recording>\d{3,6})-(?P<class_id>\d)-\d{1,3}-\d{1,4}(?!\d)")
ESC50_NAME = re.compile(r"(?<!\d)[1-5]-(?P<recording>\d{1,6})-[A-H]-\d{1,2}(?!\d)", re.IGNORECASE)
_LICENCE = "CC BY-NC 3.0 (non-commercial use only)"


@dataclass(frozen=True)
class _Publication:
    table: Path
    audio_folder: str
    file_name: re.Pattern[str]
    columns: Columns
    credit: str


_URBANSOUND8K = _Publication(
    Path("metadata/UrbanSound8K.csv"),
    "audio/fold{fold}",
    URBANSOUND8K_NAME,
    {"file": ["slice_file_name"], "label": ["class"], "group": ["fsid"], "fold": ["fold"]},
    "UrbanSound8K, collected and labelled by Justin Salamon, Christopher Jacoby and Juan Pablo Bello "
    "from freesound.org",
)
_ESC50 = _Publication(
    Path("meta/esc50.csv"),
    "audio",
    ESC50_NAME,
    {"file": ["filename"], "label": ["category"], "group": ["src_file"], "fold": ["fold"]},
    "ESC-50, by Karol Piczak",
)
_PUBLICATIONS = (_URBANSOUND8K, _ESC50)


def read_urbansound8k(root: Path) -> DataSet:
    return _read(_URBANSOUND8K, root / _URBANSOUND8K.table)


def read_esc50(root: Path) -> DataSet:
    return _read(_ESC50, root / _ESC50.table)


def published_table(folder: Path) -> Path | None:
    """The data set's table in `folder`, or below it where unpacking has wrapped it in more folders."""
    for _ in range(3):
        for item in _PUBLICATIONS:
            if tables := [path for path in (folder / item.table, folder / item.table.name) if path.is_file()]:
                return tables[0]
        inner = [
            entry.name for entry in os.scandir(folder) if entry.is_dir() and not entry.name.startswith((".", "__"))
        ]
        if len(inner) != 1:
            break
        folder /= inner[0]
    return None


def read_published(table: Path) -> DataSet | None:
    """None unless the table has the columns and the file names of one of the data sets, whatever it is called."""
    text = read_text(table)
    for item in _PUBLICATIONS:
        if table.name == item.table.name or (find_header(table, text, item.columns) and item.file_name.search(text)):
            return _read(item, table)
    return None


def _read(publication: _Publication, table: Path) -> DataSet:
    is_in_own_folder = table.absolute().parent.name == publication.table.parent.name
    root = (table if len(table.parts) > 1 else table.absolute()).parents[1] if is_in_own_folder else table.parent
    find, clips = _finder(root), []
    for row in read_table(table, publication.columns):
        if not (fold := plain_name(row["fold"])):
            raise DataError(f"{row.place}: the fold is missing")
        # A spreadsheet may have put thousands marks in the table's number, but not in the file's name.
        name = publication.file_name.search(row["file"])
        recording = name["recording"] if name else plain_name(row["group"])
        path = find(root / publication.audio_folder.format(fold=fold) / row["file"])
        clips.append(Clip(path, row["label"], f"fs{recording}", fold))
    return DataSet(clips, publication.credit, _LICENCE)


def _finder(root: Path) -> Callable[[Path], Path]:
    """Kaggle's ESC-50 holds each clip three times. The copy nearest the top is the original."""

    @cache
    def by_stem() -> dict[str, Path]:
        return {path.stem: path for path in sorted(audio_files_in(root), key=lambda path: -len(path.parts))}

    return lambda official: official if os.path.isfile(official) else by_stem().get(official.stem, official)
