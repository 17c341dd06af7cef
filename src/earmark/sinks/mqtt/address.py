"""A broker's address, and the topics under it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from earmark.errors import EarmarkError, require_extra

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    topic: str
    tls: bool
    ca_file: Path | None
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"the MQTT broker at {self.host}:{self.port}"

    def under(self, source: str | None, *levels: str) -> str:
        """The topic of one source, or of all. Percent-encoding keeps / + and # in a name from acting on it."""
        levels = levels if source is None else ("source", source, *levels)
        return "/".join([self.topic, *(quote(level, safe="", errors="replace") for level in levels)])


def parse_broker(url: str, ca_file: Path | None = None, password: str | None = None) -> BrokerAddress:
    require_extra("live", "paho")
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
        topic = unquote(parts.path).strip("/") or "earmark"
        # An @ past the host means that a password held a / ? or #, and its rest must not become a topic.
        if not host or parts.scheme not in _PORTS or set("+#@\0") & set(topic) or set("?#") & set(url):
            raise ValueError
        host.encode("idna"), topic.encode()
    except ValueError, KeyError:
        raise EarmarkError(
            "a broker's address is mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC], "
            "with / ? # in a password as %2F %3F %23"
        ) from None
    if ca_file and parts.scheme != "mqtts":
        raise EarmarkError("a CA file for the broker needs an address that begins with mqtts")
    password = unquote(parts.password or "") or password or os.environ.get("EARMARK_MQTT_PASSWORD")
    return BrokerAddress(
        host, port, topic, parts.scheme == "mqtts", ca_file, unquote(parts.username or "") or None, password
    )
