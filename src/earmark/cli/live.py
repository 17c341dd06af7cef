"""Printing what a listener hears, for `listen` and `monitor`."""

import json
import shutil
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TextIO

from earmark.cli.messages import report
from earmark.errors import EarmarkError
from earmark.sinks.tables import one_line

if TYPE_CHECKING:
    from earmark import Listener, Notice

_CLEAR_LINE = "\r\x1b[K"
_BAR_CELLS = 10
_REDRAW_S = 0.2
_BLOCKED_S = 2.0


def add_output(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", metavar="PATH", help="add JSON Lines to this file, not to standard output")
    command.add_argument(
        "--format",
        type=str.lower,
        choices=("display", "jsonl"),
        help="default: a live display on a terminal, else jsonl",
    )


def print_notices(arguments: Namespace, start: Callable[[], Listener], *, named: bool) -> int:
    """Runs until the listener ends or a signal comes. Another thread prints, as a reader may leave it blocked."""
    output = _open(arguments.output)
    with ExitStack() as stack:
        displayed = arguments.format == "display" or (arguments.format is None and output.isatty())
        listener = start()
        stack.callback(listener.stop)
        printer = _Printer(listener, output, displayed=displayed, named=named)
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda number, _: signals.append(number)))
        printer.start()
        while printer.is_alive() and not signals:
            printer.join(0.25)
        listener.stop()
        printed = -1
        while printer.is_alive() and printer.lines > printed:
            printed = printer.lines
            printer.join(_BLOCKED_S)
        if printer.is_alive():
            last_words = threading.Thread(
                target=_give_up, args=(listener,), daemon=True
            )  # standard error may block too
            last_words.start()
            last_words.join(_BLOCKED_S)
        elif printer.error:
            listener.close()
            raise printer.error
    return 0


def _open(name: str | None) -> TextIO:
    """Never closed, since that would wait for a write that is blocked. Each line is flushed."""
    from earmark.sinks.output import check_text_output, output_path

    if path := output_path(name):
        if path.suffix.lower() != ".jsonl":
            raise EarmarkError(f"{path}: live events are added to a file line by line; end its name in .jsonl")
        check_text_output(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    # Python would flush sys.stdout as it exits, and so wait for that write too.
    return open(path or sys.stdout.fileno(), "a" if path else "w", 1, "utf-8", "replace", closefd=bool(path))


def _give_up(listener: Listener) -> None:
    report("warning: the output is not being read, so its last lines are lost")
    listener.close()


class _Printer(threading.Thread):
    def __init__(self, listener: Listener, output: TextIO, *, displayed: bool, named: bool) -> None:
        super().__init__(daemon=True)
        self._listener, self._output, self._displayed, self._named = listener, output, displayed, named
        self.lines = 0
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            if self._listener.page_url:
                report(f"the page is at {self._listener.page_url}")
            while not self._listener.is_exhausted:
                if notice := self._listener.poll(_REDRAW_S if self._displayed else 60):
                    self._write((self._line(notice) if self._displayed else json.dumps(notice.row())) + "\n")
                    self.lines += 1
                if self._displayed:
                    self._write(self._meter())
            if self._displayed:
                self._write(_CLEAR_LINE)
        except Exception as error:  # for the main thread
            self.error = error

    def _write(self, text: str) -> None:
        print(text, end="", file=self._output, flush=True)

    def _line(self, notice: Notice) -> str:
        event, source = notice.event, f"{one_line(notice.source)}: " * self._named
        if notice.state == "start":
            return f"{_CLEAR_LINE}{event.onset_time:%H:%M:%S}  {source}{one_line(event.label)} started"
        ending = f"ended after {event.offset - event.onset:.1f} s, score {event.score:.2f}, peak {event.peak_db:.0f} dB"
        return f"{_CLEAR_LINE}{event.offset_time:%H:%M:%S}  {source}{one_line(event.label)} {ending}"

    def _meter(self) -> str:
        """The three highest scores, on a line that is drawn again and again."""
        scores = [
            (score, f"{source}: " * self._named + label)
            for source, by_label in self._listener.scores.items()
            for label, score in by_label.items()
        ]
        bars = "  ".join(
            f"[{'#' * round(score * _BAR_CELLS):<{_BAR_CELLS}}] {one_line(name):<16}"
            for score, name in sorted(scores, reverse=True)[:3]
        )
        return _CLEAR_LINE + bars[: shutil.get_terminal_size().columns - 1]
