from argparse import ArgumentParser, Namespace

import earmark
from earmark.cli import options
from earmark.cli.results import Failures, shows_progress

SUMMARY = "give each clip one label"
EXAMPLE = "clips/ -o labels.csv"


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_track(command)
    options.add_model(command)
    options.add_output(command, options.ROW_FORMATS)


def run(arguments: Namespace) -> int:
    failures = Failures()
    earmark.classify(
        arguments.paths,
        model=arguments.model,
        channel=arguments.channel,
        track=arguments.track,
        output=arguments.output or "-",
        format=arguments.format,
        on_error=failures,
        progress=shows_progress(),
    )
    return failures.status
