"""The events of a store that a person has confirmed, relabelled or rejected, as labelled clips."""

from functools import cache, partial
from pathlib import Path

from earmark.data.clips import Clip
from earmark.data.recordings import clip_span
from earmark.errors import DataError, warn
from earmark.model.spec import OTHER
from earmark.store.corrections import corrections
from earmark.store.database import Store
from earmark.store.reading import StoredEvent, audio_path

_UNKNOWN = "unknown"  # a loud event that no class fits


def read_corrections(path: Path) -> list[Clip]:
    """A rejected event is an example of what its class is not, and says nothing of any other class."""
    with Store(path) as store:
        events = [event for event in corrections(store) if event.label != _UNKNOWN]
        if not events:
            raise DataError(f"{path}: no event has been confirmed, relabelled or rejected; use 'earmark review {path}'")
        recording_path = cache(partial(audio_path, store))
        places = [
            (audio, 0.0) if (audio := recording_path(event.recording_id)) else _saved_clip(store, event)
            for event in events
        ]
    classes = sorted({event.label for event in events} - {OTHER})
    clips = [_clip(event, *place, classes) for event, place in zip(events, places, strict=True) if place]
    if not clips:
        raise DataError(f"{path}: the audio of its corrected events is gone; if it was moved, detect it again")
    if len(clips) < len(events):
        warn(f"{path}: the audio of {len(events) - len(clips)} of {len(events)} corrected events is gone")
    return clips


def _saved_clip(store: Store, event: StoredEvent) -> tuple[Path, float] | None:
    """The file that was kept of a live event, and its start in the recording."""
    overlapping = """SELECT path, onset FROM clips WHERE recording_id = ?1 AND onset < ?3 AND offset > ?2
        ORDER BY min(offset, ?3) - max(onset, ?2) DESC"""
    rows = store.query(overlapping, event.recording_id, event.onset, event.offset)
    return next(((store.folder / path, start_s) for path, start_s in rows if (store.folder / path).is_file()), None)


def _clip(event: StoredEvent, audio: Path, start_s: float, classes: list[str]) -> Clip:
    span_s = clip_span(event.onset - start_s, event.offset - start_s)
    if event.verdict != "rejected":
        return Clip(audio, event.label, str(audio), span_s=span_s)
    others = tuple(label for label in classes if label != event.label)
    return Clip(audio, OTHER, str(audio), span_s=span_s, possible_labels=others, rejected_label=event.label)
