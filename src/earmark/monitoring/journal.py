"""Writing what is heard into the store. A store that fails is told of, and listening goes on."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from earmark import __version__
from earmark.audio.blocks import Samples
from earmark.audio.intervals import IntervalLevels
from earmark.errors import DataError
from earmark.model.events import Event
from earmark.monitoring.clips import ClipShelf
from earmark.monitoring.clock import LiveClock, local_time
from earmark.monitoring.plan import ListeningPlan, SourcePlan
from earmark.store import writing
from earmark.store.clock import DAY_S, HOUR_S, to_clock
from earmark.store.database import Store

_MAX_UNSAVED = 10_000
_PATIENCE_MS = 500  # while the loop waits for another writer, no sensor or status changes
_LAST_PATIENCE_MS = 10_000

Write = Callable[[], object]


class Journal:
    """Writes are gathered into one transaction, which spares a memory card. Those that fail wait for the next."""

    def __init__(self, plan: ListeningPlan, store: Store, tell: Callable[[str], None]) -> None:
        self.plan, self.store, self._tell = plan, store, tell
        store.query(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        self.shelf = ClipShelf(plan.clips, store, tell) if plan.clips else None
        self._unsaved: list[Write] = []
        self.failing, self._dropped, self._tidy_s = False, 0, -math.inf

    def add(self, write: Write) -> None:
        if len(self._unsaved) < _MAX_UNSAVED:
            self._unsaved.append(write)
        else:
            self._dropped += 1

    def save(self, *, retry: bool = False) -> None:
        if retry if self.failing else self._unsaved:
            with self.tolerating_faults():
                with self.store.transaction():
                    for write in self._unsaved:
                        write()
                self._unsaved = []
                if self.failing:
                    lost = f"; records that were lost meanwhile: {self._dropped:,}" if self._dropped else ""
                    self._tell(f"{self.store.path}: can be written again{lost}")
                self.failing, self._dropped = False, 0

    def tidy(self) -> None:
        """Applies the limits of age, once an hour."""
        if time.monotonic() >= self._tidy_s:
            self._tidy_s = time.monotonic() + HOUR_S
            with self.tolerating_faults():
                if self.shelf:
                    self.shelf.prune()
                if self.plan.keep_days:
                    now_s = to_clock(local_time(time.time()))[0] or 0
                    writing.forget_before(self.store, now_s - self.plan.keep_days * DAY_S)

    def close(self) -> None:
        with self.tolerating_faults():
            self.store.query(f"PRAGMA busy_timeout = {_LAST_PATIENCE_MS}")
        self.save(retry=True)
        if lost := len(self._unsaved) + self._dropped:
            self._tell(f"{self.store.path}: records of events, levels and time heard that were not saved: {lost:,}")

    @contextmanager
    def tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (DataError, OSError) as error:
            if not self.failing:
                self._tell(f"{error}; listening goes on, and results wait in memory")
            self.failing = True


class LiveRecording:
    """One connection's entries in the journal."""

    def __init__(self, journal: Journal, source: SourcePlan, clock: LiveClock) -> None:
        self._journal, self._store, self._source, self._clock = journal, journal.store, source, clock
        self._start = clock.time(0)
        self._analysis: writing.Analysis | None = None
        self._begin()

    def heard(self, onset: float, offset: float) -> None:
        start = self._zero(onset)
        self._add(lambda analysis: writing.add_coverage(self._store, analysis, onset, offset, start=start))

    def event(self, event: Event) -> None:
        start = self._zero(event.onset, event.onset_time)
        self._add(lambda analysis: writing.add_events(self._store, analysis, [event], start=start))

    def levels(self, rows: Sequence[IntervalLevels]) -> None:
        if rows:
            start = self._zero(rows[0].onset)
            self._add(lambda analysis: writing.add_levels(self._store, analysis, rows, start=start))

    def clip(self, label: str, start_s: float, samples: Samples, rate_hz: float) -> None:
        if self._journal.shelf:
            self._journal.save()
            recording_id = self._analysis.recording_id if self._analysis and not self._journal.failing else None
            name, start = f"{self._source.name}_{label}", self._clock.time(start_s)
            self._journal.shelf.keep(name, recording_id, start_s, start, samples, round(rate_hz))

    def _zero(self, position_s: float, known: datetime | None = None) -> datetime:
        return (known or self._clock.time(position_s)) - timedelta(seconds=position_s)

    def _add(self, write: Callable[[writing.Analysis], object]) -> None:
        self._journal.add(lambda: self._analysis and write(self._analysis))

    def _begin(self) -> None:
        plan, options = self._journal.plan, self._source.options
        rules = options.rules(plan.model.file)
        settings = {
            "model": plan.model_name,
            "model_hash": plan.model.file.content_hash,
            "labels": list(rules),
            "threshold": options.threshold or None,
            "thresholds": {label: rule.event_threshold for label, rule in rules.items()},
            "calibration_db": options.calibration_db or None,
            "channel": self._source.channel,
            "version": __version__,
        }

        def begin() -> None:
            self._analysis = writing.begin_live(self._store, self._source.name, settings, self._start)

        self._journal.add(begin)
