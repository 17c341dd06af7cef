"""The retained states, which several listeners may share.

A sensor is ON, and a status online, while any listener holds it so. Each tells the others which topics it holds, in a
message that is not retained and that its will withdraws, so nothing outlives a listener that has gone.
"""

import json
from collections.abc import Callable

Publish = Callable[[str, str, bool], object]
"""Takes a topic, a payload and whether to retain it."""


class SharedStates:
    def __init__(self, own_topic: str, publish: Publish) -> None:
        self._own_topic, self._publish = own_topic, publish
        self._words: dict[str, tuple[str, str]] = {}
        self._held: set[str] = set()
        self._peers: dict[str, set[str]] = {}
        self._published: dict[str, bool] = {}
        self._connected = self._ready = False

    def hold(self, topic: str, held: bool, words: tuple[str, str]) -> None:
        """`words` are the payloads for a topic that is not held, and for one that is."""
        changed = held != (topic in self._held)
        self._words[topic] = words
        self._held = self._held | {topic} if held else self._held - {topic}
        if changed and self._peers:
            self._announce()
        self._refresh(topic)

    def connected(self) -> None:
        """Asks who else is there. Nothing is published until `ready`, by when they have answered."""
        self._connected, self._ready, self._peers, self._published = True, False, {}, {}
        self._announce(asks=True)

    def ready(self) -> None:
        self._ready = True
        self._refresh(*self._words)

    def disconnected(self) -> None:
        self._connected = self._ready = False

    def peer_spoke(self, topic: str, payload: bytes) -> None:
        if topic == self._own_topic:
            return
        try:
            message, is_new = json.loads(payload), topic not in self._peers
            self._peers[topic] = set(message["holds"])
            if is_new or message["asks"]:
                self._announce()
        except ValueError, TypeError, KeyError:  # as its will is
            self._peers.pop(topic, None)
        self._refresh(*self._words)

    def status_seen(self, topic: str, payload: bytes) -> None:
        """Another listener's will, or that of a run before a power cut, may say `offline` at any time."""
        if topic in self._held and payload.decode(errors="replace") != self._words[topic][True]:
            self._published.pop(topic, None)
            self._refresh(topic)

    def _announce(self, *, asks: bool = False) -> None:
        if self._connected:
            self._publish(self._own_topic, json.dumps({"holds": sorted(self._held), "asks": asks}), False)

    def _refresh(self, *topics: str) -> None:
        for topic in topics if self._ready else ():
            held = topic in self._held or any(topic in holds for holds in self._peers.values())
            if self._published.get(topic) != held:
                self._published[topic] = held
                self._publish(topic, self._words[topic][held], True)
