"""Events, sensors and statuses on a broker."""

import math
import queue
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from earmark.audio.live.tls import trusting
from earmark.errors import EarmarkError
from earmark.sinks.mqtt.address import BrokerAddress
from earmark.sinks.mqtt.delivery import Delivery
from earmark.sinks.mqtt.discovery import device_filter
from earmark.sinks.mqtt.link import Acknowledged, Connected, Disconnected, LinkEvent, Received, close_link, open_link
from earmark.sinks.mqtt.states import SharedStates
from earmark.store.database import Store
from earmark.store.outbox import Outbox

_ANSWER_S = 10
_CLOSING_S = 3
_ROLL_CALL_S = 0.6
_SENSOR, _STATUS = ("OFF", "ON"), ("offline", "online")


class Publisher:
    """It belongs to one thread, which calls `tick` often and when woken. Only `connect` and `close` wait.

    `labels` has the classes of each source. With `per_source`, each has topics of its own beside the shared ones.
    `announcements` are discovery messages by topic, which are sent on each connection.
    """

    def __init__(
        self,
        broker: BrokerAddress,
        labels: Mapping[str, Sequence[str]],
        tell: Callable[[str], None],
        wake: Callable[[], None],
        *,
        store: Store | None = None,
        per_source: bool = False,
        announcements: Mapping[str, str] | None = None,
    ) -> None:
        self._broker, self._tell, self._per_source, self._announcements = broker, tell, per_source, announcements or {}
        self._wake = wake
        self._delivery = Delivery(
            None if store is None else Outbox(store, f"{broker.host}:{broker.port}/{broker.topic}"), tell
        )
        self._own_topic = broker.under(None, "listener", secrets.token_hex(8))
        self._states = SharedStates(self._own_topic, self._publish)
        self._online: set[str] = set()
        self._on_until_s: dict[tuple[str, str], float] = {}
        self._events: queue.SimpleQueue[LinkEvent] = queue.SimpleQueue()
        self._unacknowledged: set[int] = set()
        self._connected, self._ready_s, self._fault = False, math.inf, ""
        for source, names in labels.items():
            for label in names:
                self._show_sensor(source, label)
        context = trusting(broker.ca_file) if broker.tls else None
        self._client = open_link(broker, context, (self._own_topic, "", False), self._arrived)
        # A connection has one will, so each status has a connection that does nothing but die with the process.
        self._status_topics = [broker.under(source, "status") for source in (None, *(labels if per_source else ()))]
        self._links = [open_link(broker, context, (topic, _STATUS[False], True)) for topic in self._status_topics]

    def connect(self) -> None:
        """Waits for the broker's first answer, which must be a welcome."""
        try:
            answer = self._events.get(timeout=_ANSWER_S)
        except queue.Empty:
            answer = Disconnected("no answer")
        if isinstance(answer, Disconnected):
            raise EarmarkError(f"{self._broker}: {answer.cause}")
        self._handle(answer)
        self._wait(lambda: self._ready_s == math.inf, _ANSWER_S)

    def event(self, payload: str) -> None:
        self._delivery.add(self._broker.under(None, "event"), payload)
        self._send_events()

    def sensor(self, source: str, label: str, on_for_s: float) -> None:
        """Keeps a sensor on for so long from now: for ever, for its off-delay, or not at all."""
        self._on_until_s[source, label] = time.monotonic() + on_for_s
        if on_for_s <= 0:
            del self._on_until_s[source, label]
        self._show_sensor(source, label)

    def status(self, source: str, *, online: bool) -> None:
        self._online = self._online | {source} if online else self._online - {source}
        if self._per_source:
            self._states.hold(self._broker.under(source, "status"), online, _STATUS)
        self._states.hold(self._broker.under(None, "status"), bool(self._online), _STATUS)

    def level(self, source: str, level_db: float) -> None:
        if self._per_source and self._connected:
            self._client.publish(self._broker.under(source, "level"), str(level_db))

    def tick(self) -> None:
        while not self._events.empty():
            self._handle(self._events.get())
        now_s = time.monotonic()
        if now_s >= self._ready_s:
            self._ready_s = math.inf
            self._states.ready()
        for source, label in [key for key, until_s in self._on_until_s.items() if until_s <= now_s]:
            self.sensor(source, label, 0)
        self._delivery.forget_delivered()
        self._send_events()

    def close(self) -> None:
        for source, label in list(self._on_until_s):
            self.sensor(source, label, 0)
        for source in list(self._online):
            self.status(source, online=False)
        self._wait(
            lambda: self._ready_s == math.inf and self._delivery.is_done and not self._unacknowledged, _CLOSING_S
        )
        if self._connected:
            self._publish(self._own_topic, "", False)
        self._delivery.close()
        deadline_s = time.monotonic() + 1
        for closing in [close_link(client) for client in (self._client, *self._links)]:
            closing.join(max(0, deadline_s - time.monotonic()))

    def _wait(self, is_done: Callable[[], bool], patience_s: float) -> None:
        """Goes on for as long as the broker keeps answering."""
        deadline_s = time.monotonic() + patience_s
        self.tick()
        while self._connected and not is_done() and time.monotonic() < deadline_s:
            with suppress(queue.Empty):
                self._handle(event := self._events.get(timeout=0.02))
                deadline_s = time.monotonic() + patience_s if isinstance(event, Acknowledged) else deadline_s
            self.tick()

    def _arrived(self, event: LinkEvent) -> None:
        self._events.put(event)
        if isinstance(event, Received):  # another listener may be waiting for an answer
            self._wake()

    def _handle(self, event: LinkEvent) -> None:
        match event:
            case Connected():
                if self._fault:
                    self._tell(f"{self._broker} is back")
                self._connected, self._ready_s, self._fault = True, time.monotonic() + _ROLL_CALL_S, ""
                topics = (f"{self._broker.under(None, 'listener')}/+", *self._status_topics)
                topics += tuple({device_filter(topic) for topic in self._announcements})
                self._client.subscribe([(topic, 1) for topic in topics])
                self._states.connected()
                for topic, payload in self._announcements.items():
                    self._publish(topic, payload, True)
            case Disconnected(cause):
                if cause != self._fault:
                    self._tell(f"{self._broker}: {cause}; events are kept until it is back")
                self._connected, self._ready_s, self._fault = False, math.inf, cause
                self._states.disconnected()
            case Acknowledged(message_id):
                self._unacknowledged.discard(message_id)
                self._delivery.acknowledged(message_id)
            case Received(topic, payload) if topic in self._status_topics:
                self._states.status_seen(topic, payload)
            case Received(topic, payload) if topic.endswith("/config"):
                if payload and topic not in self._announcements:  # a class that is no longer listened for
                    self._publish(topic, "", True)
            case Received(topic, payload):
                self._states.peer_spoke(topic, payload)

    def _show_sensor(self, source: str, label: str) -> None:
        if self._per_source:
            self._states.hold(self._broker.under(source, "sound", label), (source, label) in self._on_until_s, _SENSOR)
        anywhere = any(sounding == label for _, sounding in self._on_until_s)
        self._states.hold(self._broker.under(None, "sound", label), anywhere, _SENSOR)

    def _send_events(self) -> None:
        if self._connected:
            self._delivery.send(lambda topic, payload: self._publish(topic, payload, False))

    def _publish(self, topic: str, payload: str, retain: bool) -> int:
        message_id = self._client.publish(topic, payload, qos=1, retain=retain).mid
        self._unacknowledged.add(message_id)
        return message_id
