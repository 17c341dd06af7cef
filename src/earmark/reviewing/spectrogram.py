"""Spectrograms as tiles on the time axis. A column is the loudest of all that it covers, and shade 0 is no audio."""

import base64
import math
from collections.abc import Sequence

import numpy as np

from earmark.audio.blocks import Floats, from_array
from earmark.audio.frontend import STREAMING_FRONT_END, log_mel
from earmark.reviewing import sound
from earmark.reviewing.answers import Json, Selection
from earmark.reviewing.scope import Scope
from earmark.reviewing.sound import Heard
from earmark.sinks.overview import OVERVIEW_BANDS, Shades, read_overview, to_shades
from earmark.store import reading

RATE_HZ = STREAMING_FRONT_END.sample_rate
FRAME_S = STREAMING_FRONT_END.hop_s
# Past these a picture would keep its reader waiting, so the overviews stand in for the audio, and then nothing does.
MAX_READ_S = 600
_MAX_READ_FILES = 200
_MAX_OVERVIEW_S = 1000 * 3600
_MAX_OVERVIEWS = 12_000


def tiles(scope: Scope, selection: Selection, spans: Sequence[Heard], columns: int) -> list[Json]:
    """Later tiles are finer, and lie over the earlier."""
    length_s = selection.until - selection.since
    if len(spans) > _MAX_OVERVIEWS or min(length_s, sum(span.until - span.since for span in spans)) > _MAX_OVERVIEW_S:
        return []
    step_s, fine = length_s / columns, None
    if length_s <= MAX_READ_S and len(spans) <= _MAX_READ_FILES:
        fine = audio_tile(scope, selection, spans, step_s)
    if fine:  # an overview's edge would show beside it
        spans = [span for span in spans if not reading.audio_path(scope, span.recording_id)]
    return [tile for tile in (overview_tile(scope, selection, spans, step_s), fine) if tile]


def overview_tile(scope: Scope, selection: Selection, spans: Sequence[Heard], step_s: float) -> Json | None:
    grid = _grid(selection, step_s, OVERVIEW_BANDS)
    for span in spans:
        if (stored := reading.array(scope, span.analysis_id, "overview")) is not None:
            column_s, shades = read_overview(stored.tobytes())
            _paint(grid, step_s, shades, column_s, span.since - selection.since, span.until - span.since, span.onset)
    return _tile(selection, step_s, grid)


def audio_tile(scope: Scope, selection: Selection, spans: Sequence[Heard], step_s: float) -> Json | None:
    parts = sound.stretches(scope, selection, spans)
    samples = sound.read(parts, selection, RATE_HZ)
    return None if samples is None else samples_tile(samples, selection, parts, step_s)


def samples_tile(samples: Floats, selection: Selection, parts: Sequence[sound.Stretch], step_s: float) -> Json | None:
    step_s = max(step_s, FRAME_S)
    shades = to_shades(STREAMING_FRONT_END, log_mel(STREAMING_FRONT_END, from_array(samples, RATE_HZ)))
    grid = _grid(selection, step_s, STREAMING_FRONT_END.mel_bands)
    for part in parts:
        at_s = part.since - selection.since
        _paint(grid, step_s, shades, FRAME_S, at_s, part.until - part.since, at_s + FRAME_S / 2)  # frames are centred
    return _tile(selection, step_s, grid)


def _grid(selection: Selection, step_s: float, bands: int) -> Shades:
    return np.zeros((max(1, math.ceil((selection.until - selection.since) / step_s - 1e-6)), bands), np.uint8)


def _paint(
    grid: Shades, step_s: float, shades: Shades, column_s: float, at_s: float, length_s: float, onset_s: float
) -> None:
    """Lay `length_s` of `shades`, from `onset_s` on, over the grid at `at_s`."""
    first, last = max(0, math.floor(at_s / step_s)), min(len(grid), math.ceil((at_s + length_s) / step_s))
    if first >= last or len(shades) == 0:
        return
    edges = ((np.arange(first, last + 1) * step_s - at_s).clip(0, length_s) + onset_s) / column_s
    starts = edges[:-1].astype(int).clip(max=len(shades) - 1)
    shades = shades[starts[0] : max(starts[-1] + 1, math.ceil(edges[-1]))]
    loudest = np.maximum.reduceat(shades, starts - starts[0]).clip(min=1)
    np.maximum(grid[first:last], loudest, out=grid[first:last])


def _tile(selection: Selection, step_s: float, grid: Shades) -> Json | None:
    if not grid.any():
        return None
    shades = base64.b64encode(grid.tobytes()).decode()
    return {"since": selection.since, "step_s": step_s, "bands": grid.shape[1], "shades": shades}
