"""Publishing events to an MQTT broker. No audio is ever sent."""

import json
import os
import queue
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

from earmark.errors import EarmarkError, require_extra, warn

require_extra("live", "paho")

from paho.mqtt.client import Client  # noqa: E402
from paho.mqtt.enums import CallbackAPIVersion  # noqa: E402
from paho.mqtt.reasoncodes import ReasonCode  # noqa: E402

_TIMEOUT_S = 10
_MAX_QUEUED_MESSAGES = 10_000
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Publisher:
    """TOPIC/event gets each start and end as JSON. TOPIC/sound/LABEL and TOPIC/status are retained states."""

    def __init__(self, url: str, labels: Sequence[str]) -> None:
        try:
            address = urlsplit(url if "://" in url else f"mqtt://{url}")
            host, port = address.hostname, address.port or _PORTS[address.scheme]
            self._topic = unquote(address.path).strip("/") or "earmark"
            # An @ past the host means that a password held a / ? or #, and its rest must not become a topic.
            if not host or address.scheme not in _PORTS or set("+#@") & set(self._topic) or set("?#") & set(url):
                raise ValueError
        except (ValueError, KeyError):
            raise EarmarkError(
                "--mqtt takes mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC], with / ? # in a password as %2F %3F %23"
            ) from None
        self._sounding = dict.fromkeys(labels, False)
        self._answers: queue.SimpleQueue[ReasonCode] = queue.SimpleQueue()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if address.username:
            password = unquote(address.password) if address.password else os.environ.get("EARMARK_MQTT_PASSWORD")
            client.username_pw_set(unquote(address.username), password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.max_queued_messages_set(_MAX_QUEUED_MESSAGES)
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        try:
            client.connect(host, port)
            client.loop_start()
            if (answer := self._answers.get(timeout=_TIMEOUT_S)).is_failure:
                raise ConnectionRefusedError(str(answer))
        except (OSError, UnicodeError, queue.Empty) as error:
            client.loop_stop()
            raise EarmarkError(f"the MQTT broker at {host}:{port}: {str(error) or 'no answer'}") from None
        client.on_disconnect = lambda *_: warn("lost the MQTT broker; events are kept until it is back")

    def publish(self, row: Mapping[str, object]) -> None:
        self._client.publish(f"{self._topic}/event", json.dumps(row), qos=1)
        self._sounding[str(row["label"])] = row["state"] == "start"
        self._publish_state(str(row["label"]))

    def close(self) -> None:
        self._client.on_disconnect = None
        with suppress(RuntimeError, ValueError):  # if the broker is away, the will says the same
            self._client.publish(f"{self._topic}/status", "offline", qos=1, retain=True).wait_for_publish(_TIMEOUT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, reason: ReasonCode) -> None:
        if not reason.is_failure:
            self._client.publish(f"{self._topic}/status", "online", qos=1, retain=True)
            for label in self._sounding:
                self._publish_state(label)
        self._answers.put(reason)

    def _publish_state(self, label: str) -> None:
        # Percent-encoding keeps / + and # in a label from acting on the topic.
        topic = f"{self._topic}/sound/{quote(label, safe='', errors='replace')}"
        self._client.publish(topic, "ON" if self._sounding[label] else "OFF", qos=1, retain=True)
