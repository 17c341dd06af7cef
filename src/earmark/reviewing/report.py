"""One self-contained page: a timeline over a spectrogram, minutes per class and hour, and events to play."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np

from earmark.atomic import write_text
from earmark.audio.blocks import Floats
from earmark.model.events import Event
from earmark.model.spec import Spec
from earmark.parallel import ordered_map
from earmark.reviewing.report_excerpts import cut_excerpts
from earmark.sinks.events import Recording, clock_time

# Together these keep a page under 20 MB however long the audio is.
MAX_LISTED_EVENTS = 100_000
_MAX_EXCERPTS = 240
_EXCERPTS_PER_CLASS = 12
_SPECTROGRAM_COLUMNS = 16_384

_RANGE_DB = 70
_Placed = tuple[int, Event]
"""An event and the number of its recording."""


def spectrogram_columns(file_count: int) -> int:
    return max(2, _SPECTROGRAM_COLUMNS // file_count)


def write_report(recordings: Sequence[Recording], spec: Spec, calibration_db: float, path: Path) -> None:
    everything = [(number, event) for number, item in enumerate(recordings) for event in item.events]
    strongest = sorted(everything, key=lambda placed: (-placed[1].score, -placed[1].peak_db))
    labels = [label for label in spec.labels if any(event.label == label for _, event in everything)]
    per_class = max(1, min(_EXCERPTS_PER_CLASS, _MAX_EXCERPTS // max(1, len(labels))))
    chosen = [placed for label in labels for placed in [p for p in strongest if p[1].label == label][:per_class]]
    excerpts = _excerpts(recordings, chosen[:_MAX_EXCERPTS])
    listed = {*strongest[:MAX_LISTED_EVENTS], *excerpts}
    loudest_db = max(float(item.spectrogram.max()) for item in recordings if item.spectrogram is not None)
    page = {
        "labels": labels,
        "unit": "dB" if calibration_db else "dBFS",
        "bands": spec.front_end.mel_bands,
        "topHz": spec.front_end.sample_rate / 2,
        "files": [
            {
                "name": str(item.path),
                "duration": item.duration_s,
                "start": clock_time(item.start, 0),
                "picture": _picture(item.spectrogram, loudest_db, spectrogram_columns(len(recordings))),
            }
            for item in recordings
        ],
        "eventCount": len(everything),
        "events": [
            [number, event.onset, event.offset, labels.index(event.label), event.score, event.peak_db, event.leq_db]
            + ([excerpts[number, event]] if (number, event) in excerpts else [])
            for number, event in everything
            if (number, event) in listed
        ],
        "hours": [
            [hour, [round(row[label], 2) for label in labels]] for hour, row in minutes_by_hour(recordings).items()
        ],
    }
    # With no `<` left in it, nothing in a name can end the script element.
    data = json.dumps(page, separators=(",", ":")).replace("<", "\\u003c")
    write_text(path, files("earmark.reviewing").joinpath("report.html").read_text("utf-8").replace("REPORT_DATA", data))


def minutes_by_hour(recordings: Sequence[Recording]) -> dict[str, dict[str, float]]:
    """Hours of the clock for recordings whose start is known, and hours of audio for the rest."""
    hours: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    untimed_s = 0.0
    for item in recordings:
        top_of_hour = item.start and item.start.replace(minute=0, second=0, microsecond=0)
        lead_s = (item.start - top_of_hour).total_seconds() if item.start and top_of_hour else untimed_s
        untimed_s += 0 if item.start else item.duration_s
        for label, onset_s, offset_s in [
            ("", 0, item.duration_s),
            *((e.label, e.onset, e.offset) for e in item.events),
        ]:
            for hour, seconds in _split_by_hour(lead_s + onset_s, lead_s + offset_s):
                name = (
                    (top_of_hour + timedelta(hours=hour)).isoformat(" ", "minutes")
                    if top_of_hour
                    else f"hour {hour + 1}"
                )
                hours[name][label] += seconds / 60
    return dict(
        sorted(
            hours.items(),
            key=lambda pair: (pair[0].startswith("hour"), pair[0].startswith("hour") and len(pair[0]), pair[0]),
        )
    )


def _split_by_hour(start_s: float, end_s: float) -> Iterator[tuple[int, float]]:
    for hour in range(int(start_s // 3600), int(-(-end_s // 3600))):
        yield hour, min(end_s, (hour + 1) * 3600) - max(start_s, hour * 3600)


def _picture(frames_db: Floats | None, loudest_db: float, most_columns: int) -> str:
    assert frames_db is not None
    columns = np.maximum.reduceat(frames_db, np.arange(0, len(frames_db), -(-len(frames_db) // most_columns)))
    shades = ((columns - loudest_db) / _RANGE_DB + 1).clip(0, 1) * 255
    return base64.b64encode(shades.astype(np.uint8).tobytes()).decode()


def _excerpts(recordings: Sequence[Recording], chosen: list[_Placed]) -> dict[_Placed, str]:
    by_file = defaultdict(list)
    for number, event in chosen:
        by_file[number].append(event)
    cut = ordered_map(lambda number: cut_excerpts(recordings[number], by_file[number]), by_file)
    return {
        (number, event): sound
        for number, sounds in zip(by_file, cut, strict=True)
        for event, sound in zip(by_file[number], sounds, strict=True)
    }
