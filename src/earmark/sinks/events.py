"""Events as rows, and as the label files of Raven, Audacity and DCASE."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from earmark.audio.clock import time_after
from earmark.model.events import Event
from earmark.sinks.tables import ROW_FORMATS, escape_formula, one_line, write_rows

COLUMNS = ("file", "onset", "offset", "label", "score", "peak_db", "leq_db", "onset_time", "offset_time")
_WEIGHTED_COLUMNS = ("laeq_db", "lafmax_db")
EVENT_FORMATS = (*ROW_FORMATS, "dcase", "audacity", "raven")
SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv",
    "json": ".json",
    "jsonl": ".jsonl",
    "dcase": ".ann",  # sed_eval finds no events in a .tsv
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
    """When it began, if that is known."""
    events: list[Event]
    """In the order of their onsets."""
    warnings: list[str]
    weighted: bool = False
    """Whether A-weighted levels were measured."""

    def rows(self) -> list[dict[str, object]]:
        """A row for each event, as the command writes them and `pandas.DataFrame` takes them."""
        return [event_row(str(self.path), event, self.start, weighted=self.weighted) for event in self.events]


def with_clock_times(events: Iterable[Event], start: datetime | None) -> list[Event]:
    if start is None:
        return list(events)
    return [
        replace(event, onset_time=time_after(start, event.onset), offset_time=time_after(start, event.offset))
        for event in events
    ]


def clock_time(start: datetime | None, seconds: float) -> str | None:
    return time_after(start, seconds).isoformat(timespec="milliseconds") if start else None


def event_row(file: str, event: Event, start: datetime | None, *, weighted: bool = False) -> dict[str, object]:
    times = {"onset_time": clock_time(start, event.onset), "offset_time": clock_time(start, event.offset)}
    fields = {**vars(event), "file": file, **times}
    return {name: fields[name] for name in (COLUMNS + _WEIGHTED_COLUMNS if weighted else COLUMNS)}


def write_recordings(output: TextIO, format_name: str, recordings: Iterable[Recording]) -> None:
    """The first recording decides whether there are columns for A-weighted levels."""
    first = list(islice(recordings := iter(recordings), 1))
    recordings, weighted = chain(first, recordings), any(item.weighted for item in first)
    label_files: dict[str, Callable[[Iterable[Recording]], Iterator[tuple[object, ...]]]] = {
        "raven": partial(_raven_lines, weighted=weighted),
        "audacity": _audacity_lines,
        "dcase": _dcase_lines,
    }
    if format_name in label_files:
        for cells in label_files[format_name](recordings):
            output.write("\t".join(_tab_cell(cell) for cell in cells) + "\n")
    else:
        rows = (row for item in recordings for row in replace(item, weighted=weighted).rows())
        write_rows(output, format_name, COLUMNS + _WEIGHTED_COLUMNS if weighted else COLUMNS, rows)


def _tab_cell(cell: object) -> str:
    # These formats have no quoting, and a spreadsheet would take a leading quotation mark for it.
    text = "" if cell is None else one_line(str(escape_formula(cell)))
    return f"'{text}" if text.startswith('"') else text


def _audacity_lines(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    return ((f"{event.onset:.6f}", f"{event.offset:.6f}", event.label) for item in recordings for event in item.events)


def _dcase_lines(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    return ((str(item.path), event.onset, event.offset, event.label) for item in recordings for event in item.events)


def _raven_lines(recordings: Iterable[Recording], *, weighted: bool) -> Iterator[tuple[object, ...]]:
    """Raven opens several files as one sound, so its times run on from file to file."""
    yield _RAVEN_HEADER + (("LAeq (dB)", "LAFmax (dB)") if weighted else ())
    number, earlier_s = 0, 0.0
    for item in recordings:
        for event in item.events:
            number += 1
            times = (round(earlier_s + event.onset, 4), round(earlier_s + event.offset, 4))
            where = (0.0, float(item.top_hz), str(item.path.absolute()), event.onset)
            what = (event.label, event.score, event.peak_db, event.leq_db, clock_time(item.start, event.onset))
            levels = (event.laeq_db, event.lafmax_db) if weighted else ()
            yield number, "Spectrogram 1", item.channel or 1, *times, *where, *what, *levels
        earlier_s += item.duration_s
