"""Detecting with a store: only files that are new or changed are read, and people's corrections apply."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from earmark.api.detect_job import DetectJob, Findings
from earmark.api.keeping import keep_recording
from earmark.errors import AudioError, listed, warn
from earmark.model.events import Event
from earmark.sinks.events import Recording, with_clock_times
from earmark.sinks.folder import ResultFolder
from earmark.sinks.folder_migration import OldRecords
from earmark.store import reading, writing
from earmark.store.clock_options import without_left_out
from earmark.store.database import Store
from earmark.store.identity import FileIdentity, identify
from earmark.store.joining import EDGE_S
from earmark.store.writing import Analysis

_KIND = "events"


class Archive:
    def __init__(self, store: Store, job: DetectJob, source: str | None, folder: ResultFolder | None) -> None:
        self._store, self._job, self._source, self._folder = store, job, source, folder
        self._settings, self.store_path = writing.as_stored(job.settings()), store.path
        self.labels: list[str] | None = None if job.options.labels is None else self._settings["labels"]
        """The classes to give, if not all that the store has."""
        self.analyses: dict[Path, Analysis] = {}
        """Those of the files that have been gone through."""
        self._outdated: dict[Path, list[str]] = {}

    def results(
        self, paths: list[Path], scheduler: str | None, *, needs_overview: bool, old_settings_digest: str | None
    ) -> Iterator[Recording | AudioError]:
        """Every file's result, in order. Each is in the store, and in the folder, before it is yielded."""
        files = [identify(self._store, path) for path in paths]
        if self._folder:
            self._take_over(self._folder, files, old_settings_digest)
        known = [self._find(file, needs_overview=needs_overview) for file in files]
        if count := len(self._outdated):
            differences = listed(sorted({name for names in self._outdated.values() for name in names}))
            which = f"{count:,} recordings are" if count > 1 else "1 recording is"
            warn(f"{which} read again, as these settings differ from those of the last run: {differences}")
        pending = [file.path for file, analysis in zip(files, known, strict=True) if analysis is None]
        fresh = self._job.on_files(pending, scheduler)
        for file, earlier in zip(files, known, strict=True):
            analysis = earlier or self._keep(file, next(fresh))
            if isinstance(analysis, AudioError):
                yield analysis
                continue
            if earlier and self._source:
                writing.rename_source(self._store, analysis.recording_id, self._source)
            self.analyses[file.path] = analysis
            recording = self._recording(file.path, analysis, self._own_events(analysis))
            if self._folder:
                own = self._folder.store is self._store
                owner = analysis.recording_id if own else self._folder.owner(file, recording)
                self._folder.save(owner, recording, is_new=not earlier)
            yield recording

    def joined(self) -> Iterator[Recording]:
        """The results again, with an event that runs across these files given once, in the file where it begins."""
        ours = {analysis.recording_id for analysis in self.analyses.values()}
        whole: dict[int, reading.StoredEvent] = {}  # by each piece's ID, as a hum may run across thousands of files
        for path, analysis in self.analyses.items():
            events = []
            for piece in self._own_events(analysis):
                at_an_edge = piece.onset <= EDGE_S or piece.offset >= analysis.duration_s - EDGE_S
                if at_an_edge and piece.id not in whole and (parts := reading.pieces(self._store, piece.id)):
                    whole |= dict.fromkeys((part.id for part in parts), reading.joined(parts))
                event = whole.pop(piece.id, piece)
                if event.id == piece.id:
                    events.append(event)
                elif event.recording_id not in ours:
                    events.append(piece)
            yield self._recording(path, analysis, events)

    def _find(self, file: FileIdentity, *, needs_overview: bool) -> Analysis | None:
        if not (found := writing.current_analysis(self._store, file, _KIND)):
            return None
        analysis, used = found
        if differences := _differences(self._settings, used):
            self._outdated[file.path] = differences
            return None
        return None if needs_overview and reading.array(self._store, analysis.id, "overview") is None else analysis

    def _keep(self, file: FileIdentity, found: Findings | AudioError) -> Analysis | AudioError:
        if isinstance(found, Findings):
            return self._save(file, found)
        if file.path.is_file():  # a mistyped name is no lost recording
            start = self._job.start
            with suppress(AudioError):
                start = start or self._job.clock.start_of(file.path, {})
            writing.add_failure(self._store, file.path, _KIND, str(found), start)
        return found

    def _save(self, file: FileIdentity, found: Findings) -> Analysis:
        store, recording = self._store, found.recording
        with store.transaction():
            analysis = keep_recording(store, file, _KIND, self._settings, recording, found.heard, self._source)
            writing.add_levels(store, analysis, found.intervals)
            if found.overview:
                writing.add_array(store, analysis, "overview", np.frombuffer(found.overview, np.uint8))
        return analysis

    def _take_over(self, folder: ResultFolder, files: list[FileIdentity], settings_digest: str | None) -> None:
        records = OldRecords(folder.folder, folder.format_name)
        for file in files:
            if record := records.take(file, self._job.channel):
                recording = record.recording
                if record.settings_digest == settings_digest and not writing.current_analysis(self._store, file, _KIND):
                    self._save(file, Findings(recording, [(0, recording.duration_s)]))
                folder.note(folder.owner(file, recording), record.result, record.digest)
                record.path.unlink(missing_ok=True)

    def _own_events(self, analysis: Analysis) -> list[reading.StoredEvent]:
        return reading.event_pieces(self._store, "WHERE t.analysis_id = ?", analysis.id)

    def _recording(self, path: Path, analysis: Analysis, stored: list[reading.StoredEvent]) -> Recording:
        fields = ("onset", "offset", "label", "score", "peak_db", "leq_db", "laeq_db", "lafmax_db")
        events = [
            Event(**{name: getattr(event, name) for name in fields})
            for event in sorted(stored, key=lambda event: (event.onset, event.label))
            if event.verdict != "rejected" and (not self.labels or {event.label, event.model_label} & {*self.labels})
        ]
        return Recording(
            *(path, analysis.duration_s, analysis.top_hz, self._job.channel, analysis.start),
            *(with_clock_times(events, analysis.start), list(analysis.warnings), self._job.weighted),
        )


def _differences(asked: dict[str, Any], used: dict[str, Any]) -> list[str]:
    """The settings that keep a stored analysis from answering. One that searched for more classes does answer."""
    names = {name for name in without_left_out(asked) if asked[name] != used.get(name)} - {"model"}
    if "model_hash" in names:
        return ["model"]
    # What is `unknown` depends on which classes were searched for.
    if asked["loud_db"] is None and set(asked["labels"]) <= set(used["labels"]):
        names.discard("labels")
    if all(used["thresholds"].get(label, score) == score for label, score in asked["thresholds"].items()):
        names.discard("thresholds")
    if not asked["weighted"]:
        names.discard("weighted")
    return ["A-weighted levels" if name == "weighted" else name for name in names]
