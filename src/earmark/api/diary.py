"""A noise diary from a store."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date, datetime, time
from numbers import Real
from pathlib import Path
from typing import Any

from earmark.errors import DataError, EarmarkError, listed, warn
from earmark.model.spec import label_key
from earmark.reviewing.diary.days import DiaryRow, QuietHours, example_labels, searched_labels
from earmark.reviewing.diary.entries import DiarySelection, Entries, EpisodeRow
from earmark.reviewing.diary.episodes import DEFAULT_GAP_S
from earmark.reviewing.diary.method import unheard_hits, untimed_names
from earmark.reviewing.diary.printed import document
from earmark.sinks.output import Output, check_text_output, choose_format, open_output
from earmark.sinks.tables import ROW_FORMATS, Row, write_rows
from earmark.store import reading
from earmark.store.clock import DAY_S, to_clock
from earmark.store.database import Store


@dataclass(frozen=True)
class Diary:
    """`pandas.DataFrame` takes either list."""

    days: list[DiaryRow]
    episodes: list[EpisodeRow]


def diary(
    store: str | os.PathLike[str],
    *,
    gap_s: float = DEFAULT_GAP_S,
    quiet_hours: str | None = None,
    since: date | None = None,
    until: date | None = None,
    labels: Iterable[str] | None = None,
    source: str | None = None,
    min_score: float | None = None,
    output: Output | None = None,
    format: str | None = None,
    episodes: bool = False,
    title: str = "Noise diary",
    place: str | None = None,
    clips: str | os.PathLike[str] | None = None,
) -> Diary:
    """Join a store's events into episodes, and total them for each day and class.

    Args:
        store: The file that `detect`, `listen` or `monitor` filled.
        gap_s: The longest pause inside an episode.
        quiet_hours: Also count the time between these hours, such as `22:00-07:00`.
        since: The first day.
        until: The last day.
        labels: Only these classes.
        source: Only this recorder.
        min_score: Only events with at least this score.
        output: Also write the diary to this path or open text file; `-` is standard output.
        format: `table`, `csv`, `tsv`, `json`, `jsonl`, or `html` for the document. By default it follows the
            output's name.
        episodes: Write a row for each episode, and not for each day. The document has both.
        title: The document's title.
        place: Where the recordings were made. Without it the document has a line to fill in.
        clips: Write each episode's audio into this folder.

    Example:
        for day in earmark.diary("site.db", labels=["dog_bark"], quiet_hours="22:00-07:00").days:
            print(day.date, day.episodes, day.quiet_minutes)
    """
    format_name = choose_format(format, output, (*ROW_FORMATS, "html"))
    check_text_output(output, [Path(store)], page=format_name == "html")
    if not isinstance(gap_s, Real) or not 0 <= gap_s <= DAY_S:
        raise EarmarkError(f"the gap is {gap_s!r} s; it must be from 0 to a day")
    if min_score is not None and not (isinstance(min_score, Real) and 0 <= min_score <= 1):
        raise EarmarkError(f"the lowest score is {min_score!r}; it must be from 0 to 1")
    first_s, last_s = _midnight_s(since), _midnight_s(until)
    if first_s is not None and last_s is not None and first_s > last_s:
        raise EarmarkError(f"the first day, {since}, comes after the last, {until}")
    hours = None if quiet_hours is None else QuietHours.parse(str(quiet_hours))
    with Store(store) as opened:
        if source is not None and source not in (sources := reading.sources(opened)):
            raise DataError(f"{store}: has no recorder '{source}'; it has {listed(sources) or 'none'}")
        until_s = None if last_s is None else last_s + DAY_S
        entries = Entries(
            opened, DiarySelection(gap_s, hours, first_s, until_s, source, _labels(opened, labels), min_score)
        )
        _check_not_empty(entries)
        if clips is not None:
            from earmark.reviewing.diary.clips import write_clips

            write_clips(entries, Path(clips))
        result = Diary(entries.days, entries.episode_rows)
        if output is not None:
            with open_output(output, page=format_name == "html") as file:
                if format_name == "html":
                    file.writelines(document(entries, title, place))
                else:
                    columns = [field.name for field in fields(EpisodeRow if episodes else DiaryRow)]
                    write_rows(file, format_name, columns, _rows(result.episodes if episodes else result.days))
    return result


def _midnight_s(day: date | None) -> float | None:
    if day is not None and not isinstance(day, date):
        raise EarmarkError(f"{day!r} is not a day; give a datetime.date")
    return to_clock(datetime.combine(day, time()))[0] if day else None


def _labels(store: Store, asked: Iterable[str] | None) -> list[str] | None:
    if asked is None:
        return None
    known = sorted(
        {*searched_labels(store), *(label for (label,) in store.query("SELECT label FROM hour_totals GROUP BY 1"))}
    )
    labels = []
    for name in [asked] if isinstance(asked, str) else asked:
        if not (alike := [label for label in known if label_key(label) == label_key(str(name))]):
            raise DataError(f"{store.path}: was not searched for '{name}'; it has {listed(known)}")
        labels += alike
    return sorted(set(labels))


def _check_not_empty(entries: Entries) -> None:
    untimed, path = untimed_names(entries), entries.store.path
    advice = "run detect again with --time-format or --start"
    if not reading.settings(entries.store):
        if example_labels(entries.store):
            raise DataError(
                f"{path}: has only the hits of a search, and a diary also needs the time that was recorded; "
                f"run 'earmark detect PATH --store {path}', which keeps the hits"
            )
        raise DataError(f"{path}: has no events; run 'earmark detect PATH --store {path}'")
    if entries.days:
        if hits := unheard_hits(entries):
            warn(f"{hits:,} of the hits of a search are left out until you confirm them with 'earmark review {path}'")
        if untimed:
            warn(f"{len(untimed):,} of the recordings had no clock time, and the diary leaves them out; {advice}")
        if failed := [failure.name for failure in reading.failures(entries.store) if failure.kind == "events"]:
            warn(f"what could not be read counts as not recorded: {listed(failed)}")
    elif any(span.clock_s is not None for span in reading.coverage(entries.store, source=entries.selection.source)):
        raise DataError(f"{path}: nothing was recorded on those days")
    elif untimed:
        raise DataError(f"{path}: no recording has a clock time, which a diary needs; {advice}")
    else:
        raise DataError(f"{path}: nothing has been recorded yet")


def _rows(items: Iterable[Any]) -> Iterator[Row]:
    def cell(value: object) -> object:
        if isinstance(value, datetime):
            return value.isoformat(timespec="seconds")
        return value.isoformat() if isinstance(value, date) else value

    return ({name: cell(value) for name, value in vars(item).items()} for item in items)
