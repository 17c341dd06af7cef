"""The one loop behind `listen` and `monitor`. It runs the model for every source, and keeps the outputs up to date."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from earmark.errors import AudioError
from earmark.monitoring.follower import Follower
from earmark.monitoring.journal import Journal
from earmark.monitoring.notices import Mailbox
from earmark.monitoring.outputs import Outputs
from earmark.monitoring.plan import ListeningPlan
from earmark.monitoring.reader import Reader
from earmark.reviewing.live import SourceStatus
from earmark.sinks.mqtt.address import BrokerAddress
from earmark.sinks.mqtt.discovery import discovery_messages
from earmark.store.database import Store

if TYPE_CHECKING:
    from earmark.sinks.mqtt.publisher import Publisher

_TICK_S = 0.25
_REPORT_S = 10


class Service:
    """Opens the outputs, or raises, and then runs on a thread of its own until it is stopped or its sources end."""

    def __init__(self, plan: ListeningPlan) -> None:
        self._plan = plan
        self.mailbox = Mailbox(may_drop=bool(plan.store or plan.broker))
        self.error: Exception | None = None
        self.page_url: str | None = None
        self._outputs = outputs = Outputs(self.mailbox)
        self._followers = [Follower(plan, source, outputs) for source in plan.sources]
        self._stop, self._wake, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self._failed = False
        self._statuses: Sequence[SourceStatus] = []
        with ExitStack() as stack:
            self._open_outputs(stack)
            self._closers = stack.pop_all()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()
        self.mailbox.never_wait()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether it has ended."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def statuses(self) -> Sequence[SourceStatus]:
        if self._lock.acquire(timeout=1):  # the loop may be waiting for the very thread that asks
            try:
                self._statuses = [follower.status() for follower in self._followers]
            finally:
                self._lock.release()
        return self._statuses

    def scores(self) -> dict[str, dict[str, float]]:
        connections = {follower.source.name: follower.connection for follower in self._followers}
        return {name: connection.stream.scores for name, connection in connections.items() if connection}

    def _open_outputs(self, stack: ExitStack) -> None:
        plan, outputs, store = self._plan, self._outputs, None
        if plan.store:
            store = stack.enter_context(Store(plan.store, create=True))
        if plan.store and plan.page:
            from earmark.reviewing.server import ReviewServer  # an extra

            page = ReviewServer(plan.store, plan.page.host, plan.page.port, plan.page.password, live=self.statuses)
            self.page_url = stack.enter_context(page).url
        if plan.broker:
            outputs.publisher = self._publisher(plan.broker, store)
            stack.callback(outputs.publisher.close)
            if not plan.unattended:
                outputs.publisher.connect()
        if store:
            outputs.journal = Journal(plan, store, self.mailbox.put)
            stack.callback(outputs.journal.close)

    def _publisher(self, broker: BrokerAddress, store: Store | None) -> Publisher:
        from earmark.sinks.mqtt.publisher import Publisher  # an extra

        plan = self._plan
        announcements: dict[str, str] = {}
        labels = {source.name: plan.labels(source) for source in plan.sources}
        for source in plan.sources if plan.discovery_prefix else ():
            described = source.name, labels[source.name], source.level_unit, plan.model_name
            announcements |= discovery_messages(broker, plan.discovery_prefix or "", *described)
        return Publisher(
            broker,
            labels,
            self.mailbox.put,
            self._wake.set,
            store=store,
            per_source=plan.unattended,
            announcements=announcements,
        )

    def _run(self) -> None:
        try:
            with self._closers as stack:
                stack.callback(self._close_sources)
                self._loop()
        except Exception as error:  # for the caller's thread
            self.error = error
        finally:
            self.mailbox.end()

    def _loop(self) -> None:
        readers, report_s = {}, time.monotonic() + _REPORT_S
        for follower in self._followers:
            readers[follower] = Reader(follower.source.connect, self._wake, first_must_work=not self._plan.unattended)
            self._closers.callback(readers[follower].stop)
        while readers:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            is_last_pass = self._stop.is_set()
            with self._lock:
                for follower, reader in list(readers.items()):
                    if not self._follow(follower, reader):
                        del readers[follower]
                if is_due := time.monotonic() >= report_s:
                    report_s = time.monotonic() + _REPORT_S
                    self._report()
            if journal := self._outputs.journal:
                journal.save(retry=is_due)
                journal.tidy()
            if self._outputs.publisher:
                self._outputs.publisher.tick()
            if is_last_pass:
                return
        if self._plan.unattended and self._failed:
            raise AudioError("no source is left to listen to")

    def _follow(self, follower: Follower, reader: Reader) -> bool:
        """Whether the source goes on. One that cannot is no reason to stop the others."""
        try:
            follower.take(reader.take())
            if not reader.is_exhausted:
                if reader.is_idle:
                    follower.idle(time.monotonic())
                return True
            if reader.error:
                raise reader.error
            if self._plan.unattended:
                follower.lose("the audio came to its end", "it is not tried again")
            else:
                follower.close()
        except AudioError as error:
            reader.stop()
            if not self._plan.unattended:
                raise AudioError(f"{follower.source.name}: {error}") from None
            self._failed = True
            follower.lose(str(error), "it is not tried again")
        return False

    def _report(self) -> None:
        for follower in self._followers:
            if follower.connection:
                follower.connection.note_coverage()
                if self._outputs.publisher:
                    self._outputs.publisher.level(follower.source.name, follower.connection.level_db(_REPORT_S))

    def _close_sources(self) -> None:
        with self._lock:
            for follower in self._followers:
                follower.close()
