from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import write_summary

SUMMARY = "cross-validate an architecture; run it again to resume"
EXAMPLE = "UrbanSound8K --arch paper -o runs/paper"


def add_arguments(command: ArgumentParser) -> None:
    options.add_training_options(command)
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="RUN",
        help="the folder for settings, models, predictions and pictures",
    )
    command.add_argument("--folds", type=options.names, metavar="A,B", help="test only on these folds (default: all)")
    command.add_argument(
        "--split",
        choices=("recordings", "random"),
        default="recordings",
        help="'random' lets recordings leak between the sides, to show what that is worth",
    )


def run(arguments: Namespace) -> int:
    from earmark.progress import share_progress_lock
    from earmark.sinks.scores import run_text

    share_progress_lock()
    settings = options.training_settings(arguments)
    result = earmark.crossval(
        arguments.data, arguments.output, folds=arguments.folds, split=arguments.split, **settings
    )
    write_summary(None, arguments.format, run_text(result.summary), result.summary)
    return 0
