"""Lines for standard error."""

import sys

from earmark.redact import redact
from earmark.sinks.tables import one_line


def report(message: object) -> None:
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""  # a progress bar may be there
    sys.stderr.write(f"{clear_line}earmark: {one_line(redact(str(message)))}\n")
