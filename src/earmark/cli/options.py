"""Options that several commands share."""

import argparse
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from earmark.sinks.tables import ROW_FORMATS as ROW_FORMATS

_UNIT_S = {
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
ARCHITECTURES = "compact, wide, paper, sbcnn, piczak, alexnet or googlenet"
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


def duration(text: str) -> float:
    """In seconds, which is also the unit of a bare number."""
    if (
        not (parts := re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*", text.lower()))
        or parts[2] not in _UNIT_S
    ):
        raise argparse.ArgumentTypeError(f"'{text}' is not a length of time like 30s, 15m or 1h")
    return float(parts[1]) * _UNIT_S[parts[2]]


def add_paths(command: argparse.ArgumentParser) -> None:
    command.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="audio files, or folders to search")
    add_channel(command)


def add_channel(command: argparse.ArgumentParser) -> None:
    command.add_argument("--channel", type=whole_number(1), metavar="N", help="use only this channel, counted from 1")


def add_track(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--track", type=whole_number(1), metavar="N", help="read this audio track, counted from 1, not the default one"
    )


def add_clock(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--start",
        type=clock_time,
        metavar="TIME",
        help="when the recording began, as 2026-09-03T19:31:30+02:00 (default: from its name or its metadata)",
    )
    command.add_argument(
        "--time-format", metavar="PATTERN", help="how the files' names give the time, such as %%d.%%m.%%Y_%%H-%%M"
    )
    command.add_argument("--timezone", metavar="ZONE", help="the place's time zone, such as Europe/London")


def add_store(
    command: argparse.ArgumentParser, store_help: str = "keep the results here too, and read no recording twice"
) -> None:
    command.add_argument("--store", type=Path, metavar="FILE.db", help=store_help)
    command.add_argument(
        "--source", metavar="NAME", help="the recorder's name in the store (default: that of the files' folder)"
    )


def add_calibration(command: argparse.ArgumentParser) -> None:
    """Goes with --calibration-db, which gives the same offset as a number."""
    command.add_argument(
        "--calibrate", type=Path, metavar="TONE", help="a recording of a calibrator, from which levels become dB SPL"
    )
    command.add_argument(
        "--tone-db", type=float, default=94.0, metavar="DB", help="the calibrator's level (default: 94)"
    )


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


def training_settings(arguments: argparse.Namespace) -> dict[str, object]:
    names = ("start", "epochs", "learning_rate", "seed", "teacher", "background")
    return {"architecture": arguments.arch} | {name: getattr(arguments, name) for name in names}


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
        "--learning-rate",
        type=float,
        metavar="RATE",
        help="the highest of the schedule (default: the architecture's own)",
    )
    command.add_argument("--teacher", type=Path, metavar="FILE", help="EfficientAT's ONNX or YAMNet's TFLite file")
    command.add_argument(
        "--background", type=Path, metavar="FOLDER", help="unlabelled audio of your site, without your classes' sounds"
    )
    command.add_argument(
        "--seed", type=whole_number(0), default=0, metavar="N", help="for the splits and the training (default: 0)"
    )
    add_format(command, ("table", "json"))
