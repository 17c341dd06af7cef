"""Sound levels by interval, for many files."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.api.batch import OnError, Paths, deliver, each_result, expand_paths
from earmark.api.levels_job import LevelsJob
from earmark.api.recordings import check_apart_from_store, check_choices, warn_of_untimed, without_tone
from earmark.audio.calibration import calibration_offset_db
from earmark.audio.clock import Clock
from earmark.audio.clock_intervals import FileParts, Grid, Interval
from earmark.audio.intervals import IntervalLevels
from earmark.errors import warn
from earmark.model.events import Event
from earmark.sinks.output import Output, check_text_output, choose_format
from earmark.sinks.tables import ROW_FORMATS, write_rows
from earmark.store.database import Store
from earmark.store.identity import default_source

if TYPE_CHECKING:
    from earmark.model.model import Model

_COLUMNS = ["file", *(field.name for field in fields(Interval)[1:])]


class Intervals(list[Interval]):
    """Each recorder's intervals, in order of time."""

    def rows(self) -> list[dict[str, object]]:
        """A row for each interval, as the command writes them and `pandas.DataFrame` takes them."""
        return [_row(interval, _COLUMNS) for interval in self]


def levels(
    paths: Paths,
    *,
    every_s: float = 900,
    channel: int | None = None,
    track: int | None = None,
    start: datetime | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    calibration_db: float = 0.0,
    calibrate: str | os.PathLike[str] | None = None,
    tone_db: float = 94.0,
    loud_db: float | None = None,
    model: str | os.PathLike[str] | Model = "default",
    store: str | os.PathLike[str] | None = None,
    source: str | None = None,
    output: Output | None = None,
    format: str | None = None,
    on_error: OnError = None,
    progress: bool = False,
) -> Intervals:
    """Measure LAeq, LAFmax, LA10, LA90 and LCpeak in each interval on the clock, using every core.

    Args:
        paths: A file or a folder, or several.
        every_s: The length of an interval, from a second to a day.
        channel: Use only this channel, counted from 1. By default the loudest counts.
        track: Read this audio track, counted from 1.
        start: When the one recording began. By default that comes from each file's name or metadata.
        time_format: How the names give the time, as a pattern of `datetime.strptime`.
        timezone: The place's time zone, such as `Europe/London`.
        calibration_db: Is added to every level. Without a calibration, 0 dB is full scale.
        calibrate: A recording of a calibrator, which gives that offset instead.
        tone_db: The calibrator's level.
        loud_db: Name the sources that pass this A-weighted level in each interval.
        model: The model that names them. None is loaded without `loud_db`.
        store: An SQLite file that keeps the results. Files that it has already are not read again.
        source: The recorder's name. By default it is that of each file's folder.
        output: Also write the intervals to this path or open text file; `-` is standard output.
        format: `table`, `csv`, `tsv`, `json` or `jsonl`. By default it follows the output's name.
        on_error: Is called with the `AudioError` of each file that cannot be read, and the work goes on. Without
            it the error is raised.
        progress: Show a bar on standard error.

    Example:
        for interval in earmark.levels("recordings/", every_s=3600, calibrate="tone.wav"):
            print(interval.onset_time, interval.laeq_db, interval.la90_db)
    """
    tone = None if calibrate is None else Path(calibrate)
    files, format_name = without_tone(expand_paths(paths), tone), choose_format(format, output, ROW_FORMATS)
    grid, clock = Grid(every_s), Clock(time_format, timezone)
    check_choices(len(files), start, tone, calibration_db, loud_db)
    check_text_output(output, [*files, *filter(None, [tone])])
    check_apart_from_store(output, store)
    if tone:
        calibration_db = calibration_offset_db(tone, tone_db, channel=channel)
    job = LevelsJob(grid.step_s, calibration_db, channel, track, clock, start and clock.localise(start))

    by_source: dict[str, list[FileParts]] = {}
    with ExitStack() as cleanup:
        events: dict[Path, list[Event]] = {}
        if loud_db is not None:
            # The levels that are measured beside the model reach us through a store, so each file is read once.
            store = store or Path(cleanup.enter_context(TemporaryDirectory()), "levels.db")
            events = _find_events(files, job, model, loud_db, store, source, progress=progress)
        if store:
            results = job.through_store(cleanup.enter_context(Store(store, create=True)), files, source)
        else:
            results = job.on_files(files)
        for path, found in each_result(files, results, on_error=on_error, progress=progress):
            for warning in found.warnings if loud_db is None else ():  # `detect` has told them
                warn(warning)
            steps = zip(found.steps, _loud_classes(found.steps, events.get(path, []), loud_db), strict=True)
            parts = FileParts(path, found.start, grid.parts(found.start, steps))
            by_source.setdefault(source or default_source(path), []).append(parts)
    measured = [file for of_source in by_source.values() for file in of_source]
    if loud_db is None and (len(files) > 1 or store or time_format or timezone):
        warn_of_untimed(sum(file.start is None for file in measured), len(measured))

    intervals = Intervals(interval for of_source in by_source.values() for interval in grid.intervals(of_source))
    columns = _COLUMNS[:-1] if loud_db is None else _COLUMNS
    if output is not None:
        rows = (_row(interval, columns) for interval in intervals)
        deliver(rows, output, lambda file, given: write_rows(file, format_name, columns, given))
    return intervals


def _find_events(
    files: list[Path],
    job: LevelsJob,
    model: str | os.PathLike[str] | Model,
    loud_db: float,
    store: str | os.PathLike[str],
    source: str | None,
    *,
    progress: bool,
) -> dict[Path, list[Event]]:
    from earmark.api.detect import detect  # levels alone need no model

    recordings = detect(
        files,
        model=model,
        channel=job.channel,
        track=job.track,
        start=job.start,
        time_format=job.clock.time_format,
        timezone=job.clock.timezone,
        calibration_db=job.calibration_db,
        loud_db=loud_db,
        store=store,
        source=source,
        format="dcase",  # which keeps an event that runs across files as a piece in each
        on_error=lambda _: None,  # told once, when the levels are gone through
        progress=progress,
    )
    return {recording.path: recording.events for recording in recordings}


def _loud_classes(
    steps: Sequence[IntervalLevels], events: list[Event], loud_db: float | None
) -> Iterator[dict[str, float]]:
    """For each step, the classes that passed `loud_db` in it, and how loud they were."""
    louds: dict[int, dict[str, float]] = {}
    for event in events:
        first = bisect_right(steps, event.onset, key=lambda step: step.offset)
        for number in range(first, bisect_left(steps, event.offset, key=lambda step: step.onset)):
            # A long event may have had its loudest moment in another step.
            level_db = min(event.lafmax_db or 0.0, round(steps[number].lafmax_db, 1))
            if loud_db is not None and level_db >= loud_db:
                found = louds.setdefault(number, {})
                found[event.label] = max(level_db, found.get(event.label, level_db))
    return (louds.get(number, {}) for number in range(len(steps)))


def _row(interval: Interval, columns: list[str]) -> dict[str, object]:
    times = {name: getattr(interval, name) for name in ("onset_time", "offset_time")}
    cells = vars(interval) | {name: time and time.isoformat() for name, time in times.items()}
    cells |= {"file": str(interval.path), "loudest": "; ".join(interval.loudest)}
    return {name: cells[name] for name in columns}
