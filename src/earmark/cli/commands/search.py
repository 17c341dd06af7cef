from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import Failures, shows_progress

SUMMARY = "find the stretches of recordings that are most like some examples"
EXAMPLE = "night.flac@12.5-14 --in recordings/"

_PASSED_ON = ("model", "top", "label", "channel", "track", "start", "time_format", "timezone", "store", "source")


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "examples", nargs="+", metavar="EXAMPLE", help="a file, a folder, or a stretch such as night.flac@12.5-14"
    )
    command.add_argument(
        "--in", dest="paths", nargs="+", required=True, type=Path, metavar="PATH", help="the files or folders to search"
    )
    command.add_argument(
        "--top", type=options.whole_number(1), default=20, metavar="N", help="how many hits to give (default: 20)"
    )
    command.add_argument("--label", default="match", metavar="NAME", help="what the hits are called (default: match)")
    command.add_argument("--model", default="everyday", help="'everyday' (the default), or the faster 'default'")
    options.add_channel(command)
    options.add_track(command)
    options.add_clock(command)
    options.add_output(
        command,
        (*options.ROW_FORMATS, "dcase", "audacity", "raven"),
        "a file; or a folder (one that exists, or ends in /) for a file for each recording that has a hit",
    )
    options.add_store(command, "keep the hits here too, where 'earmark review' can correct them")


def run(arguments: Namespace) -> int:
    failures = Failures()
    earmark.search(
        arguments.examples,
        arguments.paths,
        **{name: getattr(arguments, name) for name in _PASSED_ON},
        output=arguments.output or "-",
        format=arguments.format,
        on_error=failures,
        progress=shows_progress(),
    )
    return failures.status
