"""Checking a store's events by ear, in a browser."""

import os

from earmark.reviewing.server import DEFAULT_PORT, ReviewServer


def review(
    store: str | os.PathLike[str], *, host: str = "127.0.0.1", port: int = DEFAULT_PORT, password: str | None = None
) -> ReviewServer:
    """Start serving the store's page, and return at once. Any `host` but loopback needs a `password`.

    The result has the page's `url`, `wait()` and `close()`, and closes at the end of a `with` block.
    """
    return ReviewServer(store, host, port, password)
