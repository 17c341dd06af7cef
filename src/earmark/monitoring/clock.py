"""The clock time of each second of a live connection."""

import math
from collections import deque
from datetime import UTC, datetime

from earmark.audio.live.arrivals import Chunk

MAX_BACKLOG_S = 40.0
"""A source may begin with this much audio at once. One that is further ahead is not live, and has its own pace."""

_ALLOWED_DRIFT_S = 0.25
_ROUNDING_S = 0.001  # of an event's offset
_SLEW = 0.1
_SYSTEM_STEP_S = 5.0


class LiveClock:
    """Keeps a sound card's or camera's time, which drifts by seconds a day, in step with the computer's clock.

    Audio can only be late, so of each period the chunk that came soonest is believed. The time jumps forwards, but is
    only slowed to go back, unless the computer's clock is itself set back.
    """

    def __init__(self, zero_s: float, first: Chunk, after: datetime | None = None) -> None:
        """`zero_s` is when second 0 was, on the monotonic clock. `after` is when the connection before it ended."""
        self._zero_s, self._system_s = zero_s, first.unix_s - first.arrived_s
        if after and 0 < (overlap_s := after.timestamp() + _ROUNDING_S - zero_s - self._system_s) < _SYSTEM_STEP_S:
            self._zero_s += overlap_s
        self._target_s, self._least_s, self._period_end_s = self._zero_s, math.inf, first.arrived_s + first.stall_s
        self._zeros = deque([(0.0, self._zero_s + self._system_s)], maxlen=4096)

    def observe(self, chunk: Chunk, end_s: float) -> float:
        """Takes a chunk that ends at this second. Returns by how much the computer's clock was set, mostly 0."""
        step_s = chunk.unix_s - chunk.arrived_s - self._system_s
        step_s = step_s if abs(step_s) > _SYSTEM_STEP_S else 0.0
        self._system_s += step_s
        self._least_s = min(self._least_s, chunk.unix_s - self._system_s - end_s)
        if chunk.arrived_s >= self._period_end_s:
            if not -MAX_BACKLOG_S < self._least_s - self._zero_s < _ALLOWED_DRIFT_S:
                self._target_s = max(self._zero_s, self._least_s)
            elif self._least_s - self._zero_s < -_ALLOWED_DRIFT_S:
                self._target_s = self._least_s
            self._least_s, self._period_end_s = math.inf, chunk.arrived_s + chunk.stall_s
        self._zero_s = max(self._target_s, self._zero_s - _SLEW * chunk.duration_s)
        if self._zeros[-1][1] != (zero_unix_s := self._zero_s + self._system_s):
            self._zeros.append((end_s - chunk.duration_s, zero_unix_s))
        return step_s

    def monotonic_s(self, position_s: float) -> float:
        return self._zero_s + position_s

    def time(self, position_s: float) -> datetime:
        zero_s = next((zero_s for since_s, zero_s in reversed(self._zeros) if since_s <= position_s), self._zeros[0][1])
        return local_time(zero_s + position_s)


def local_time(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC).astimezone()
