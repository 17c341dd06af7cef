import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.errors import EarmarkError

SUMMARY = "see, hear and correct a store's events in a browser"
EXAMPLE = "site.db --open"

_PASSWORD_VARIABLE = "EARMARK_PASSWORD"  # not an option, as other users of a machine can read those


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("store", type=Path, metavar="STORE", help="the file that --store made")
    command.add_argument("--open", action="store_true", help="open the page in your browser")
    command.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=f"default: 127.0.0.1, this machine alone; any other needs a password in {_PASSWORD_VARIABLE}",
    )
    command.add_argument(
        "--port", type=options.whole_number(0), default=8765, metavar="N", help="default: 8765; 0 takes any free one"
    )
    command.add_argument(
        "-o", "--output", "--report", type=Path, metavar="FILE.html", help="save the page as a file, and serve nothing"
    )
    command.add_argument("--title", metavar="TEXT", help="the saved page's heading (default: its sources)")
    command.add_argument("--no-audio", action="store_true", help="save the page without excerpts")
    options.add_format(command, ("table", "json"))


def run(arguments: Namespace) -> int:
    if arguments.output:
        earmark.write_report(arguments.store, arguments.output, title=arguments.title, audio=not arguments.no_audio)
        if arguments.output.is_file():  # and not standard output
            _announce(arguments, arguments.output.resolve().as_uri(), "")
        return 0
    if arguments.no_audio or arguments.title:
        raise EarmarkError("--title and --no-audio are for a saved page; add --report FILE.html")
    password = os.environ.get(_PASSWORD_VARIABLE)
    try:
        server = earmark.review(arguments.store, host=arguments.host, port=arguments.port, password=password)
    except EarmarkError as error:
        if str(error).endswith("needs a password"):
            raise EarmarkError(f"{error}; put one in {_PASSWORD_VARIABLE}") from None
        raise
    with server:
        try:
            _announce(arguments, server.url, " (Ctrl-C stops it)")
            server.wait()
        except KeyboardInterrupt:  # the usual way to end
            pass
    return 0


def _announce(arguments: Namespace, url: str, advice: str) -> None:
    print(json.dumps({"url": url}) if arguments.format == "json" else f"The page is at {url}{advice}", flush=True)
    if arguments.open:
        import webbrowser

        webbrowser.open(url)
