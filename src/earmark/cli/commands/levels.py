from argparse import ArgumentParser, Namespace

import earmark
from earmark.cli import options
from earmark.cli.results import Failures, shows_progress

SUMMARY = "measure sound levels in dB(A), interval by interval"
EXAMPLE = "recordings/ --every 15m --calibrate tone.wav"

_PASSED_ON = (
    *("every_s", "channel", "track", "start", "time_format", "timezone", "calibration_db", "calibrate", "tone_db"),
    *("loud_db", "model", "store", "source", "format"),
)


def add_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    options.add_paths(command)
    options.add_track(command)
    add(
        "--every",
        dest="every_s",
        type=options.duration,
        default=900.0,
        metavar="TIME",
        help="the length of an interval, from 1s to 1d (default: 15m)",
    )
    options.add_calibration(command)
    add("--calibration-db", type=float, default=0.0, metavar="DB", help="added to levels, which are otherwise in dBFS")
    add("--loud", dest="loud_db", type=float, metavar="DB", help="name the sources that pass this A-weighted level")
    add("--model", default="default", help="the model that names them (default: the bundled model)")
    options.add_clock(command)
    options.add_output(command, options.ROW_FORMATS)
    options.add_store(command)


def run(arguments: Namespace) -> int:
    failures = Failures()
    earmark.levels(
        arguments.paths,
        **{name: getattr(arguments, name) for name in _PASSED_ON},
        output=arguments.output or "-",
        on_error=failures,
        progress=shows_progress(),
    )
    return failures.status
