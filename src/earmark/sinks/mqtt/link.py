"""One connection to a broker, which mends itself."""

import secrets
import ssl
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from earmark.audio.live.tls import certificate_fault
from earmark.sinks.mqtt.address import BrokerAddress

_KEEPALIVE_S = 20
_RETRY_DELAYS_S = (1, 10)


@dataclass(frozen=True)
class Connected:
    pass


@dataclass(frozen=True)
class Disconnected:
    cause: str


@dataclass(frozen=True)
class Acknowledged:
    message_id: int


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes


LinkEvent = Connected | Disconnected | Acknowledged | Received


def open_link(
    broker: BrokerAddress,
    context: ssl.SSLContext | None,
    will: tuple[str, str, bool],
    on_event: Callable[[LinkEvent], None] = lambda _: None,
) -> Client:
    """Connects in the background. `will` is the topic, payload and retain flag of what the broker says if it dies."""
    # With the same ID a new connection replaces a half-open one at once, and the old will cannot come later.
    client = Client(CallbackAPIVersion.VERSION2, f"earmark{secrets.token_hex(8)}")
    if broker.user:
        client.username_pw_set(broker.user, broker.password)
    if context:
        client.tls_set_context(context)
    client.will_set(will[0], will[1], qos=1, retain=will[2])
    client.reconnect_delay_set(*_RETRY_DELAYS_S)
    refused = False

    def connected(_client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        nonlocal refused
        refused = reason.is_failure
        on_event(Disconnected(f"refused ({str(reason).lower()})") if refused else Connected())

    client.on_connect = connected
    client.on_connect_fail = lambda *_: on_event(Disconnected(_cause(sys.exception())))
    client.on_disconnect = lambda *_: None if refused else on_event(Disconnected("the connection was lost"))
    client.on_publish = lambda _client, _data, message_id, *_: on_event(Acknowledged(message_id))
    client.on_message = lambda _client, _data, message: on_event(Received(message.topic, bytes(message.payload)))
    client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
    client.loop_start()
    return client


def close_link(client: Client) -> threading.Thread:
    """Leaves without the will. An attempt to connect must run out first, so the caller chooses how long to wait."""
    client.disconnect()
    closing = threading.Thread(target=client.loop_stop, daemon=True)
    closing.start()
    return closing


def _cause(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return certificate_fault(error)
    if isinstance(error, ssl.SSLError):
        return "it does not speak TLS on that port"
    return getattr(error, "strerror", None) or "no answer"
