from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import live
from earmark.sinks.tables import one_line

SUMMARY = "listen to several microphones and cameras for months, with a store, a page and Home Assistant"
EXAMPLE = "site.toml"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("settings", type=Path, metavar="FILE.toml", help="the sources and settings")
    command.add_argument("--check", action="store_true", help="only check the file, and start nothing")
    live.add_output(command)


def run(arguments: Namespace) -> int:
    if arguments.check:
        sources = ", ".join(earmark.check_monitor(arguments.settings))
        print(one_line(f"{arguments.settings} has no faults. Its sources are: {sources}"))
        return 0
    return live.print_notices(arguments, lambda: earmark.monitor(arguments.settings), named=True)
