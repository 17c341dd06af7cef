"""Checking labels against the length of their audio, and bringing Raven's cumulative times to each file's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from earmark.audio.blocks import MissingAudio
from earmark.audio.decode import open_audio
from earmark.audio.files import audio_files_in
from earmark.data.annotations import Annotation, LabelFile
from earmark.data.clips import Recordings
from earmark.errors import DataError

_OVERRUN_S = 1.0  # times that were rounded up to a whole second
_ROUNDING_S = 0.001


def duration_s(path: Path, up_to_s: float | None = None) -> float:
    """The length of what can be decoded, with its gaps, which a header may misstate. It is counted to `up_to_s`."""
    with open_audio(path, on_warning=_ignore, end_s=up_to_s) as audio:
        rate_hz = audio.sample_rate
        return sum(
            piece.duration_s if isinstance(piece, MissingAudio) else len(piece) / rate_hz for piece in audio.pieces
        )


def _goes_on_after(path: Path, time_s: float) -> bool:
    """It seeks, so that a night's recording is not decoded just to be measured."""
    with open_audio(path, on_warning=_ignore, start_s=time_s) as audio:
        return next(audio.recorded, None) is not None


def _ignore(fault: str) -> None:
    """A recording's faults are told when its audio is used."""


def in_own_time(recordings: Recordings, labels: LabelFile, table: Path) -> Recordings:
    """Every label then lies inside its recording, in seconds from that recording's start."""
    if labels.cumulative and labels.annotations:
        recordings = _from_cumulative(recordings, table)
    return {path: inside(path, items, may_run_on=labels.from_raven) for path, items in recordings.items()}


def inside(path: Path, annotations: Sequence[Annotation], *, may_run_on: bool = False) -> list[Annotation]:
    """The labels, none of which then ends after the audio. One that is well past its end is an error."""
    if not annotations:
        return []
    last_s = max(item.offset for item in annotations)
    if _goes_on_after(path, last_s):
        return list(annotations)
    end_s = duration_s(path)
    for item in annotations:
        if item.onset > end_s + _ROUNDING_S or (item.offset > end_s + _OVERRUN_S and not may_run_on):
            hint = "; if the times are milliseconds, give them in seconds" if 10 < last_s / end_s <= 1000 else ""
            raise DataError(
                f"{item.place}: '{item.label}' from {item.onset:g} to {item.offset:g} s is past the end of "
                f"{path.name}, which lasts {end_s:.1f} s{hint}"
            )
    return [replace(item, onset=min(item.onset, end_s), offset=min(item.offset, end_s)) for item in annotations]


def _from_cumulative(recordings: Recordings, table: Path) -> Recordings:
    """The table does not say which files Raven had open. Each likely answer is tried, and exactly one may fit."""
    length_s = cache(duration_s)
    labelled = {path: items for path, items in recordings.items() if items}
    named = sorted(labelled, key=lambda path: min(item.onset for item in labelled[path]))

    def starts_in(sequence: list[Path]) -> tuple[float, ...]:
        needed = sequence[: max(at for at, path in enumerate(sequence) if path in labelled) + 1]
        starts_s = dict(zip(needed, accumulate(map(length_s, needed), initial=0.0), strict=False))
        return tuple(starts_s[path] for path in named)

    def fits(starts_s: tuple[float, ...]) -> bool:
        return all(
            -_OVERRUN_S < item.onset - start_s <= length_s(path)
            for path, start_s in zip(named, starts_s, strict=True)
            for item in labelled[path]
        )

    own_times = (0.0,) * len(named)  # as in tables of single files that were joined afterwards
    readings = {own_times, starts_in(named)}
    if len(named) > 1 or not fits(own_times):
        folder = [path for path in audio_files_in(named[0].parent) if path.parent == named[0].parent]
        if [path for path in folder if path in labelled] == named:
            # Files with no selection are not named, but they took up time.
            readings |= {starts_in(folder), starts_in(folder[folder.index(named[0]) :])}
    fitting = list(filter(fits, readings))
    if len(fitting) > 1 or (not fitting and len(named) > 1):
        raise DataError(
            f"{table}: Raven's times run on from file to file, and it is not clear where each file starts; "
            "add the measurement 'File Offset (s)' in Raven and save the table again"
        )
    return recordings | {
        path: [_earlier(item, start_s) for item in labelled[path]]
        for path, start_s in zip(named, fitting[0] if fitting else own_times, strict=True)
    }


def _earlier(item: Annotation, by_s: float) -> Annotation:
    return replace(item, onset=max(0.0, round(item.onset - by_s, 6)), offset=max(0.0, round(item.offset - by_s, 6)))
