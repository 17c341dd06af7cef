"""Keeping passwords and keys out of everything that is printed or published."""

import re
from urllib.parse import urlsplit

_HIDDEN = "..."
_SCHEME = r"[a-z][a-z0-9+]+:[/\\]{1,2}"  # a Path turns `://` into `:/`, or `:\` on Windows
_ADDRESS_IN_TEXT = re.compile(
    rf"""(?: \b{_SCHEME} (?:.*@)?                 # a password may hold anything, so it runs to the last @
           | (?<![^\s'"=]) (?: [a-z][\w.%+-]+ :(?!\s) .*@   # with no scheme: user:password@host
                             | [\w.-]+ :\d+/                # host:port/key
                             | [\w.-]+ / [^\s?]* \?\w+= )   # host/path?key=value
         ) \S*? (?=[:;,'")]*(?:\s|$))""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def shown_address(address: str) -> str:
    """The scheme, host and port alone. Cameras take secrets in every other part, the path included."""
    found = re.match(_SCHEME, address, re.IGNORECASE)
    scheme, rest = (found[0].split(":")[0].lower() + "://", address[found.end() :]) if found else ("", address)
    try:
        parts = urlsplit(f"//{rest}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return scheme + _HIDDEN
    # An @ further on may end a password that holds / ? or #, and then what looks like the host is part of that.
    if "@" in parts.path + parts.query + parts.fragment or not re.fullmatch(r"[\w.:%-]*", host):
        return scheme + _HIDDEN
    return scheme + (f"[{host}]" if ":" in host else host) + ("" if port is None else f":{port}")


def redact(text: str) -> str:
    """Shorten each address in a message as `shown_address` does."""
    return _ADDRESS_IN_TEXT.sub(lambda address: shown_address(address[0]), text)
