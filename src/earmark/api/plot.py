"""Drawing sounds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.audio.blocks import Floats
from earmark.audio.decode import open_audio
from earmark.audio.files import find_audio
from earmark.audio.frontend import FrontEnd, frame_blocks, resampled_blocks
from earmark.data.clips import class_names
from earmark.data.layouts import read_data_set
from earmark.errors import AudioError, EarmarkError
from earmark.sinks.pictures import save_sounds
from earmark.sinks.sketch import Sketch

MAX_SOUNDS = 50
_COLUMNS = 2000


def choose_sounds(paths: list[Path], *, per_class: bool) -> list[tuple[str, Path]]:
    """Titles and files: all of them, or a data set's first full-length clip of each class."""
    if per_class:
        clips = [clip for path in paths for clip in read_data_set(path).clips]
        if any(clip.span_s for clip in clips):
            raise EarmarkError("--per-class takes data sets of whole clips")
        sounds = [
            (
                label,
                max([clip.path for clip in clips if clip.label == label][:20], key=lambda path: path.stat().st_size),
            )
            for label in class_names(clips)
        ]
    else:
        sounds = [(path.name, path) for path in find_audio(paths)]
    if len(sounds) > MAX_SOUNDS:
        raise EarmarkError(
            f"{len(sounds):,} sounds do not fit one picture; name up to {MAX_SOUNDS}, or add --per-class"
        )
    return sounds


def plot(sounds: list[tuple[str, Path]], front_end: FrontEnd, channel: int | None, output: Path) -> list[AudioError]:
    """Draw the sounds that can be read, and return the faults of the others."""
    drawn, faults = [], []
    for title, path in sounds:
        try:
            drawn.append((title, *_sketch(path, front_end, channel)))
        except AudioError as error:
            faults.append(error)
    if drawn:
        save_sounds(drawn, front_end, output)
    return faults


def _sketch(path: Path, front_end: FrontEnd, channel: int | None) -> tuple[Sketch, Sketch]:
    waveform, spectrogram = Sketch(_COLUMNS), Sketch(_COLUMNS)

    def traced(blocks: Iterator[Floats]) -> Iterator[Floats]:
        for block in blocks:
            waveform.feed(np.stack([block.max(axis=0), -block.min(axis=0)]).T)
            yield block

    with open_audio(path, channel=channel) as audio:
        for frames in frame_blocks(front_end, traced(resampled_blocks(front_end, audio))):
            spectrogram.feed(frames)
    return waveform, spectrogram
