"""What `earmark.listen` and `earmark.monitor` return."""

import warnings
from collections.abc import Sequence
from typing import Self

from earmark.errors import EarmarkWarning
from earmark.monitoring.notices import Notice
from earmark.monitoring.plan import ListeningPlan
from earmark.monitoring.service import Service
from earmark.reviewing.live import SourceStatus


class Listener:
    """Iterate over it for each `Notice`. It is already listening, in the background, so a slow loop delays neither
    the clock times, nor the store, nor MQTT. Losses come as `EarmarkWarning`s while you iterate.

    Close it, or use it in a `with` block, so that open events are ended and saved.
    """

    def __init__(self, plan: ListeningPlan) -> None:
        self._service = Service(plan)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Notice:
        while not self.is_exhausted:
            if notice := self.poll(1):  # on Windows, Ctrl-C does not break a longer wait
                return notice
        raise StopIteration

    @property
    def is_exhausted(self) -> bool:
        """Whether listening has ended and every notice was taken."""
        return self._service.mailbox.is_exhausted and not self._service.error

    @property
    def page_url(self) -> str | None:
        return self._service.page_url

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """Each class's latest score, for each source that is being heard."""
        return self._service.scores()

    @property
    def sources(self) -> Sequence[SourceStatus]:
        """Each source's status, level and open events."""
        return self._service.statuses()

    def poll(self, timeout_s: float = 0.0) -> Notice | None:
        """The next notice, or None if none comes in time."""
        while isinstance(item := self._service.mailbox.get(timeout_s), str):
            _warn(item)
        if item is None and self._service.mailbox.is_exhausted and (error := self._service.error):
            self._service.error = None
            raise error
        return item

    def stop(self) -> None:
        """Ends the open events, saves and publishes them, and returns. Their notices can still be taken."""
        self._service.stop()
        self._service.wait()

    def close(self) -> None:
        """Stops, and drops the notices that were not taken."""
        self.stop()
        for _ in self:
            pass


def _warn(message: str) -> None:
    # Python's record of the warnings that it has shown would hide a second outage, and grow for months.
    warnings.warn_explicit(message, EarmarkWarning, __file__, 0, __name__, registry=None)
