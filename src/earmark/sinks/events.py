"""Events as rows, and as the label files of Raven, Audacity and DCASE."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TextIO

from earmark.audio.blocks import Floats
from earmark.model.events import Event
from earmark.sinks.tables import Row, escape_formula, one_line, write_rows

COLUMNS = ("file", "onset", "offset", "label", "score", "peak_db", "leq_db", "onset_time", "offset_time")
SUFFIXES = {
    "csv": ".csv",
    "json": ".json",
    "jsonl": ".jsonl",
    "dcase": ".tsv",
    "audacity": ".txt",
    "raven": ".Table.1.selections.txt",
    "table": ".table.txt",
}
_RAVEN_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Annotation", "Score", "Peak (dB)", "Leq (dB)", "Begin Date Time"),
)


@dataclass(frozen=True)
class Recording:
    """A file and what was found in it."""

    path: Path
    duration_s: float
    top_hz: float
    """The highest frequency that was listened to."""
    channel: int | None
    start: datetime | None
    events: list[Event]
    warnings: list[str]
    spectrogram: Floats | None = None


def clock_time(start: datetime | None, seconds: float) -> str | None:
    return (start + timedelta(seconds=seconds)).isoformat(timespec="milliseconds") if start else None


def event_row(file: str, event: Event, start: datetime | None) -> dict[str, object]:
    times = {"onset_time": clock_time(start, event.onset), "offset_time": clock_time(start, event.offset)}
    return {"file": file, **vars(event), **times}


def write_events(output: TextIO, format_name: str, recordings: Iterable[Recording]) -> None:
    label_formats = {"raven": _raven_lines, "audacity": _audacity_lines, "dcase": _dcase_lines}
    if format_name in label_formats:
        for cells in label_formats[format_name](recordings):
            output.write("\t".join(_tab_cell(cell) for cell in cells) + "\n")
    else:
        rows: Iterator[Row] = (
            event_row(str(item.path), event, item.start) for item in recordings for event in item.events
        )
        write_rows(output, format_name, COLUMNS, rows)


def _tab_cell(cell: object) -> str:
    # These formats have no quoting, and a spreadsheet would take a leading quotation mark for it.
    text = one_line(str(escape_formula(cell)))
    return f"'{text}" if text.startswith('"') else text


def _audacity_lines(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    return ((f"{event.onset:.6f}", f"{event.offset:.6f}", event.label) for item in recordings for event in item.events)


def _dcase_lines(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    return ((str(item.path), event.onset, event.offset, event.label) for item in recordings for event in item.events)


def _raven_lines(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    """Raven opens several files as one sound, so its times run on from file to file."""
    yield _RAVEN_HEADER
    number, earlier_s = 0, 0.0
    for item in recordings:
        for event in item.events:
            number += 1
            times = (round(earlier_s + event.onset, 4), round(earlier_s + event.offset, 4))
            where = (0.0, float(item.top_hz), str(item.path.absolute()), event.onset)
            what = (event.label, event.score, event.peak_db, event.leq_db, clock_time(item.start, event.onset) or "")
            yield number, "Spectrogram 1", item.channel or 1, *times, *where, *what
        earlier_s += item.duration_s
