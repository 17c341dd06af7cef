from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date
from pathlib import Path

import earmark
from earmark.cli import options

SUMMARY = "total a store's episodes by day, as a table or a document to hand over"
EXAMPLE = "site.db --labels dog_bark --quiet-hours 22:00-07:00 -o diary.html"

_PASSED_ON = (
    *("gap_s", "quiet_hours", "since", "until", "labels", "source", "min_score"),
    *("format", "episodes", "title", "place", "clips"),
)


def add_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    add("store", type=Path, metavar="FILE.db", help="a store that detect, listen or monitor has filled")
    add(
        "--gap",
        dest="gap_s",
        type=options.duration,
        default=30.0,
        metavar="TIME",
        help="the longest pause inside an episode (default: 30s)",
    )
    add("--quiet-hours", metavar="FROM-TO", help="also count the time between these hours, such as 22:00-07:00")
    add("--since", type=_day, metavar="DAY", help="the first day, as 2026-09-07")
    add("--until", type=_day, metavar="DAY", help="the last day")
    add("--labels", type=options.names, metavar="A,B", help="only these classes")
    add("--source", metavar="NAME", help="only this recorder")
    add("--min-score", type=float, metavar="SCORE", help="only events with at least this score")
    add("--episodes", action="store_true", help="a row for each episode, and not for each day")
    add("--title", default="Noise diary", help="the document's title (default: Noise diary)")
    add("--place", metavar="ADDRESS", help="where the recordings were made, for the document")
    add("--clips", type=Path, metavar="FOLDER", help="write each episode's audio here")
    options.add_output(
        command, (*options.ROW_FORMATS, "html"), "write here; a name that ends in .html gets the document"
    )


def run(arguments: Namespace) -> int:
    passed_on = {name: getattr(arguments, name) for name in _PASSED_ON}
    earmark.diary(arguments.store, output=arguments.output or "-", **passed_on)
    return 0


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a day like 2026-09-07") from None
