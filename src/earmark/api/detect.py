"""Finding events in many files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.api.batch import OnError, Paths, deliver, each_result, expand_paths
from earmark.api.detect_job import DetectJob, Findings
from earmark.api.recordings import check_audacity, check_choices, check_source, warn_of_untimed, without_tone
from earmark.atomic import check_writable
from earmark.audio.calibration import calibration_offset_db
from earmark.audio.clock import Clock
from earmark.errors import EarmarkError, warn
from earmark.model.model import Model, load
from earmark.model.options import DetectOptions, Threshold
from earmark.model.registry import model_path
from earmark.sinks.events import EVENT_FORMATS, Recording, write_recordings
from earmark.sinks.output import Output, check_text_output, choose_format, output_folder, output_path
from earmark.sinks.tables import ROW_FORMATS

if TYPE_CHECKING:
    from earmark.api.archive import Archive


def detect(
    paths: Paths,
    *,
    model: str | os.PathLike[str] | Model = "default",
    threshold: Threshold = None,
    labels: Iterable[str] | None = None,
    channel: int | None = None,
    track: int | None = None,
    start: datetime | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    calibration_db: float = 0.0,
    calibrate: str | os.PathLike[str] | None = None,
    tone_db: float = 94.0,
    loud_db: float | None = None,
    store: str | os.PathLike[str] | None = None,
    source: str | None = None,
    output: Output | None = None,
    format: str | None = None,
    report: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    on_error: OnError = None,
    progress: bool = False,
    collect: bool = True,
) -> list[Recording]:
    """Find the events in each file, using every core.

    Args:
        paths: A file or a folder, or several.
        model: A bundled model's name, a model file, or a loaded model.
        threshold: The score that starts an event, for all classes or by class. By default it is the model's own.
        labels: Report only these classes.
        channel: Use only this channel, counted from 1.
        track: Read this audio track, counted from 1.
        start: When the one recording began. By default that comes from each file's name or metadata.
        time_format: How the names give the time, as a pattern of `datetime.strptime`.
        timezone: The place's time zone, such as `Europe/London`.
        calibration_db: Is added to every level.
        calibrate: A recording of a calibrator, which gives that offset instead.
        tone_db: The calibrator's level.
        loud_db: Whatever passes this A-weighted level is an event, `unknown` if no class fits.
        store: An SQLite file that keeps the results. Files that it has already are not read again.
        source: The recorder's name in the store. By default it is that of each file's folder.
        output: Also write the events to this path or open text file; `-` is standard output. A folder (one that
            exists, or text that ends in `/`) gets a result for each recording, and a later call resumes there.
        format: `table`, `csv`, `tsv`, `json`, `jsonl`, `raven`, `audacity` or `dcase`. By default it follows the
            output's name.
        report: Also write a page of HTML here.
        scheduler: Run on the Dask cluster at this address.
        on_error: Is called with the `AudioError` of each file that cannot be read, and the work goes on. Without
            it the error is raised.
        progress: Show a bar on standard error.
        collect: With False nothing is returned, so that memory does not grow with the number of events.

    Example:
        for recording in earmark.detect("sounds/", labels=["dog_bark"], store="site.db"):
            for event in recording.events:
                print(recording.path, event.onset_time, event.lafmax_db)
    """
    files, format_name, folder = (
        expand_paths(paths),
        choose_format(format, output, EVENT_FORMATS),
        output_folder(output),
    )
    model_file = None if isinstance(model, Model) else model_path(model)
    tone = None if calibrate is None else Path(calibrate)
    files = without_tone(files, tone)
    _check_outputs(output, folder, report, store, [*files, *filter(None, (model_file, tone))])
    check_choices(len(files), start, tone, calibration_db, loud_db)
    check_source(source, store)
    check_audacity(format_name, len(files), folder)
    if tone:
        calibration_db = calibration_offset_db(tone, tone_db, channel=channel)
    labels = labels if labels is None or isinstance(labels, str) else list(labels)
    clock = Clock(time_format, timezone)
    job = DetectJob(
        model if isinstance(model, Model) else load(model),
        model_file.name.removesuffix(".earmark") if model_file else "unnamed",
        DetectOptions(threshold, labels, calibration_db),
        *(channel, track, clock, start and clock.localise(start), loud_db),
        weighted=bool(store or tone or loud_db is not None),
        stored=bool(store or folder or report),
    )
    # Wrong options are refused once, and not for each file.
    job.model.stream(sample_rate=16_000, threshold=threshold, labels=labels, calibration_db=calibration_db)

    with ExitStack() as cleanup:
        if job.stored:
            from earmark.sinks.folder_migration import old_settings_digest

            archive = _open_archive(cleanup, job, files, store, source, folder, format_name)
            comparable = folder and model_file and not (job.weighted or track or time_format or timezone)
            asked = (threshold, labels, calibration_db), channel, start
            old_digest = old_settings_digest(model_file, *asked) if comparable and model_file else None
            results = archive.results(files, scheduler, needs_overview=bool(report), old_settings_digest=old_digest)
        else:
            results = (
                item.recording if isinstance(item, Findings) else item for item in job.on_files(files, scheduler)
            )
        worked = (item for _, item in each_result(files, results, on_error=on_error, progress=progress))
        recordings = _with_warnings(worked, times_matter=bool(len(files) > 1 or store or time_format or timezone))
        if store and not folder and format_name in ROW_FORMATS:
            for _ in recordings:  # any later file may continue an event
                pass
            recordings = archive.joined()
        kept: list[Recording] = []
        deliver(
            _keeping(recordings, kept) if collect else recordings,
            None if folder else output,
            lambda file, found: write_recordings(file, format_name, found),
        )
        if report and archive.analyses:
            from earmark.api.write_report import write_report

            ids = [analysis.recording_id for analysis in archive.analyses.values()]
            write_report(archive.store_path, report, recordings=ids, labels=archive.labels)
    return kept


def _check_outputs(
    output: Output | None,
    folder: Path | None,
    report: str | os.PathLike[str] | None,
    store: str | os.PathLike[str] | None,
    inputs: list[Path],
) -> None:
    named = [os.path.realpath(path) for path in (output_path(output), report, store) if path]
    if len(set(named)) < len(named):
        raise EarmarkError("two of -o, --report and --store name the same path")
    if report and not output_path(report):
        raise EarmarkError("--report needs the name of a file")
    check_text_output(report, inputs, page=True)
    if folder:
        check_writable(folder / ".result")
    else:
        check_text_output(output, inputs)


def _open_archive(
    cleanup: ExitStack,
    job: DetectJob,
    files: list[Path],
    store_path: str | os.PathLike[str] | None,
    source: str | None,
    folder: Path | None,
    format_name: str,
) -> Archive:
    # One file with no store does not wait for these imports.
    from earmark.api.archive import Archive
    from earmark.sinks.folder import ResultFolder, own_store
    from earmark.store.database import Store

    store = cleanup.enter_context(Store(store_path, create=True)) if store_path else None
    if store and not folder:
        return Archive(store, job, source, None)
    own_path = own_store(folder or Path(cleanup.enter_context(TemporaryDirectory())))
    own = cleanup.enter_context(Store(own_path, create=True))
    return Archive(store or own, job, source, ResultFolder(own, folder, format_name, files) if folder else None)


def _with_warnings(recordings: Iterable[Recording], *, times_matter: bool) -> Iterator[Recording]:
    count = untimed = 0
    for recording in recordings:
        count, untimed = count + 1, untimed + (recording.start is None)
        for warning in recording.warnings:
            warn(warning)
        yield recording
    if times_matter:
        warn_of_untimed(untimed, count)


def _keeping(recordings: Iterable[Recording], kept: list[Recording]) -> Iterator[Recording]:
    for recording in recordings:
        kept.append(recording)
        yield recording
