"""The entry point: runs a command, and turns every fault into a line on standard error and an exit status."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from earmark.cli.messages import report
from earmark.cli.parser import build_parser
from earmark.errors import EarmarkError, EarmarkWarning
from earmark.parallel import keep_freed_memory

_MAX_FAULT_LINES = 30


def entry() -> NoReturn:
    keep_freed_memory()
    status = main()
    # Python would wait for threads on files that nobody wants now, and shut PortAudio down under one that records.
    if threading.active_count() > 1:
        _drop_output()
        os._exit(status)
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and starting them takes time
    words = sys.argv[1:] if argv is None else argv
    arguments = build_parser("".join(words[:1])).parse_args(words)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        # A library's warnings are for its programmers.
        with _stoppable(), warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("default", EarmarkWarning)
            warnings.showwarning = lambda message, *_: report(f"warning: {message}")
            status: int = arguments.run(arguments)
        sys.stdout.flush()
    except EarmarkError as error:
        lines = str(error).split("\n")
        for line in lines[:_MAX_FAULT_LINES]:
            report(line)
        if len(lines) > _MAX_FAULT_LINES:
            report(f"and {len(lines) - _MAX_FAULT_LINES:,} more")
        return 1
    except BrokenPipeError:
        _drop_output()
        return 141
    except OSError as error:
        report(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        _drop_output()
        return 1
    except KeyboardInterrupt:
        report("stopped")
        return 130
    return status


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C and SIGTERM end in a KeyboardInterrupt, even inside an import, which can turn one into another error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are cleared away
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause:
            raise KeyboardInterrupt from None
        raise


def _drop_output() -> None:
    """Python flushes standard output as it exits, and would meet the same fault again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
