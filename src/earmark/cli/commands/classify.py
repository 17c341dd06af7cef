from argparse import ArgumentParser, Namespace

import earmark
from earmark.api.classify import classify_files
from earmark.audio.files import find_audio
from earmark.cli import options
from earmark.cli.results import FileResults, check_output, choose_format, open_output
from earmark.model.file import model_path
from earmark.sinks.tables import write_rows

SUMMARY = "give each clip one label"
EXAMPLE = "clips/ -o labels.csv"


def add_arguments(command: ArgumentParser) -> None:
    options.add_paths(command)
    options.add_model(command)
    options.add_output(command, options.ROW_FORMATS)


def run(arguments: Namespace) -> int:
    paths = find_audio(arguments.paths)
    check_output(arguments.output, [*paths, model_path(arguments.model)])
    results = FileResults(
        paths, classify_files(earmark.load(arguments.model), paths, arguments.channel), printed=not arguments.output
    )
    format_name = choose_format(arguments.format, arguments.output)
    rows = (
        {
            "file": str(path),
            "label": result.label,
            "score": round(result.score, 3),
            "scores": {label: round(score, 3) for label, score in result.scores.items()},
        }
        for path, result in results
    )
    with open_output(arguments.output) as output:
        write_rows(
            output, format_name, ["file", "label", "score", *([] if format_name == "table" else ["scores"])], rows
        )
    return results.status
