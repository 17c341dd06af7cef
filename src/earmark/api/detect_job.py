"""The work that `detect` does on one file, wherever it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from earmark.api.cluster import map_on_cluster
from earmark.audio.blocks import noting_heard
from earmark.audio.clock import Clock
from earmark.audio.decode import open_audio
from earmark.audio.intervals import IntervalLevels
from earmark.errors import AudioError
from earmark.model.metering import UNKNOWN, Metering
from earmark.model.model import Model
from earmark.model.options import DetectOptions
from earmark.model.stream import Stream
from earmark.parallel import core_count, ordered_map
from earmark.sinks.events import Recording, with_clock_times
from earmark.sinks.overview import Overview


@dataclass(frozen=True)
class Findings:
    """A recording's events, and what else a store keeps of it."""

    recording: Recording
    heard: list[tuple[float, float]]
    intervals: list[IntervalLevels] = field(default_factory=list)
    overview: bytes = b""


@dataclass(frozen=True)
class DetectJob:
    model: Model
    model_name: str
    options: DetectOptions
    channel: int | None
    track: int | None
    clock: Clock
    start: datetime | None
    loud_db: float | None
    weighted: bool
    """Whether to measure A-weighted levels."""
    stored: bool

    def settings(self) -> dict[str, Any]:
        """All that a result depends on."""
        rules = self.options.rules(self.model.file)
        return {
            "model": self.model_name,
            "model_hash": self.model.file.content_hash,
            "labels": [*rules, *([] if self.loud_db is None else [UNKNOWN])],
            "thresholds": {label: rule.event_threshold for label, rule in rules.items()},
            "calibration_db": self.options.calibration_db or None,
            **{name: getattr(self, name) for name in ("loud_db", "channel", "track", "start", "weighted")},
            "time_format": self.clock.time_format,
            "timezone": self.clock.timezone,
        }

    def __call__(self, path: Path) -> Findings | AudioError:
        try:
            return self._detect(path)
        except AudioError as error:
            return error

    def on_files(self, paths: list[Path], scheduler: str | None) -> Iterator[Findings | AudioError]:
        """Results come in the order of `paths`."""
        if not scheduler:
            return ordered_map(self, paths, min(len(paths), core_count()))
        results = zip(paths, map_on_cluster(scheduler, self, paths), strict=True)
        return (
            replace(found, recording=replace(found.recording, path=path)) if isinstance(found, Findings) else found
            for path, found in results
        )

    def _detect(self, path: Path) -> Findings:
        front_end, warnings = self.model.spec.front_end, list[str]()
        overview, heard, intervals = Overview(front_end) if self.stored else None, list[tuple[float, float]](), []
        with open_audio(path, channel=self.channel, track=self.track, on_warning=warnings.append) as audio:
            start = self.start or self.clock.start_of(path, audio.metadata)
            stream = Stream(self.model.scorer, audio.sample_rate, self.options, overview.feed if overview else None)
            pieces = noting_heard(audio.pieces, audio.sample_rate, heard)
            if self.weighted:
                metering = Metering(
                    audio.sample_rate, start=start, calibration_db=self.options.calibration_db, loud_db=self.loud_db
                )
                events, intervals = metering.events(stream.run(metering.tap(pieces))), metering.intervals
            else:
                events = sorted(stream.run(pieces), key=lambda event: (event.onset, event.label))
        top_hz = min(audio.sample_rate, front_end.sample_rate) / 2
        recording = Recording(
            path,
            stream.duration_s,
            top_hz,
            self.channel,
            start,
            with_clock_times(events, start),
            warnings,
            self.weighted,
        )
        return (
            Findings(recording, heard, intervals, overview.to_bytes(heard)) if overview else Findings(recording, heard)
        )
