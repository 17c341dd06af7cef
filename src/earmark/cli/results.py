"""Printing results, and what is said of files that fail."""

import sys

from earmark.atomic import json_text
from earmark.cli.messages import report
from earmark.errors import AudioError
from earmark.sinks.output import check_output as check_output
from earmark.sinks.output import check_text_output as check_text_output
from earmark.sinks.output import choose_format as choose_format
from earmark.sinks.output import open_output as open_output


def write_summary(output: str | None, asked_format: str | None, text: str, fields: object) -> None:
    with open_output(output) as file:
        file.write(json_text(fields) if choose_format(asked_format, output) == "json" else text)


def shows_progress() -> bool:
    return sys.stderr.isatty()


class Failures:
    """Given as `on_error`, it reports each file that fails, and keeps the exit status."""

    def __init__(self) -> None:
        self.status = 0

    def __call__(self, error: AudioError) -> None:
        report(error)
        self.status = 1
