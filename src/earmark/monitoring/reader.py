"""Reading a source on a thread of its own, so that audio is taken and stamped whatever else is slow."""

import queue
import threading
from contextlib import closing, suppress

from earmark.audio.live.arrivals import Arrival
from earmark.audio.live.sources import Connect, reconnecting

_QUEUE_CHUNKS = 256
_STOP_CHECK_S = 0.25


class Reader:
    def __init__(self, connect: Connect, wake: threading.Event, *, first_must_work: bool) -> None:
        self._stop, self._wake = threading.Event(), wake
        self._arrivals = reconnecting(connect, self._stop, first_must_work=first_must_work)
        self._queue: queue.Queue[Arrival] = queue.Queue(_QUEUE_CHUNKS)
        self._ended = False
        self.error: Exception | None = None
        threading.Thread(target=self._read, daemon=True).start()  # a read cannot be broken off

    @property
    def is_idle(self) -> bool:
        return self._queue.empty()

    @property
    def is_exhausted(self) -> bool:
        return self._ended and self._queue.empty()

    def stop(self) -> None:
        self._stop.set()

    def take(self) -> list[Arrival]:
        """Only what is there now, so that a fast source leaves time for the others."""
        return [self._queue.get() for _ in range(self._queue.qsize())]

    def _read(self) -> None:
        try:
            with closing(self._arrivals):
                for arrival in self._arrivals:
                    self._put(arrival)
        except Exception as error:  # for the caller's thread
            self.error = error
        self._ended = True
        self._wake.set()

    def _put(self, arrival: Arrival) -> None:
        while not self._stop.is_set():
            with suppress(queue.Full):
                self._queue.put(arrival, timeout=_STOP_CHECK_S)
                self._wake.set()
                return
