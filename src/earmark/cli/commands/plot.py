from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.messages import report
from earmark.cli.results import Failures

SUMMARY = "draw waveforms and log-mel spectrograms"
EXAMPLE = "UrbanSound8K --per-class -o figure.png"


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_track(command)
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
    failures = Failures()
    if earmark.plot(
        arguments.paths,
        arguments.output,
        model=arguments.model,
        paper=arguments.paper,
        per_class=arguments.per_class,
        channel=arguments.channel,
        track=arguments.track,
        on_error=failures,
    ):
        report(f"wrote {arguments.output}")
    return failures.status
