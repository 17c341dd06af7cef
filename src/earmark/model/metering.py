"""A sound level meter that runs beside the model: it gives events their levels, and finds the loud sounds it missed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from earmark.audio.blocks import Piece
from earmark.audio.intervals import IntervalLevels
from earmark.audio.meter import SoundLevelMeter
from earmark.model.events import Event
from earmark.model.loud import UNKNOWN, LoudSounds

__all__ = ["UNKNOWN", "Metering"]


class Metering:
    """For one recording: `metering.events(stream.run(metering.tap(audio.pieces)))`."""

    def __init__(
        self,
        sample_rate: float,
        *,
        start: datetime | None = None,
        calibration_db: float = 0.0,
        loud_db: float | None = None,
        every_s: int = 60,
    ) -> None:
        self._loud = None if loud_db is None else LoudSounds(sample_rate, loud_db, calibration_db)
        on_ticks = self._loud.add if self._loud else None
        self._meter = SoundLevelMeter(
            sample_rate, start=start, calibration_db=calibration_db, every_s=every_s, on_ticks=on_ticks
        )
        self.intervals: list[IntervalLevels] = []

    def tap(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Measure the pieces on their way to the model."""
        for piece in pieces:
            self.intervals += self._meter.take(piece)
            yield piece
        self.intervals += self._meter.finish()

    def events(self, found: Iterable[Event]) -> list[Event]:
        """The model's events with their A-weighted levels, and the unknown loud ones, in order of time."""
        events = []
        for event in found:
            laeq_db, lafmax_db = self._meter.event_levels(event.onset, event.offset)
            events.append(replace(event, laeq_db=laeq_db, lafmax_db=lafmax_db))
        if self._loud:
            events += self._loud.outside(events)
        return sorted(events, key=lambda event: (event.onset, event.label))
