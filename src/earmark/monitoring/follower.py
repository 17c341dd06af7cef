"""Following one source through its connections and outages. Its status is always true, and every loss is told."""

import math
import time
from collections.abc import Sequence

from earmark.audio.blocks import GATHER_S, to_samples
from earmark.audio.live.arrivals import STALL_S, Arrival, Chunk, Dropout, Outage
from earmark.monitoring.clock import MAX_BACKLOG_S, LiveClock, local_time
from earmark.monitoring.connection import Connection
from earmark.monitoring.outputs import Outputs
from earmark.monitoring.plan import ListeningPlan, SourcePlan
from earmark.reviewing.live import OpenEvent, SourceStatus

_SETTLE_S = 0.25
_STALL_SLACK_S = 0.5  # a source that notices its own stall can say more about it
_DROPOUT_REPORT_S = 60
_BEHIND_S, _CAUGHT_UP_S = 15, 1


class _Backlog:
    """A connection often begins with old audio in a burst. Its time is known only once the burst is over."""

    def __init__(self, first: Chunk) -> None:
        self.first = first
        self.arrivals: list[Chunk | Dropout] = []
        self.zero_s, self._duration_s, self._bursting_s = math.inf, 0.0, first.arrived_s

    def add(self, arrival: Chunk | Dropout) -> None:
        self.arrivals.append(arrival)
        self._duration_s += arrival.duration_s
        if isinstance(arrival, Chunk):
            if (zero_s := arrival.arrived_s - self._duration_s) < self.zero_s - GATHER_S / 2:
                self._bursting_s = arrival.arrived_s
            self.zero_s = min(self.zero_s, zero_s)

    def is_over(self, now_s: float) -> bool:
        return now_s - self._bursting_s > _SETTLE_S or self._duration_s > MAX_BACKLOG_S


class Follower:
    def __init__(self, plan: ListeningPlan, source: SourcePlan, outputs: Outputs) -> None:
        self._plan, self.source, self._outputs = plan, source, outputs
        self.connection: Connection | None = None
        self._backlog: _Backlog | None = None
        self._previous: Connection | None = None
        self._layout: tuple[object, ...] = ()
        self._fault, self._stall_s, self._heard_s = "", STALL_S + _STALL_SLACK_S, time.monotonic()
        self._dropouts: list[Dropout] = []
        self._dropouts_told_s = -math.inf
        self._is_behind = False

    def take(self, arrivals: Sequence[Arrival]) -> None:
        if oldest := next((arrival for arrival in arrivals if isinstance(arrival, Chunk)), None):
            self._tell_of_delay(time.monotonic() - oldest.arrived_s)
        for arrival in arrivals:
            self._take(arrival)
        if self.connection:
            self.connection.analyse()

    def idle(self, now_s: float) -> None:
        """Called when nothing waits to be taken."""
        if self._backlog and self._backlog.is_over(now_s):
            self._connect()
        if not self._fault and now_s - self._heard_s > self._stall_s + _STALL_SLACK_S:
            self.lose(f"it sent no audio for {math.floor(self._stall_s)} s", "waiting")
        if now_s - self._dropouts_told_s > _DROPOUT_REPORT_S:
            self._tell_dropouts()

    def lose(self, cause: str, next_step: str, unix_s: float | None = None) -> None:
        what = "lost audio" if self.connection or self._backlog else "no audio"
        self.close()
        if cause != self._fault:
            self._tell(f"{what} at {local_time(unix_s or time.time()):%F %T}: {cause}; {next_step}")
        self._fault = cause

    def close(self) -> None:
        self._disconnect()
        self._tell_dropouts()
        self._publish_status(online=False)

    def status(self) -> SourceStatus:
        name, unit = self.source.name, self.source.level_unit
        if not self.connection:
            return SourceStatus(
                name, "offline" if self._fault or self._previous else "connecting", self._fault, None, unit
            )
        events = [OpenEvent(one.label, one.score, one.offset - one.onset) for one in self.connection.stream.open_events]
        return SourceStatus(name, "online", "", self.connection.level_db(1), unit, events)

    def _take(self, arrival: Arrival) -> None:
        if isinstance(arrival, Outage):
            self.lose(arrival.cause, "trying again", arrival.unix_s)
            return
        if isinstance(arrival, Chunk):
            self._heard_s, self._stall_s = arrival.arrived_s, arrival.stall_s
            if self._layout != (layout := (arrival.sample_rate, arrival.samples.shape[1:], arrival.samples.dtype)):
                self._disconnect()
                self._layout = layout
            if not (self.connection or self._backlog):
                self._backlog = _Backlog(arrival)
        if self._backlog:
            self._backlog.add(arrival)
            if isinstance(arrival, Chunk) and self._backlog.is_over(arrival.arrived_s):
                self._connect()
        elif self.connection:
            self._hear(self.connection, arrival)

    def _connect(self) -> None:
        backlog, self._backlog = self._backlog, None
        if not backlog:
            return
        zero_s, start_s, lost, ended = backlog.zero_s, 0.0, "", None
        if previous := self._previous:
            ended = previous.clock.time(previous.duration_s)
            end_s = previous.clock.monotonic_s(previous.duration_s)
            zero_s = max(zero_s, end_s)
            start_s = previous.start_s + previous.duration_s + zero_s - end_s
            lost = f"; about {zero_s - end_s:.1f} s were lost"
        if self._fault:
            self._tell(f"audio is back at {local_time(backlog.first.unix_s):%F %T}{lost}")
        clock, self._fault = LiveClock(zero_s, backlog.first, ended), ""
        self.connection = Connection(self._plan, self.source, self._outputs, backlog.first.sample_rate, clock, start_s)
        self._publish_status(online=True)
        for arrival in backlog.arrivals:
            self._hear(self.connection, arrival)
        self.connection.analyse()

    def _disconnect(self) -> None:
        self._connect()
        if connection := self.connection:
            self._previous, self.connection = connection, None
            connection.close()

    def _hear(self, connection: Connection, arrival: Chunk | Dropout) -> None:
        if isinstance(arrival, Dropout):
            connection.skip(arrival.duration_s)
            self._dropouts.append(arrival)
            return
        if step_s := connection.clock.observe(arrival, connection.duration_s + arrival.duration_s):
            connection.note_coverage()
            self._tell(f"the computer's clock moved by {step_s:+.0f} s, and times follow it")
        connection.add(to_samples(arrival.samples, self.source.channel))

    def _tell_of_delay(self, waited_s: float) -> None:
        if self._is_behind and waited_s < _CAUGHT_UP_S:
            self._is_behind = False
            self._tell("listening has caught up")
        elif not self._is_behind and waited_s > _BEHIND_S:
            self._is_behind = True
            self._tell(f"listening is {waited_s:.0f} s behind the audio, so events are told late")

    def _tell_dropouts(self) -> None:
        if dropouts := self._dropouts:
            self._dropouts, self._dropouts_told_s = [], time.monotonic()
            lost_s = sum(dropout.duration_s for dropout in dropouts)
            where = f" in {len(dropouts):,} places" if len(dropouts) > 1 else ""
            self._tell(f"lost {lost_s:.2f} s of audio{where} by {time.strftime('%F %T')}: {dropouts[-1].cause}")

    def _publish_status(self, *, online: bool) -> None:
        if self._outputs.publisher:
            self._outputs.publisher.status(self.source.name, online=online)

    def _tell(self, message: str) -> None:
        self._outputs.mailbox.put(f"{self.source.name}: {message}")
