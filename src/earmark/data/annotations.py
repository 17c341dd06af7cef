"""Reading Raven selection tables, Audacity labels and DCASE event lists."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from earmark.audio.files import AUDIO_SUFFIXES
from earmark.data.tables import SEPARATORS, Row, find_table, read_text, split_rows
from earmark.errors import DataError, warn

_TIMES = {
    "onset": ["Begin Time (s)", "onset", "event_onset", "start", "start_time", "start (s)", "begin"],
    "offset": ["End Time (s)", "offset", "event_offset", "end", "end_time", "end (s)"],
}
_LABEL_HEADINGS = ["label", "event_label", "annotation", "species", "common name", "class", "category", "sound", "type"]
_DETAILS = {
    "label": _LABEL_HEADINGS,
    "file": ["Begin Path", "Begin File", "file", "filename", "path"],
    "file_offset": ["File Offset (s)"],
    "selection": ["Selection"],
    "view": ["View"],
}
_NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Annotation:
    onset: float
    offset: float
    label: str
    file: str = ""
    """The recording, where the table names one."""


def has_times(path: Path) -> bool:
    """Whether a table is of events, and not of whole files and their labels."""
    text = read_text(path)
    if find_table(path, text, _TIMES, {}) is not None:
        return True
    return find_table(path, text, {"label": _LABEL_HEADINGS}, {}) is None and bool(_headerless_rows(path, text))


def read_annotations(path: Path) -> list[Annotation]:
    text = read_text(path)
    rows = find_table(path, text, _TIMES, _DETAILS)
    if rows is None:
        rows = _headerless_rows(path, text)
        if not rows and text.strip():
            raise DataError(f"{path}: no rows of onset, offset and label, as Raven, Audacity and DCASE write them")
    elif rows and "label" not in rows[0]:
        raise DataError(f"{path}: no column of labels; head one with any of: {', '.join(_LABEL_HEADINGS)}")
    if unlabelled := [row.place for row in rows if not row["label"]]:
        warn(f"{unlabelled[0]}: no label; such rows are left out ({len(unlabelled)} in all)")
    # Raven lists a selection once for each view of it.
    unique = {
        (row.get("selection") if row.get("view") else at, annotation := _annotation(row)): annotation
        for at, row in enumerate(rows)
        if row["label"]
    }
    return list(unique.values())


def _annotation(row: Row) -> Annotation:
    onset, offset = _seconds(row, "onset"), _seconds(row, "offset")
    if offset < onset:
        raise DataError(f"{row.place}: the label ends at {offset:g} s, before it starts at {onset:g} s")
    if row.get("file") and row.get("file_offset"):  # Raven's own times run on from file to file
        onset, offset = _seconds(row, "file_offset"), _seconds(row, "file_offset") + offset - onset
    return Annotation(round(onset, 6), round(offset, 6), row["label"], row.get("file", ""))


def _seconds(row: Row, column: str) -> float:
    text = row[column]
    if "," in text and "." in text:  # the earlier mark groups thousands
        text = text.replace(min(",.", key=text.rindex), "")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e9:
        raise DataError(f"{row.place}: '{row[column]}' is not a time in seconds")
    return seconds


def _headerless_rows(path: Path, text: str) -> list[Row]:
    """Audacity's `onset offset label`, or DCASE's with the file, and perhaps a scene, in front."""
    for separator in (*SEPARATORS, " "):
        lines = list(split_rows(path, text, separator)) if separator in text else []
        if not any(_time_column(cells) is not None for _, cells in lines):
            continue
        rows: list[Row] = []
        for place, cells in lines:
            at = _time_column(cells)
            is_title = not rows and not any(_NUMBER.fullmatch(cell) for cell in cells[: 2 if separator == " " else 4])
            is_frequency_range = cells[0] == "\\"
            is_file_without_events = not any(cells[1:]) and os.path.splitext(cells[0])[1].lower() in AUDIO_SUFFIXES
            if is_frequency_range or (at is None and (is_title or is_file_without_events)):
                continue
            if at is None:
                raise DataError(f"{place}: expected an onset and an offset in seconds, then a label")
            rest = cells[at + 2 :]
            if separator == "," and len(rest) > 2 and all(cell.isdigit() for cell in cells[at : at + 4]):
                raise DataError(f"{place}: commas mark both columns and decimals; save it with tabs between columns")
            label = " ".join(rest).strip() if separator == " " else "".join(rest[:1])
            rows.append(row := Row(onset=cells[at], offset=cells[at + 1], label=label, file=cells[0] if at else ""))
            row.place = place
        return rows
    return []


def _time_column(cells: list[str]) -> int | None:
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells[:4]]
    return next((at for at in range(len(numeric) - 1) if numeric[at] and numeric[at + 1]), None)
