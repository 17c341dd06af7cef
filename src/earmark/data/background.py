"""Unlabelled recordings of a site, as clips of `other`."""

from collections.abc import Sequence
from pathlib import Path

from earmark.audio.files import find_audio
from earmark.data.clips import Clip
from earmark.errors import DataError
from earmark.model.spec import OTHER
from earmark.parallel import ordered_map

_PIECE_S = 60.0


def background_clips(folder: Path, labelled: Sequence[Clip]) -> list[Clip]:
    """Each minute counts as a recording, so that part of even one long file can be held out for the thresholds."""
    taken = {clip.path.resolve() for clip in labelled}
    paths = [path for path in find_audio([folder]) if path.resolve() not in taken]
    if not paths:
        raise DataError(f"{folder}: holds no audio that is not already among the labelled data")
    return [clip for clips in ordered_map(_pieces, paths) for clip in clips]


def _pieces(path: Path) -> list[Clip]:
    with Clip(path, OTHER, "").open() as audio:
        duration_s = sum(map(len, audio.blocks)) / audio.sample_rate
    count = max(1, round(duration_s / _PIECE_S))
    spans_s = [(duration_s * at / count, duration_s * (at + 1) / count) for at in range(count)]
    return [Clip(path, OTHER, f"{path} {at}", span_s=span_s) for at, span_s in enumerate(spans_s)]
