"""A search's hits, and the tables, label files and stores that take them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from earmark.api.keeping import keep_recording
from earmark.api.recordings import check_apart_from_store, check_audacity, check_source
from earmark.atomic import check_writable
from earmark.model.events import Event
from earmark.sinks.events import COLUMNS, EVENT_FORMATS, Recording, with_clock_times, write_recordings
from earmark.sinks.folder import ResultFolder, own_store
from earmark.sinks.output import Output, check_text_output, choose_format, open_output, output_folder, output_path
from earmark.sinks.tables import ROW_FORMATS, write_rows
from earmark.store.database import Store
from earmark.store.identity import identify


@dataclass(frozen=True, kw_only=True)
class Hit(Event):
    """A stretch of a recording that is like the examples. From a score of about 0.5, `learn` would find it."""

    file: Path


class Hits(list[Hit]):
    """The best first."""

    def rows(self) -> list[dict[str, object]]:
        """A row for each hit, as the command writes them and `pandas.DataFrame` takes them."""
        rows = [{name: getattr(hit, name) for name in COLUMNS} | {"file": str(hit.file)} for hit in self]
        for row, hit in zip(rows, self, strict=True):
            for name, time in (("onset_time", hit.onset_time), ("offset_time", hit.offset_time)):
                row[name] = time and time.isoformat(timespec="milliseconds")
        return rows


class Searched(NamedTuple):
    recording: Recording
    heard: list[tuple[float, float]]


class HitSinks:
    """All the places that a search's hits go to. Making one refuses, before any work, those that cannot take them."""

    def __init__(
        self,
        cleanup: ExitStack,
        files: Sequence[Path],
        other_inputs: Sequence[Path],
        output: Output | None,
        asked_format: str | None,
        store: str | os.PathLike[str] | None,
        source: str | None,
    ) -> None:
        self._format, folder = choose_format(asked_format, output, EVENT_FORMATS), output_folder(output)
        self._output, self._source = None if folder else output, source
        check_source(source, store)
        check_apart_from_store(output, store)
        check_audacity(self._format, len(files), folder)
        check_text_output(self._output, [*files, *other_inputs])
        self._store = cleanup.enter_context(Store(store, create=True)) if store else None
        self._folder = None
        if folder:
            check_writable(folder / ".result")
            own = cleanup.enter_context(Store(own_store(folder), create=True))
            self._folder = ResultFolder(own, folder, self._format, files)

    def write(self, searched: Sequence[Searched], hits: Hits, label: str, settings: Mapping[str, object]) -> None:
        """Hits of a recording whose clock the store knows are given its times, in place."""
        places: dict[Path, list[int]] = {}
        for place, hit in sorted(enumerate(hits), key=lambda pair: pair[1].onset):
            places.setdefault(hit.file, []).append(place)
        recordings = []
        for item, heard in searched:
            own = places.get(item.path, [])
            recording = replace(item, events=[hits[place] for place in own])
            if self._store:
                start = self._keep(self._store, recording, heard, f"search:{label}", settings)
                recording = replace(recording, start=start, events=with_clock_times(recording.events, start))
                for place, event in zip(own, recording.events, strict=True):
                    hits[place] = replace(hits[place], onset_time=event.onset_time, offset_time=event.offset_time)
            recordings.append(recording)
            if self._folder and recording.events:
                file = identify(self._folder.store, recording.path)
                self._folder.save(self._folder.owner(file, recording), recording, is_new=True)
        # An earlier result is worth more than an empty one.
        if self._output is not None and (searched or not output_path(self._output)):
            with open_output(self._output) as text:
                if self._format in ROW_FORMATS:
                    write_rows(text, self._format, COLUMNS, hits.rows())
                else:
                    write_recordings(text, self._format, recordings)

    def _keep(
        self,
        store: Store,
        recording: Recording,
        heard: list[tuple[float, float]],
        kind: str,
        settings: Mapping[str, object],
    ) -> datetime | None:
        """Returns the start that holds."""
        # Each label has an analysis of its own, so a search replaces neither `detect`'s events nor another's hits.
        with store.transaction():
            file = identify(store, recording.path)
            return keep_recording(store, file, kind, settings, recording, heard, self._source).start
