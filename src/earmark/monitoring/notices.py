"""What a listener tells its caller."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Literal

from earmark.model.events import Event
from earmark.sinks.events import event_row

MAX_UNREAD = 10_000


@dataclass(frozen=True)
class Notice:
    """An event has started or ended. Each event gets one of each, with the same onset."""

    state: Literal["start", "end"]
    source: str
    event: Event
    """In seconds since listening began, lost audio included. At its start, it is as it stands so far."""

    def row(self) -> dict[str, object]:
        """As it is printed and published."""
        row = {"state": self.state, **event_row(self.source, self.event, None, weighted=True)}
        row |= {
            name: time and time.isoformat(timespec="milliseconds")
            for name, time in (("onset_time", self.event.onset_time), ("offset_time", self.event.offset_time))
        }
        return row | {"offset": None} if self.state == "start" else row


class Mailbox:
    """Carries notices, and warnings as text, to the caller's thread, so that a slow caller holds nothing up.

    When it is full it drops the oldest, or, where the caller is the only one to get the events, waits.
    """

    def __init__(self, *, may_drop: bool) -> None:
        self._items: deque[Notice | str] = deque()
        self._changed = threading.Condition()
        self._may_drop, self._dropped, self._ended = may_drop, 0, False

    def put(self, item: Notice | str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._may_drop or len(self._items) < MAX_UNREAD)
            if len(self._items) >= MAX_UNREAD:
                self._items.popleft()
                self._dropped += 1
            self._items.append(item)
            self._changed.notify_all()

    def get(self, timeout_s: float | None = None) -> Notice | str | None:
        """None if nothing came in time, or all has been taken."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._ended, timeout_s)
            self._changed.notify_all()
            if dropped := self._dropped:
                self._dropped = 0
                return f"the output was not read in time, and lacks {dropped:,} starts, ends and warnings"
            return self._items.popleft() if self._items else None

    @property
    def is_exhausted(self) -> bool:
        return self._ended and not self._items

    def never_wait(self) -> None:
        with self._changed:
            self._may_drop = True
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()
