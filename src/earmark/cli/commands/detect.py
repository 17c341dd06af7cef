from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import Failures, shows_progress

SUMMARY = "find events in recordings"
EXAMPLE = "night.flac --report night.html"

_PASSED_ON = (
    *("model", "threshold", "labels", "channel", "track", "start", "time_format", "timezone", "calibration_db"),
    *("calibrate", "tone_db", "loud_db", "store", "source", "format", "report", "scheduler"),
)


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_track(command)
    options.add_event_options(command)
    options.add_calibration(command)
    command.add_argument(
        "--loud",
        dest="loud_db",
        type=float,
        metavar="DB",
        help="whatever passes this A-weighted level is an event, `unknown` if no class fits",
    )
    options.add_clock(command)
    options.add_output(
        command,
        (*options.ROW_FORMATS, "dcase", "audacity", "raven"),
        "a file; or a folder (one that exists, or ends in /) for one result per recording, where a stopped run resumes",
    )
    options.add_store(command)
    command.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with a timeline and excerpts to play"
    )
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers see the same paths"
    )


def run(arguments: Namespace) -> int:
    if arguments.scheduler:
        import logging

        logging.disable()  # Dask logs a traceback for a fault that we tell in one line
    failures = Failures()
    earmark.detect(
        arguments.paths,
        **{name: getattr(arguments, name) for name in _PASSED_ON},
        output=arguments.output or "-",
        on_error=failures,
        progress=shows_progress(),
        collect=False,
    )
    return failures.status
