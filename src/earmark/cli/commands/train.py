from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.api.experiment import Settings
from earmark.api.train import train
from earmark.cli import options
from earmark.cli.results import check_output, write_summary
from earmark.data.layouts import files_of, read_data_set
from earmark.fitting.clip_scores import score_clips
from earmark.model.file import read_model_file
from earmark.model.registry import model_path
from earmark.sinks.scores import clip_text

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


def settings_from(arguments: Namespace) -> Settings:
    start = read_model_file(arguments.start) if arguments.start else None
    return Settings(arguments.arch, arguments.epochs, arguments.seed, start)


def run(arguments: Namespace) -> int:
    check_output(arguments.output, [*files_of(arguments.data), model_path(arguments.start or "default")])
    data = read_data_set(arguments.data)
    scores = score_clips(train(data, settings_from(arguments), arguments.test_folds, arguments.output))
    write_summary(None, arguments.format, f"On held-out clips\n{clip_text(scores)}", scores)
    return 0
