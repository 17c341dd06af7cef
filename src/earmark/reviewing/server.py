"""Serving a store's page on threads of its own."""

import errno
import os
import socket
import threading
from contextlib import ExitStack
from typing import Any, Self

from earmark.errors import EarmarkError, require_extra
from earmark.reviewing.live import LiveStatus
from earmark.reviewing.scope import AXES, Scope

DEFAULT_PORT = 8765
_THREADS = 8  # a browser asks for up to six things at once


class ReviewServer:
    """Serves from the moment it is made until `close`. Port 0 takes any free port, which `url` then names."""

    def __init__(
        self,
        store_path: str | os.PathLike[str],
        host: str = "127.0.0.1",
        port: int = DEFAULT_PORT,
        password: str | None = None,
        live: LiveStatus | None = None,
    ) -> None:
        require_extra("review", "flask", "waitress")
        from waitress.server import create_server

        from earmark.reviewing.guard import is_loopback
        from earmark.reviewing.routes import make_app

        if not password and not is_loopback(host):
            raise EarmarkError(f"other machines could reach the page at '{host}', so it needs a password")
        with ExitStack() as opened:
            scopes: dict[str, Scope] = {axis: opened.enter_context(Scope(store_path, axis)) for axis in AXES}
            listener = opened.enter_context(_listen(host, port))
            self._connections: dict[int, Any] = {}
            self._server: Any = create_server(
                make_app(scopes, password, live),
                self._connections,
                sockets=[listener],
                threads=_THREADS,
                max_request_body_size=2**16,
                asyncore_use_poll=True,  # select() fails on the high descriptors of a process with many cameras
                ident="earmark",
            )
            self._opened = opened.pop_all()
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{listener.getsockname()[1]}/"
        self._thread = threading.Thread(target=self._server.run, name="earmark-review", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until the server is closed, or Ctrl-C is pressed."""
        while self._thread.is_alive():
            self._thread.join(1)  # on Windows, Ctrl-C does not end a wait with no limit

    def close(self) -> None:
        from waitress.wasyncore import close_all

        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown()
            self._server.trigger.pull_trigger(lambda: close_all(self._connections))  # its loop ends with the last one
            self._thread.join()
        self._opened.close()


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise EarmarkError(f"the port is {port}; use one from 0 to 65535")
    try:
        address = socket.getaddrinfo(
            host or None, port, socket.AF_INET6 if ":" in host else socket.AF_INET, flags=socket.AI_PASSIVE
        )
        return socket.create_server((str(address[0][4][0]), port), family=address[0][0])
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise EarmarkError(f"port {port} is in use, perhaps by another earmark; choose another port") from None
        raise EarmarkError(f"cannot listen on '{host}', port {port}: {getattr(error, 'strerror', error)}") from None
