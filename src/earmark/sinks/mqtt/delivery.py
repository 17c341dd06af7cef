"""Getting each event to the broker at least once, or saying that it was lost."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from earmark.errors import DataError
from earmark.store.outbox import Outbox

MAX_WAITING = 10_000
_MAX_IN_FLIGHT = 200


class Delivery:
    """Events wait in the outbox. With none, or one that cannot be written, they wait in memory."""

    def __init__(self, outbox: Outbox | None, tell: Callable[[str], None]) -> None:
        self._outbox, self._tell = outbox, tell
        self._waiting: deque[tuple[str, str]] = deque()
        self._in_flight: dict[int, int | None] = {}
        self._delivered: list[int] = []
        self._last_sent_id, self._dropped = 0, 0
        self._outbox_has_more = outbox is not None

    @property
    def is_done(self) -> bool:
        return not (self._waiting or self._in_flight or self._outbox_has_more)

    def add(self, topic: str, payload: str) -> None:
        if self._outbox is not None and not self._waiting:  # none may overtake those in memory
            with suppress(DataError):
                self._outbox.add(topic, payload)
                self._outbox_has_more = True
                return
        self._waiting.append((topic, payload))
        if len(self._waiting) > MAX_WAITING:
            self._waiting.popleft()
            self._dropped += 1
            if self._dropped == 1:
                self._tell(
                    f"{MAX_WAITING:,} events wait for the broker; the oldest are now dropped, as no store keeps them"
                )

    def send(self, publish: Callable[[str, str], int]) -> None:
        """`publish` returns the message's ID."""
        if self._outbox is not None and self._outbox_has_more and (room := _MAX_IN_FLIGHT - len(self._in_flight)):
            with suppress(DataError):
                rows = self._outbox.after(self._last_sent_id, room)
                self._outbox_has_more = len(rows) == room
                for self._last_sent_id, topic, payload in rows:
                    self._in_flight[publish(topic, payload)] = self._last_sent_id
        while self._waiting and len(self._in_flight) < _MAX_IN_FLIGHT:
            self._in_flight[publish(*self._waiting.popleft())] = None
        if not self._waiting:
            self._tell_dropped()

    def acknowledged(self, message_id: int) -> None:
        if (row_id := self._in_flight.pop(message_id, None)) is not None:
            self._delivered.append(row_id)

    def forget_delivered(self) -> None:
        if self._outbox is not None and self._delivered:
            with suppress(DataError):  # then they are sent again by the next run
                self._outbox.remove(self._delivered)
            self._delivered = []

    def close(self) -> None:
        self.forget_delivered()
        self._tell_dropped()
        if lost := len(self._waiting) + list(self._in_flight.values()).count(None):
            self._tell(f"events that never reached the broker: {lost:,}")
        with suppress(DataError):
            if self._outbox is not None and (kept := len(self._outbox)):
                self._tell(f"events that wait in the store for the broker, until the next run: {kept:,}")

    def _tell_dropped(self) -> None:
        if self._dropped:
            self._tell(f"events that were dropped while the broker was away: {self._dropped:,}")
            self._dropped = 0
