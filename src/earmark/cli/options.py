"""Options that several commands share."""

import argparse
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

ROW_FORMATS = ("table", "csv", "json", "jsonl")
ARCHITECTURES = "compact, paper, sbcnn, piczak, alexnet or googlenet"
DATA_HELP = (
    "a folder per class; a CSV with file and label columns, and optionally fold and group; recordings beside their "
    "Raven, Audacity or DCASE labels; or UrbanSound8K or ESC-50 as downloaded"
)


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least} up")
        return int(text)

    return parse


def names(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("the list is empty")
    return names


def clock_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time like 2026-09-03T19:31:30+02:00") from None


def add_paths(command: argparse.ArgumentParser) -> None:
    command.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="audio files, or folders to search")
    add_channel(command)


def add_channel(command: argparse.ArgumentParser) -> None:
    command.add_argument("--channel", type=whole_number(1), metavar="N", help="use only this channel, counted from 1")


def add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", default="default", help="a model file (default: the bundled model)")


def add_output(command: argparse.ArgumentParser, formats: tuple[str, ...], output_help: str = "") -> None:
    command.add_argument("-o", "--output", metavar="PATH", help=output_help or "write here, not to standard output")
    add_format(command, formats)


def add_format(command: argparse.ArgumentParser, formats: tuple[str, ...]) -> None:
    default = "as -o's name ends, else a table on a terminal, else csv" if "csv" in formats else "table"
    command.add_argument("--format", type=str.lower, choices=formats, help=f"default: {default}")


def add_threshold(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="the score, 0 to 1, that starts an event (default: the model's own for each class)",
    )


def add_event_options(command: argparse.ArgumentParser) -> None:
    add_model(command)
    add_threshold(command)
    command.add_argument("--labels", type=names, metavar="A,B", help="report only these classes")
    command.add_argument(
        "--calibration-db", type=float, default=0.0, metavar="DB", help="added to levels, which are otherwise in dBFS"
    )


def add_training_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    command.add_argument(
        "--arch", type=str.lower, default="compact", metavar="NAME", help=f"{ARCHITECTURES} (default: compact)"
    )
    command.add_argument(
        "--from", dest="start", metavar="MODEL", help="start from this model; 'default' is the bundled one"
    )
    command.add_argument(
        "--epochs",
        type=whole_number(1),
        metavar="N",
        help="default: the architecture's own; an epoch of compact is 100 batches",
    )
    command.add_argument(
        "--seed", type=whole_number(0), default=0, metavar="N", help="for the splits and the training (default: 0)"
    )
    add_format(command, ("table", "json"))
