import os
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from earmark.api.archive import detect_into_folder
from earmark.api.batch import each_result
from earmark.api.detect import DetectJob, detect_files
from earmark.atomic import check_writable
from earmark.audio.files import find_audio
from earmark.cli import options
from earmark.cli.results import Failures, check_output, choose_format, open_output
from earmark.errors import EarmarkError, warn
from earmark.model.file import read_model_file
from earmark.model.options import DetectOptions
from earmark.model.registry import model_path
from earmark.reviewing.report import spectrogram_columns, write_report
from earmark.sinks.events import Recording, write_events

SUMMARY = "find events in recordings"
EXAMPLE = "night.flac --report night.html"


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_event_options(command)
    options.add_output(
        command,
        (*options.ROW_FORMATS, "dcase", "audacity", "raven"),
        "a file; or a folder (one that exists, or ends in /) for one result per recording, where a stopped run resumes",
    )
    command.add_argument(
        "--start",
        type=options.clock_time,
        metavar="TIME",
        help="when the recording began, as 2026-09-03T19:31:30+02:00 (default: from its name)",
    )
    command.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with a timeline and excerpts to play"
    )
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers see the same paths"
    )


def run(arguments: Namespace) -> int:
    paths, output = find_audio(arguments.paths), arguments.output
    format_name = choose_format(arguments.format, output)
    into_folder = bool(output) and (output.endswith(("/", os.sep)) or os.path.isdir(output))
    _check(arguments, paths, format_name, into_folder=into_folder)
    job = DetectJob(
        read_model_file(arguments.model),
        DetectOptions(arguments.threshold, arguments.labels, arguments.calibration_db),
        arguments.channel,
        arguments.start,
        spectrogram_columns(len(paths)) if arguments.report else 0,
    )
    job.check()
    if into_folder:
        found = detect_into_folder(job, paths, Path(output), format_name, arguments.scheduler)
    else:
        found = detect_files(job, paths, arguments.scheduler)
    failures = Failures()
    results = each_result(paths, found, on_error=failures)
    reported: list[Recording] = []

    def recordings() -> Iterator[Recording]:
        for _, recording in results:
            for warning in recording.warnings:
                warn(warning)
            if arguments.report:
                reported.append(recording)
            yield recording

    if into_folder:
        deque(recordings(), maxlen=0)
    else:
        with open_output(output) as file:
            write_events(file, format_name, recordings())
    if reported:
        write_report(reported, job.model.spec, arguments.calibration_db, arguments.report)
    return failures.status


def _check(arguments: Namespace, paths: list[Path], format_name: str, *, into_folder: bool) -> None:
    if len(paths) > 1 and arguments.start:
        raise EarmarkError("--start gives the time of one recording, and there are several")
    if len(paths) > 1 and format_name == "audacity" and not into_folder:
        raise EarmarkError("Audacity labels are for one recording; for several, add -o FOLDER/")
    if arguments.report and arguments.output and arguments.report.resolve() == Path(arguments.output).resolve():
        raise EarmarkError("--report and -o name the same path")
    inputs = [*paths, model_path(arguments.model)]
    check_output(arguments.report, inputs)
    if into_folder:
        check_writable(Path(arguments.output, ".result"))
    else:
        check_output(arguments.output, inputs)
