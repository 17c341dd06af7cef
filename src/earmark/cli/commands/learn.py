from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import write_summary

SUMMARY = "learn your own sounds from a few examples, in seconds"
EXAMPLE = "my-sounds/ -o mine.earmark"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help=options.DATA_HELP)
    command.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    command.add_argument(
        "--from",
        dest="start",
        default="everyday",
        metavar="MODEL",
        help="'everyday' (the default), 'default' for a microcontroller, or a model that learn made",
    )
    command.add_argument("--keep", action="store_true", help="keep that model's classes beside the new ones")
    command.add_argument(
        "--false-events",
        type=float,
        default=1.0,
        metavar="N",
        help="how many an hour each class may raise in everyday sound; more finds more (default: 1)",
    )
    options.add_format(command, ("table", "json"))


def run(arguments: Namespace) -> int:
    learned = earmark.learn(
        arguments.data,
        arguments.output,
        start=arguments.start,
        keep=arguments.keep,
        false_events_per_hour=arguments.false_events,
    )
    write_summary(None, arguments.format, str(learned), learned.rows())
    return 0
