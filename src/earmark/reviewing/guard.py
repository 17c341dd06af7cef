"""Who may ask the server: this machine's user or someone with the password, and never another site."""

import hmac
import ipaddress
import threading
import time
from urllib.parse import urlsplit

from flask import Response, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, TooManyRequests, Unauthorized

_GUESS_INTERVAL_S = 1.0
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, password: str | None) -> None:
        self._password = password
        self._barred_until: dict[str | None, float] = {}
        self._lock = threading.Lock()

    def check_request(self) -> None:
        # A link from elsewhere may open the page, which changes nothing and which that site cannot read.
        opens_page = request.path == "/" and request.method == "GET"
        if not opens_page and _is_from_another_site():
            raise Forbidden("another site may not use this server")
        if self._password:
            self._check_password(self._password)
        elif not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            # A site can point its own name at 127.0.0.1, and would then count as the page's own.
            raise Forbidden("without a password, open the page as localhost or 127.0.0.1")

    def protect_response(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    def _check_password(self, password: str) -> None:
        if request.authorization is not None:
            given = request.authorization.password or ""
            with self._lock:
                now = time.monotonic()
                self._barred_until = {client: end for client, end in self._barred_until.items() if end > now}
                if request.remote_addr in self._barred_until:
                    raise TooManyRequests("wait a second after a wrong password", retry_after=1)
                if hmac.compare_digest(given.encode(), password.encode(errors="surrogateescape")):
                    return
                self._barred_until[request.remote_addr] = now + _GUESS_INTERVAL_S
        challenge = WWWAuthenticate("basic", {"realm": "earmark", "charset": "UTF-8"})
        raise Unauthorized("this page needs its password, with any user name", www_authenticate=challenge)


def _is_from_another_site() -> bool:
    """Browsers send Sec-Fetch-Site to loopback and over HTTPS, where a proxy may have changed the Host header."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
