from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.api.plot import choose_sounds, plot
from earmark.audio.frontend import PAPER_FRONT_END
from earmark.cli import options
from earmark.cli.messages import report
from earmark.cli.results import check_output
from earmark.model.file import read_model_file
from earmark.model.registry import model_path

SUMMARY = "draw waveforms and log-mel spectrograms"
EXAMPLE = "UrbanSound8K --per-class -o figure.png"


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_model(command)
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


def run(arguments: Namespace) -> int:
    sounds = choose_sounds(arguments.paths, per_class=arguments.per_class)
    check_output(arguments.output, [model_path(arguments.model), *(path for _, path in sounds)])
    front_end = PAPER_FRONT_END if arguments.paper else read_model_file(arguments.model).spec.front_end
    faults = plot(sounds, front_end, arguments.channel, arguments.output)
    for fault in faults:
        report(fault)
    if len(faults) < len(sounds):
        report(f"wrote {arguments.output}")
    return int(bool(faults))
