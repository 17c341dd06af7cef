"""Placing decoded audio on the time line that a player shows."""

import math

_GAP_S = 0.05  # less than this is rounding or jitter, until it adds up
_OVERLAP_S = 0.5


class Placer:
    """Compares each packet's timestamp with the audio so far."""

    def __init__(self, origin_s: float | None = None, length_s: float = math.inf) -> None:
        """`origin_s` is the timestamp of time 0, by default the first. One past `length_s` from it is not believed."""
        self._shift_s = None if origin_s is None else -origin_s
        self._latest_s = (origin_s or 0.0) + length_s
        self._previous_s = -math.inf
        self.position_s = 0.0
        self.has_inner_gap = False

    def place(self, timestamp_s: float | None, duration_s: float) -> float | None:
        """The seconds that are missing before this packet, or None if there is no room for it."""
        gap_s = 0.0
        if timestamp_s is not None:
            # Timestamps start again where two recordings were joined.
            if self._shift_s is None or not self._previous_s - _OVERLAP_S < timestamp_s < self._latest_s:
                self._shift_s = self.position_s - timestamp_s
            self._previous_s = timestamp_s
            gap_s = timestamp_s + self._shift_s - self.position_s
        if gap_s < -_OVERLAP_S:  # the sound's clock runs faster than the picture's
            return None
        gap_s = gap_s if gap_s > _GAP_S else 0.0
        self.has_inner_gap |= gap_s > 0 and self.position_s > 0
        self.position_s += gap_s + duration_s
        return gap_s
