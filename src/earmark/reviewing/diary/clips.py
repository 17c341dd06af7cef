"""Each episode's audio as a WAV file, cut from the recorder that heard it loudest."""

import json
import os
import re
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile

from earmark.atomic import check_writable, replacing
from earmark.audio.blocks import Floats
from earmark.audio.decode import read_stretch
from earmark.errors import AudioError, warn
from earmark.reviewing.diary.entries import Entries
from earmark.reviewing.diary.episodes import Episode
from earmark.sinks.output import file_digest
from earmark.store.reading import audio_path

MARGIN_S = 2.0
LONGEST_CLIP_S = 3600.0
_READ_S = 120.0


@dataclass(frozen=True)
class _Audio:
    """A recording, or a clip that a live source kept."""

    first: float
    last: float
    recording_id: int
    live_clip: str | None
    channel: int | None
    track: int | None


def write_clips(entries: Entries, folder: Path) -> None:
    check_writable(folder / ".clip")
    sources = cache(partial(_SourceAudio, entries))
    for index, episode in enumerate(entries.episodes):
        with TemporaryDirectory() as scratch:
            draft = Path(scratch, "clip.wav")
            if _write_wav(draft, sources(episode.loudest.source).blocks(*_span(episode))):
                entries.clips[index] = _keep(draft, folder, _stem(episode))
    if missing := len(entries.episodes) - len(entries.clips):
        warn(
            f"{missing:,} of {len(entries.episodes):,} episodes have no clip, as their audio has moved or was not kept"
        )


def _span(episode: Episode) -> tuple[float, float]:
    """A very long episode gives the hour around its loudest event."""
    first, last = episode.instant - MARGIN_S, episode.instant + episode.length_s + MARGIN_S
    first = max(first, min(episode.loudest.instant - LONGEST_CLIP_S / 2, last - LONGEST_CLIP_S))
    return first, min(last, first + LONGEST_CLIP_S)


class _SourceAudio:
    def __init__(self, entries: Entries, source: str) -> None:
        self._store = entries.store
        owner = """JOIN sources s ON s.id = r.source_id
            JOIN analyses a ON a.id = (SELECT id FROM analyses WHERE recording_id = r.id ORDER BY kind != 'events')
            JOIN settings used ON used.id = a.settings_id WHERE s.name = ?1"""
        rows = self._store.query(
            f"""SELECT r.clock_s, r.utc_offset_s, r.duration_s, r.id, NULL, used.json
            FROM recordings r {owner} AND r.path IS NOT NULL AND r.clock_s IS NOT NULL
            UNION ALL SELECT c.clock_s, (
                SELECT utc_offset_s FROM events WHERE analysis_id = a.id AND offset >= c.onset ORDER BY id LIMIT 1
            ), c.offset - c.onset, r.id, c.path, '{{}}'
            FROM clips c JOIN recordings r ON r.id = c.recording_id {owner}""",
            source,
        )
        self._audio = sorted((self._item(entries, *row) for row in rows), key=lambda item: item.first)
        self._reach = list(accumulate((item.last for item in self._audio), max))

    @staticmethod
    def _item(entries: Entries, *row: Any) -> _Audio:
        clock_s, utc_offset_s, duration_s, recording_id, live_clip, used = row
        first, settings = entries.calendar.instant(clock_s, utc_offset_s), json.loads(used)
        return _Audio(
            first, first + duration_s, recording_id, live_clip, settings.get("channel"), settings.get("track")
        )

    def blocks(self, first: float, last: float) -> Iterator[tuple[float, Floats, float]]:
        """Each with the instant at which it begins and its sample rate."""
        for index in range(bisect_left(self._reach, first), len(self._audio)):
            item = self._audio[index]
            if item.first >= last:
                return
            path = self._store.folder / item.live_clip if item.live_clip else audio_path(self._store, item.recording_id)
            at = max(first, item.first)
            while path and at < (end := min(last, item.last, at + _READ_S)) - 1e-3:
                try:
                    samples, rate_hz = read_stretch(
                        path,
                        round(at - item.first, 4),
                        round(end - item.first, 4),
                        channel=item.channel,
                        track=item.track,
                    )
                except AudioError:
                    break
                yield at, samples, rate_hz
                first = at = end


def _write_wav(path: Path, blocks: Iterator[tuple[float, Floats, float]]) -> bool:
    """What was not recorded is silence, so that the clip keeps time. It ends early if the recorder's format changes."""
    start, samples, rate_hz = next(blocks, (0.0, np.empty((0, 1), np.float32), 0.0))
    if not len(samples):
        return False
    with soundfile.SoundFile(path, "w", round(rate_hz), samples.shape[1], "PCM_16") as clip:
        clip.write(_pcm(samples))
        for at, block, block_rate_hz in blocks:
            if block_rate_hz != rate_hz or block.shape[1] != clip.channels:
                break
            while (missing := round((at - start) * rate_hz) - clip.tell()) > rate_hz / 100:
                clip.write(np.zeros((min(missing, 2**20), clip.channels), np.int16))
            clip.write(_pcm(block))
    return True


def _pcm(samples: Floats) -> Any:
    return (samples * 32768).round().clip(-32768, 32767).astype(np.int16)


def _stem(episode: Episode) -> str:
    label = re.sub(r"\W+", "_", episode.label).strip("_")[:40] or "sound"
    return f"{episode.start:%Y-%m-%d_%H-%M-%S}_{label}"


def _keep(draft: Path, folder: Path, stem: str) -> Path:
    """A file of that name with other audio may be a person's edit, so it stays."""
    digest = file_digest(draft)
    paths = (folder / f"{stem}{f'_{number}' if number > 1 else ''}.wav" for number in count(1))
    path = next(path for path in paths if not os.path.lexists(path) or (path.is_file() and file_digest(path) == digest))
    if not path.exists():
        with replacing(path) as target:
            shutil.copyfile(draft, target)
    return path
