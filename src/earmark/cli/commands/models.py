import textwrap
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import earmark
from earmark.cli import options
from earmark.cli.results import check_text_output, choose_format, open_output
from earmark.model.registry import bundled_path
from earmark.sinks.tables import write_rows

SUMMARY = "list the bundled models, with their classes and licence"
EXAMPLE = "--format json"


def add_arguments(command: ArgumentParser) -> None:
    options.add_output(command, options.ROW_FORMATS)


def run(arguments: Namespace) -> int:
    models = earmark.available_models()
    check_text_output(arguments.output, [bundled_path(model.name) for model in models])
    format_name = choose_format(arguments.format, arguments.output, options.ROW_FORMATS)
    rows = [
        asdict(model) | ({"labels": " ".join(model.labels)} if format_name in ("csv", "tsv") else {})
        for model in models
    ]
    with open_output(arguments.output) as output:
        if format_name == "table":
            output.write("\n".join(map(_paragraph, models)))
        else:
            write_rows(output, format_name, list(rows[0]), rows)
    return 0


def _paragraph(model: earmark.BundledModel) -> str:
    lines = [f"{len(model.labels)} classes: {', '.join(model.labels)}", f"licence: {model.licence}"]
    wrapped = (textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in lines)
    return "\n".join([model.name, *wrapped, ""])
