"""Every command and option. This imports nothing heavy, so `--help` is instant."""

import argparse
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from earmark import __version__
from earmark.cli.messages import report

_ROW_FORMATS = ("table", "csv", "json", "jsonl")
_ARCHITECTURES = "compact, paper, sbcnn, piczak, alexnet or googlenet"
_DATA_HELP = (
    "a folder per class; a CSV with file and label columns, and optionally fold and group; recordings beside their "
    "Raven, Audacity or DCASE labels; or UrbanSound8K or ESC-50 as downloaded"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report(f"{message}; see '{self.prog} --help'")
        sys.exit(2)


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least} up")
        return int(text)

    return parse


def _names(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("the list is empty")
    return names


def _clock_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time like 2026-09-03T19:31:30+02:00") from None


def _add_paths(command: argparse.ArgumentParser) -> None:
    command.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="audio files, or folders to search")
    _add_channel(command)


def _add_channel(command: argparse.ArgumentParser) -> None:
    command.add_argument("--channel", type=_whole_number(1), metavar="N", help="use only this channel, counted from 1")


def _add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", default="default", help="a model file (default: the bundled model)")


def _add_output(command: argparse.ArgumentParser, formats: tuple[str, ...], output_help: str = "") -> None:
    command.add_argument("-o", "--output", metavar="PATH", help=output_help or "write here, not to standard output")
    _add_format(command, formats)


def _add_format(command: argparse.ArgumentParser, formats: tuple[str, ...]) -> None:
    default = "as -o's name ends, else a table on a terminal, else csv" if "csv" in formats else "table"
    command.add_argument("--format", type=str.lower, choices=formats, help=f"default: {default}")


def _add_threshold(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="the score, 0 to 1, that starts an event (default: the model's own for each class)",
    )


def _add_event_options(command: argparse.ArgumentParser) -> None:
    _add_model(command)
    _add_threshold(command)
    command.add_argument("--labels", type=_names, metavar="A,B", help="report only these classes")
    command.add_argument(
        "--calibration-db", type=float, default=0.0, metavar="DB", help="added to levels, which are otherwise in dBFS"
    )


def _add_training_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help=_DATA_HELP)
    command.add_argument(
        "--arch", type=str.lower, default="compact", metavar="NAME", help=f"{_ARCHITECTURES} (default: compact)"
    )
    command.add_argument(
        "--from", dest="start", metavar="MODEL", help="start from this model; 'default' is the bundled one"
    )
    command.add_argument(
        "--epochs",
        type=_whole_number(1),
        metavar="N",
        help="default: the architecture's own; an epoch of compact is 100 batches",
    )
    command.add_argument(
        "--seed", type=_whole_number(0), default=0, metavar="N", help="for the splits and the training (default: 0)"
    )
    _add_format(command, ("table", "json"))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="earmark", description="Recognise environmental sounds with a small CNN.")
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"Example: earmark {name} {example}",
        )

    command = add("classify", "give each clip one label", "clips/ -o labels.csv")
    _add_paths(command)
    _add_model(command)
    _add_output(command, _ROW_FORMATS)

    command = add("detect", "find events in recordings", "night.flac --report night.html")
    _add_paths(command)
    _add_event_options(command)
    _add_output(
        command,
        (*_ROW_FORMATS, "dcase", "audacity", "raven"),
        "a file; or a folder (one that exists, or ends in /) for one result per recording, where a stopped run resumes",
    )
    command.add_argument(
        "--start",
        type=_clock_time,
        metavar="TIME",
        help="when the recording began, as 2026-09-03T19:31:30+02:00 (default: from its name)",
    )
    command.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with a timeline and excerpts to play"
    )
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers see the same paths"
    )

    command = add("listen", "tell of events as they happen", "rtsp://camera.local/stream --mqtt mqtt://broker.local")
    command.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a microphone's name or number, a stream URL, or - for 16-bit mono PCM on standard input "
        "(default: the default microphone)",
    )
    command.add_argument(
        "--rate",
        type=_whole_number(1),
        metavar="HZ",
        help="the sample rate of standard input, or to ask of the microphone",
    )
    _add_channel(command)
    _add_event_options(command)
    command.add_argument(
        "--format", choices=("display", "jsonl"), help="default: a live display on a terminal, else jsonl"
    )
    command.add_argument(
        "--mqtt",
        metavar="URL",
        help="publish to mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]; the password may be in EARMARK_MQTT_PASSWORD",
    )
    command.add_argument("--list-devices", action="store_true", help="list the microphones and stop")

    command = add("train", "train a model, and score it on held-out clips", "my-sounds/ --from default -o mine.earmark")
    _add_training_options(command)
    command.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    command.add_argument(
        "--test-folds",
        type=_names,
        metavar="A,B",
        help="hold these out (default: the last fold, or a fifth of the recordings)",
    )

    command = add(
        "evaluate", "score a model on labelled clips, or its events on labelled recordings", "UrbanSound8K --folds 10"
    )
    command.add_argument("data", type=Path, metavar="DATA", help=_DATA_HELP)
    _add_model(command)
    command.add_argument(
        "--folds", type=_names, metavar="A,B", help="default: all clips that the model was not trained on"
    )
    command.add_argument(
        "--clips", action="store_true", help="score recordings' labelled stretches as clips, not as events"
    )
    _add_threshold(command)
    _add_output(command, ("table", "json"))

    command = add(
        "crossval", "cross-validate an architecture; run it again to resume", "UrbanSound8K --arch paper -o runs/paper"
    )
    _add_training_options(command)
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="RUN",
        help="the folder for settings, models, predictions and pictures",
    )
    command.add_argument("--folds", type=_names, metavar="A,B", help="test only on these folds (default: all)")
    command.add_argument(
        "--split",
        choices=("recordings", "random"),
        default="recordings",
        help="'random' lets recordings leak between the sides, to show what that is worth",
    )

    command = add("inspect", "show what a network costs, layer by layer", "paper")
    command.add_argument("network", metavar="NAME|MODEL", help=f"{_ARCHITECTURES}; a model file; or 'default'")
    command.add_argument(
        "--against", metavar="NAME|MODEL", help="compare the totals with these (default: sbcnn for paper, else paper)"
    )
    _add_output(command, _ROW_FORMATS)

    command = add("plot", "draw waveforms and log-mel spectrograms", "UrbanSound8K --per-class -o figure.png")
    _add_paths(command)
    _add_model(command)
    command.add_argument("--paper", action="store_true", help="use the paper's front end, not the model's")
    command.add_argument("--per-class", action="store_true", help="PATH is a data set: draw one clip of each class")
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("earmark-plot.png"),
        metavar="PICTURE",
        help=".png, .svg, .pdf or .jpg (default: %(default)s)",
    )

    command = add("export", "turn a model into C, TensorFlow Lite or ONNX", "--to c -o firmware/")
    command.add_argument("model", nargs="?", default="default", metavar="MODEL", help="default: the bundled model")
    command.add_argument(
        "--to", type=str.lower, required=True, choices=("c", "tflite", "onnx"), help="c and tflite are int8"
    )
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PATH",
        help="a folder for c; a file for onnx, and for tflite, whose C front end goes beside it",
    )
    command.add_argument("--int8", action="store_true", help="quantise the ONNX too")
    command.add_argument("--data", type=Path, help="labelled clips on which to compare int8 with the float model")
    command.add_argument("--folds", type=_names, metavar="A,B", help="use only these folds of --data")
    return parser
