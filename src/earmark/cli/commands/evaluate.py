from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import shows_progress
from earmark.sinks.output import output_path

SUMMARY = "score a model on labelled clips, or its events on labelled recordings"
EXAMPLE = "UrbanSound8K --folds 10"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help=options.DATA_HELP)
    options.add_model(command)
    command.add_argument(
        "--folds", type=options.names, metavar="A,B", help="default: all clips that the model was not trained on"
    )
    command.add_argument(
        "--clips", action="store_true", help="score recordings' labelled stretches as clips, not as events"
    )
    options.add_threshold(command)
    command.add_argument("-o", "--output", metavar="PATH", help="write here too; predictions.csv gets every score")
    command.add_argument(
        "--format",
        type=str.lower,
        choices=("table", "json", "csv", "tsv"),
        help="table and json give the figures, csv and tsv a row per clip (default: as -o's name ends, else table)",
    )


def run(arguments: Namespace) -> int:
    result = earmark.evaluate(
        arguments.data,
        model=arguments.model,
        folds=arguments.folds,
        clips=arguments.clips,
        threshold=arguments.threshold,
        output=arguments.output or "-",
        format=arguments.format,
        progress=shows_progress(),
    )
    if output_path(arguments.output):
        print(result, end="")
    return 0
