"""Putting one recording's events into a store, as `detect` and `search` both do."""

from collections.abc import Iterable, Mapping

from earmark.sinks.events import Recording
from earmark.store import writing
from earmark.store.database import Store
from earmark.store.identity import FileIdentity
from earmark.store.writing import Analysis


def keep_recording(
    store: Store,
    file: FileIdentity,
    kind: str,
    settings: Mapping[str, object],
    recording: Recording,
    heard: Iterable[tuple[float, float]],
    source: str | None,
) -> Analysis:
    """Call it inside a transaction."""
    analysis = writing.begin_analysis(
        *(store, file, kind, settings),
        start=recording.start,
        duration_s=recording.duration_s,
        source=source,
        warnings=recording.warnings,
        top_hz=recording.top_hz,
    )
    for onset, offset in heard:
        writing.add_coverage(store, analysis, onset, offset)
    writing.add_events(store, analysis, recording.events)
    return analysis
