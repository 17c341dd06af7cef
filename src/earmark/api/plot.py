"""Drawing sounds."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.api.batch import OnError, Paths, each_result, expand_paths, named_paths
from earmark.audio.blocks import Floats
from earmark.audio.decode import open_audio
from earmark.audio.frontend import PAPER_FRONT_END, FrontEnd, frame_blocks, resampled_blocks
from earmark.data.clips import class_names
from earmark.data.layouts import read_data_set
from earmark.errors import AudioError, EarmarkError
from earmark.model.file import read_model_file
from earmark.model.model import Model
from earmark.model.registry import model_path
from earmark.sinks.output import check_output
from earmark.sinks.pictures import save_sounds
from earmark.sinks.thumbnail import Thumbnail

MAX_SOUNDS = 50
_COLUMNS = 2000


def plot(
    paths: Paths,
    output: str | os.PathLike[str] = "earmark-plot.png",
    *,
    model: str | os.PathLike[str] | Model = "default",
    paper: bool = False,
    per_class: bool = False,
    channel: int | None = None,
    track: int | None = None,
    on_error: OnError = None,
) -> list[Path]:
    """Draw waveforms and log-mel spectrograms in one picture, and return the files drawn. It needs the `plot` extra.

    Args:
        paths: A file or a folder, or several.
        output: The picture, whose name ends in `.png`, `.svg`, `.pdf` or `.jpg`.
        model: The model whose front end makes the spectrograms.
        paper: Use the paper's front end instead.
        per_class: The paths are data sets; draw one clip of each class.
        channel: Use only this channel, counted from 1.
        track: Read this audio track, counted from 1.
        on_error: Is called with the `AudioError` of each file that cannot be read, and the others are drawn. Without
            it the error is raised.

    Example:
        earmark.plot("clip.wav", "clip.png")
    """
    sounds = _choose_sounds(paths, per_class=per_class)
    files = [path for _, path in sounds]
    check_output(output, files if isinstance(model, Model) else [*files, model_path(model)])
    spec = model.spec if isinstance(model, Model) else read_model_file(model).spec
    front_end = PAPER_FRONT_END if paper else spec.front_end
    pictures = (_draw(title, path, front_end, channel, track) for title, path in sounds)
    drawn = list(each_result(files, pictures, on_error=on_error))
    if drawn:
        save_sounds([picture for _, picture in drawn], front_end, Path(output))
    return [path for path, _ in drawn]


def _choose_sounds(paths: Paths, *, per_class: bool) -> list[tuple[str, Path]]:
    """Titles and files: all of them, or a data set's first full-length clip of each class."""
    if per_class:
        clips = [clip for path in named_paths(paths) for clip in read_data_set(path).clips]
        if any(clip.span_s for clip in clips):
            raise EarmarkError("--per-class takes data sets of whole clips")
        sounds = [
            (
                label,
                max([clip.path for clip in clips if label in clip.labels][:20], key=lambda path: path.stat().st_size),
            )
            for label in class_names(clips)
        ]
    else:
        sounds = [(path.name, path) for path in expand_paths(paths)]
    if len(sounds) > MAX_SOUNDS:
        raise EarmarkError(
            f"{len(sounds):,} sounds do not fit one picture; name up to {MAX_SOUNDS}, or add --per-class"
        )
    return sounds


def _draw(
    title: str, path: Path, front_end: FrontEnd, channel: int | None, track: int | None
) -> tuple[str, Thumbnail, Thumbnail] | AudioError:
    waveform, spectrogram = Thumbnail(_COLUMNS), Thumbnail(_COLUMNS)

    def traced(blocks: Iterator[Floats]) -> Iterator[Floats]:
        for block in blocks:
            waveform.feed(np.stack([block.max(axis=0), -block.min(axis=0)]).T)
            yield block

    try:
        with open_audio(path, channel=channel, track=track) as audio:
            for frames in frame_blocks(front_end, traced(resampled_blocks(front_end, audio))):
                spectrogram.feed(frames)
    except AudioError as error:
        return error
    if not waveform.row_count:  # a sample or two can be resampled to none
        waveform.feed(np.zeros((1, 2), np.float32))
    return title, waveform, spectrogram
