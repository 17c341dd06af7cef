from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.cli.results import write_summary

SUMMARY = "train a model, and score it on held-out clips"
EXAMPLE = "my-sounds/ --from default -o mine.earmark"


def add_arguments(command: ArgumentParser) -> None:
    options.add_training_options(command)
    command.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    command.add_argument(
        "--test-folds",
        type=options.names,
        metavar="A,B",
        help="hold these out (default: the last fold, or a fifth of the recordings)",
    )
    command.add_argument(
        "--all-data", action="store_true", help="after the scoring, train again with the held-out clips too"
    )


def run(arguments: Namespace) -> int:
    from earmark.progress import share_progress_lock

    share_progress_lock()
    result = earmark.train(
        arguments.data,
        arguments.output,
        test_folds=arguments.test_folds,
        all_data=arguments.all_data,
        **options.training_settings(arguments),
    )
    write_summary(None, arguments.format, f"On held-out clips\n{result}", result.scores)
    return 0
