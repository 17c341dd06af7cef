"""The work that `levels` does on each file, and keeping it in a store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from earmark.audio.blocks import noting_heard
from earmark.audio.clock import Clock
from earmark.audio.decode import open_audio
from earmark.audio.intervals import IntervalLevels
from earmark.audio.meter import SoundLevelMeter
from earmark.errors import AudioError, warn
from earmark.parallel import core_count, ordered_map, prefetched
from earmark.store import reading, writing
from earmark.store.clock_options import without_left_out
from earmark.store.database import Store
from earmark.store.identity import FileIdentity, identify

_KIND = "levels"
_DETECT_STEP_S = 60


@dataclass(frozen=True)
class Measured:
    start: datetime | None
    steps: list[IntervalLevels]
    warnings: list[str]
    duration_s: float
    heard: list[tuple[float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class LevelsJob:
    step_s: int
    calibration_db: float
    channel: int | None
    track: int | None
    clock: Clock
    start: datetime | None
    stored_starts: Mapping[Path, datetime | None] = field(default_factory=dict)
    """A start that a store was given once holds for a file that tells none."""

    def __call__(self, path: Path) -> Measured | AudioError:
        try:
            return self._measure(path)
        except AudioError as error:
            return error

    def on_files(self, paths: list[Path]) -> Iterator[Measured | AudioError]:
        return ordered_map(self, paths, min(len(paths), core_count()))

    def through_store(self, store: Store, paths: list[Path], source: str | None) -> Iterator[Measured | AudioError]:
        """As `on_files`, but reading only the files whose levels the store lacks."""
        files = [identify(store, path) for path in paths]
        stored = [_latest_analysis(store, file) for file in files]
        known = [found[0] if found and self._is_answered_by(found[1]) else None for found in stored]
        if count := sum(
            bool(found and "step_s" in found[1] and not one) for found, one in zip(stored, known, strict=True)
        ):
            warn(f"{count:,} of the store's recordings are measured again, as the settings differ from the last run's")
        starts = {file.path: found[0].start for file, found in zip(files, stored, strict=True) if found}
        fresh = replace(self, stored_starts=starts).on_files(
            [file.path for file, analysis in zip(files, known, strict=True) if not analysis]
        )
        for file, analysis in zip(files, known, strict=True):
            if analysis is None:
                yield self._keep(store, file, next(fresh), source)
                continue
            if source:
                writing.rename_source(store, analysis.recording_id, source)
            rows = reading.levels(store, analysis_id=analysis.id)
            steps = sorted(IntervalLevels._make(getattr(row, name) for name in IntervalLevels._fields) for row in rows)
            yield Measured(analysis.start, steps, list(analysis.warnings), analysis.duration_s)

    def _settings(self) -> dict[str, Any]:
        """Under the names that `detect` gives them."""
        own = {"channel": self.channel, "track": self.track, "start": self.start, "weighted": True}
        return writing.as_stored(own | vars(self.clock) | {"calibration_db": self.calibration_db or None})

    def _is_answered_by(self, used: dict[str, Any]) -> bool:
        is_fine_enough: bool = self.step_s % used.get("step_s", _DETECT_STEP_S) == 0
        asked = without_left_out(self._settings())
        return is_fine_enough and all(used.get(name) == value for name, value in asked.items())

    def _measure(self, path: Path) -> Measured:
        warnings, heard = list[str](), list[tuple[float, float]]()
        with open_audio(path, channel=self.channel, track=self.track, on_warning=warnings.append) as audio:
            start = self.start or self.clock.start_of(path, audio.metadata) or self.stored_starts.get(path)
            meter = SoundLevelMeter(
                audio.sample_rate, start=start, calibration_db=self.calibration_db, every_s=self.step_s
            )
            pieces = prefetched(noting_heard(audio.pieces, audio.sample_rate, heard))
            steps = [step for piece in pieces for step in meter.take(piece)] + meter.finish()
        return Measured(start, steps, warnings, meter.duration_s, heard)

    def _keep(
        self, store: Store, file: FileIdentity, found: Measured | AudioError, source: str | None
    ) -> Measured | AudioError:
        if isinstance(found, AudioError):
            if file.path.is_file():  # a mistyped name is no lost recording
                start = self.start or self.clock.start_of(file.path, {})
                writing.add_failure(store, file.path, _KIND, str(found), start)
            return found
        with store.transaction():
            analysis = writing.begin_analysis(
                *(store, file, _KIND, self._settings() | {"step_s": self.step_s}),
                start=found.start,
                duration_s=found.duration_s,
                source=source,
                warnings=found.warnings,
            )
            for onset, offset in found.heard:
                writing.add_coverage(store, analysis, onset, offset)
            writing.add_levels(store, analysis, found.steps)
        return replace(found, start=analysis.start)


def _latest_analysis(store: Store, file: FileIdentity) -> tuple[writing.Analysis, dict[str, Any]] | None:
    """`detect` measures levels too."""
    return writing.current_analysis(store, file, _KIND) or writing.current_analysis(store, file, "events")
