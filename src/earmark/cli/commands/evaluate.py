from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.api.evaluate import evaluate_clips, evaluate_events
from earmark.cli import options
from earmark.cli.results import check_output, write_summary
from earmark.data.layouts import files_of, read_data_set, read_recordings
from earmark.errors import EarmarkError
from earmark.fitting.clip_scores import score_clips
from earmark.model.registry import model_path
from earmark.sinks.scores import clip_text, event_text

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
    options.add_output(command, ("table", "json"))


def run(arguments: Namespace) -> int:
    model = earmark.load(arguments.model)
    check_output(arguments.output, [model_path(arguments.model), *files_of(arguments.data)])
    recordings = None if arguments.clips or arguments.folds else read_recordings(arguments.data)
    if recordings is not None:
        event_scores = evaluate_events(model, recordings, arguments.threshold)
        write_summary(arguments.output, arguments.format, event_text(event_scores), event_scores)
        return 0
    if arguments.threshold is not None:
        raise EarmarkError("--threshold is for events in labelled recordings, and this data is scored as clips")
    scores = score_clips(evaluate_clips(model, read_data_set(arguments.data), arguments.folds))
    write_summary(arguments.output, arguments.format, clip_text(scores), scores)
    return 0
