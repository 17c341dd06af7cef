"""The command line's grammar, gathered from the modules of `commands`."""

import argparse
import pkgutil
import sys
from importlib import import_module
from typing import NoReturn

from earmark import __version__
from earmark.cli import commands
from earmark.cli.messages import report


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and "@" in message:  # they may be the rest of a password
            message = "unrecognized arguments; put quotes around an address that holds a space"
        report(f"{message}; see '{self.prog} --help'")
        sys.exit(2)


def build_parser(only: str = "") -> argparse.ArgumentParser:
    """If `only` names a command, the others are not imported, which keeps the start quick."""
    parser = _Parser(prog="earmark", description="Recognise environmental sounds with a small CNN.")
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        module = import_module(f"{commands.__name__}.{name}")
        command = subparsers.add_parser(
            name,
            help=module.SUMMARY,
            description=f"{module.SUMMARY[0].upper()}{module.SUMMARY[1:]}.",
            epilog=f"Example: earmark {name} {module.EXAMPLE}",
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
