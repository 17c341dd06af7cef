"""The sound of any moment, put together from the store's recordings and clips. No other file is ever opened."""

import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from earmark.audio.blocks import Floats
from earmark.audio.decode import read_stretch
from earmark.errors import AudioError
from earmark.reviewing.answers import Selection
from earmark.reviewing.scope import Scope
from earmark.store import reading
from earmark.store.reading import OWNERS, where

SERVED_RATE_HZ = 32_000
_MP3_BITS_PER_S = 32_000
_PEAK = 0.5
_MAX_GAIN = 100
_SHORTEST_S = 0.01


class Heard(NamedTuple):
    """A stretch of a recording that was analysed, and where it lies on the time axis."""

    since: float
    until: float
    onset: float
    utc_offset_s: int | None
    recording_id: int
    analysis_id: int
    source: str
    settings: str


class Stretch(NamedTuple):
    path: Path
    onset: float
    since: float
    until: float
    channel: int | None = None
    track: int | None = None


def heard(scope: Scope, selection: Selection, recording_ids: list[int] | None = None) -> list[Heard]:
    own = "t.analysis_id IN (SELECT id FROM main.analyses WHERE recording_id IN (SELECT value FROM json_each(?)))"
    clause, *parameters = where({own: recording_ids, **selection.overlapping()})
    rows = scope.query(
        f"""SELECT t.clock_s, t.clock_s + t.offset - t.onset, t.onset, t.utc_offset_s, r.id, a.id, s.name,
            (SELECT json FROM settings WHERE id = a.settings_id)
        FROM coverage t {OWNERS} {clause} ORDER BY s.name, a.kind != 'events', t.clock_s""",
        *parameters,
    )
    return list(map(Heard._make, rows))


def heard_around(scope: Scope, selection: Selection, event_id: int, *, only_its_files: bool = False) -> list[Heard]:
    """From the event's source, its own recordings first: others may share their time, as when the clocks go back."""
    if not (parts := reading.pieces(scope, event_id)):
        return heard(scope, selection)
    own = {(part.recording_id, part.utc_offset_s) for part in parts}
    recording_ids = [part.recording_id for part in parts] if only_its_files else None
    spans = heard(scope, replace(selection, source=parts[0].source), recording_ids)
    return sorted(spans, key=lambda span: (span.recording_id, span.utc_offset_s) not in own)


def stretches(scope: Scope, selection: Selection, spans: Sequence[Heard]) -> list[Stretch]:
    """What to read for each moment of the selection: the first of `spans` whose audio is still there."""
    chosen: list[Stretch] = []
    gaps = [(selection.since, selection.until)]
    for span in spans:
        if not any(since < span.until and span.since < until for since, until in gaps):
            continue
        for whole in _audio_of(scope, span, selection):
            for since, until in gaps:
                since, until = max(since, whole.since), min(until, whole.until)
                if until - since > _SHORTEST_S:
                    chosen.append(whole._replace(onset=whole.onset + since - whole.since, since=since, until=until))
            sides = [((since, min(until, whole.since)), (max(since, whole.until), until)) for since, until in gaps]
            gaps = [(since, until) for pair in sides for since, until in pair if until - since > _SHORTEST_S]
    return chosen


def read(parts: Sequence[Stretch], selection: Selection, rate_hz: int) -> Floats | None:
    """Each part's loudest channel, with silence between the parts. None if no part could be read."""
    samples, any_read = np.zeros(round((selection.until - selection.since) * rate_hz), np.float32), False
    for part in parts:
        try:
            block, file_rate_hz = read_stretch(
                part.path, part.onset, part.onset + part.until - part.since, channel=part.channel, track=part.track
            )
        except AudioError:
            continue
        mono = soxr.resample(block[:, np.einsum("sc,sc->c", block, block).argmax()], file_rate_hz, rate_hz)
        place = samples[round((part.since - selection.since) * rate_hz) :][: len(mono)]
        place[:], any_read = mono[: len(place)], any_read or len(place) > 0
    return samples if any_read else None


def to_wav(samples: Floats) -> bytes:
    soundfile.write(encoded := io.BytesIO(), _audible(samples), SERVED_RATE_HZ, "PCM_16", format="WAV")
    return encoded.getvalue()


def to_mp3(samples: Floats, rate_hz: int) -> bytes:
    import av  # slow to import, and only a saved page needs it here

    frame = av.AudioFrame.from_ndarray(_audible(samples)[None], "fltp", "mono")
    frame.rate = rate_hz
    with av.open(encoded := io.BytesIO(), "w", "mp3") as container:
        # LAME's fast setting takes an eighth of the time of libsndfile's, which cannot be changed.
        stream = container.add_stream("libmp3lame", rate_hz, {"compression_level": "7"}, layout="mono")
        stream.codec_context.bit_rate = _MP3_BITS_PER_S
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return encoded.getvalue()


def _audible(samples: Floats) -> Floats:
    """A distant sound is far too quiet for a laptop's speakers."""
    return samples * np.float32(_PEAK / max(_PEAK / _MAX_GAIN, np.abs(samples).max()))


def _audio_of(scope: Scope, span: Heard, selection: Selection) -> list[Stretch]:
    if path := reading.audio_path(scope, span.recording_id):
        settings = json.loads(span.settings)
        return [Stretch(path, span.onset, span.since, span.until, settings.get("channel"), settings.get("track"))]
    zero_s = span.since - span.onset
    clips = scope.query(
        "SELECT path, onset, offset FROM clips WHERE recording_id = ? AND offset > ? AND onset < ? ORDER BY onset",
        *(span.recording_id, selection.since - zero_s, selection.until - zero_s),
    )
    return [Stretch(scope.folder / path, 0, zero_s + onset, zero_s + offset) for path, onset, offset in clips]
