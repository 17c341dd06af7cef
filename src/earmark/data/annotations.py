"""Reading label files: Raven selection tables, Audacity labels, DCASE event lists and tables like them."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from earmark.audio.files import AUDIO_SUFFIXES
from earmark.data.tables import SEPARATORS, Header, Row, find_header, is_blank, read_text, rows_below, split_rows
from earmark.errors import DataError, warn


def _in_seconds(*headings: str) -> list[str]:
    return [f"{heading} {unit}" for heading in headings for unit in ("", "s", "sec", "secs", "seconds")]


ONSET_HEADINGS = _in_seconds("begin time", "onset", "event onset", "start", "start time", "begin", "from", "tmin", "t0")
OFFSET_HEADINGS = _in_seconds("end time", "offset", "event offset", "end", "stop", "stop time", "to", "tmax", "t1")
DURATION_HEADINGS = _in_seconds("duration", "length", "delta time")
LABEL_HEADINGS = [
    *("label", "event_label", "annotation", "species", "common name", "class", "class_name", "category", "sound"),
    *("labels", "event", "type", "name", "text"),
]
FILE_HEADINGS = [
    *("Begin Path", "Begin File", "file", "filename", "path", "file_path", "fname"),
    *("audio_file", "audio_filename", "audio_path", "notated_path", "sound_files", "slice_file_name"),
]
_DETAILS = {
    "offset": OFFSET_HEADINGS,
    "duration": DURATION_HEADINGS,
    "label": LABEL_HEADINGS,
    "file": FILE_HEADINGS,
    "file_offset": ["File Offset (s)"],
    "selection": ["Selection"],
    "view": ["View"],
    "raven_time": ["Begin Time (s)"],
}
_NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?(e[-+]?\d+)?", re.IGNORECASE)
_SONIC_VISUALISER_TIME = re.compile(r"\d+[.,]\d{9}")
_NAME_THE_COLUMNS = "head the columns onset, offset and label, with times in seconds"


@dataclass(frozen=True)
class Annotation:
    onset: float
    offset: float
    label: str
    file: str = ""
    """The recording, where the table names one."""
    place: str = field(default="", compare=False)
    """The table and line, for messages."""


@dataclass(frozen=True)
class LabelFile:
    annotations: list[Annotation]
    files: dict[str, str]
    """Each recording that it names, with or without events, and the first place where it does."""
    from_raven: bool
    """Raven opens several files as one sound, so a selection may run on into the next file."""
    cumulative: bool
    """Whether its times may count from the start of the first of those files."""


def has_times(path: Path) -> bool:
    """Whether a table has an onset and an offset for its labels."""
    text = read_text(path)
    if _find_times(path, text):
        return True
    return not find_header(path, text, {"file": FILE_HEADINGS}) and _headerless_separator(path, text) is not None


def read_annotations(path: Path) -> list[Annotation]:
    return read_label_file(path).annotations


def read_label_file(path: Path) -> LabelFile:
    text = read_text(path)
    header = _find_times(path, text)
    rows = rows_below(path, text, header) if header else _headerless_rows(path, text)
    files = {row["file"]: row.place for row in reversed(rows) if row.get("file")}
    rows = [row for row in rows if not is_file_without_events(row)]
    if rows and "label" not in rows[0]:
        raise DataError(f"{path}: no column of labels; head one with any of: {', '.join(LABEL_HEADINGS[:6])}")
    if rows and not any(row["label"] for row in rows):  # the marked sounds would be learned as `other`
        raise DataError(f"{path}: no row has a label; give each the name of its sound")
    if unlabelled := [row.place for row in rows if not row["label"]]:
        warn(f"{unlabelled[0]}: no label; such rows are left out ({len(unlabelled)} in all)")
    # Raven lists a selection once for each view of it.
    unique = {
        (row.get("selection") if row.get("view") else at, annotation := _annotation(row)): annotation
        for at, row in enumerate(rows)
        if row["label"]
    }
    columns = header.positions if header else {}
    from_raven = "raven_time" in columns and "file" in columns
    return LabelFile(list(unique.values()), files, from_raven, from_raven and "file_offset" not in columns)


def span_of(row: Row) -> tuple[float, float]:
    """In seconds, from a row with an `onset`, and an `offset` or a `duration`."""
    onset = _seconds(row, "onset")
    offset = _seconds(row, "offset") if "offset" in row else onset + _seconds(row, "duration")
    if offset < onset:
        raise DataError(f"{row.place}: the label ends at {offset:g} s, before it starts at {onset:g} s")
    if row.get("file") and row.get("file_offset"):  # Raven's own times run on from file to file
        onset, offset = _seconds(row, "file_offset"), _seconds(row, "file_offset") + offset - onset
    return round(onset, 6), round(offset, 6)


def has_span(row: Row) -> bool:
    return not all(is_blank(row.get(name, "")) for name in ("onset", "offset", "duration"))


def is_file_without_events(row: Row) -> bool:
    return bool(row.get("file")) and not has_span(row) and is_blank(row.get("label", ""))


def _find_times(path: Path, text: str) -> Header | None:
    return find_header(path, text, {"onset": ONSET_HEADINGS, "end": OFFSET_HEADINGS + DURATION_HEADINGS}, _DETAILS)


def _annotation(row: Row) -> Annotation:
    return Annotation(*span_of(row), row["label"], row.get("file", ""), row.place)


def _seconds(row: Row, column: str) -> float:
    text = row[column]
    if not text:
        raise DataError(f"{row.place}: the {column} is missing")
    if "," in text and "." in text:  # the earlier mark groups thousands
        text = text.replace(min(",.", key=text.rindex), "")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e9:
        raise DataError(f"{row.place}: '{row[column]}' is not a time in seconds")
    return seconds


def _headerless_separator(path: Path, text: str) -> str | None:
    for separator in (*SEPARATORS, " "):
        if separator in text and any(_time_column(cells) is not None for _, cells in split_rows(path, text, separator)):
            return separator
    return None


def _headerless_rows(path: Path, text: str) -> list[Row]:
    """Audacity's `onset offset label`, or DCASE's with the file, and perhaps a scene, in front."""
    separator = _headerless_separator(path, text)
    rows: list[Row] = []
    title: list[str] = []
    for place, cells in split_rows(path, text, separator or "\t"):
        at = _time_column(cells)
        if cells[0] == "\\":  # the frequency range of Audacity's label above
            continue
        if at is not None:
            if title and sum(map(bool, title)) == sum(map(bool, cells)) > 2 and separator != " ":
                raise DataError(f"{path}: the headings '{', '.join(title)}' are not known; {_NAME_THE_COLUMNS}")
            rows.append(_headerless_row(place, cells, at, separator or "\t"))
            title = []
        elif all(map(is_blank, cells[1:])) and os.path.splitext(cells[0])[1].lower() in AUDIO_SUFFIXES:
            rows.append(Row(place, {"file": cells[0]}))
        elif separator is None:
            raise DataError(f"{path}: no rows of onset, offset and label, as Raven, Audacity and DCASE write them")
        elif not rows and not any(_NUMBER.fullmatch(cell) for cell in cells[: 2 if separator == " " else 4]):
            title = cells
        else:
            raise DataError(f"{place}: expected an onset and an offset in seconds, then a label")
    return rows


def _headerless_row(place: str, cells: list[str], at: int, separator: str) -> Row:
    onset, offset, *rest = cells[at:]
    if separator == "," and len(rest) > 2 and all(cell.isdigit() for cell in cells[at : at + 4]):
        raise DataError(f"{place}: commas mark both columns and decimals; save it with tabs between columns")
    if rest and all(map(_SONIC_VISUALISER_TIME.fullmatch, (onset, rest[0]))):  # a region: time, value and duration
        return Row(place, {"onset": onset, "duration": rest[0], "label": " ".join(rest[1:]).strip()})
    if separator != " " and any(rest[1:2]) and _NUMBER.fullmatch(rest[0]) and not _NUMBER.fullmatch(rest[1]):
        raise DataError(f"{place}: three numbers come before the label, so the times are unclear; {_NAME_THE_COLUMNS}")
    label = " ".join(rest) if separator == " " else "".join(rest[:1])
    return Row(place, {"onset": onset, "offset": offset, "label": label, "file": cells[0] if at else ""})


def _time_column(cells: list[str]) -> int | None:
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells[:4]]
    return next((at for at in range(len(numeric) - 1) if numeric[at] and numeric[at + 1]), None)
