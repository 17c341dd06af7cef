"""Keeping a few seconds of audio around each event."""

import io
import re
import shutil
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile

from earmark.atomic import replacing
from earmark.audio.blocks import Samples, to_block
from earmark.errors import EarmarkError
from earmark.model.events import Event
from earmark.monitoring.clock import local_time
from earmark.monitoring.plan import ClipPlan
from earmark.store.clips import add_clip, prune_clips
from earmark.store.clock import DAY_S, to_clock
from earmark.store.database import Store

RESERVE_BYTES = 200 * 10**6
"""Left free for the store and the rest of the system."""

_LATE_START_S = 15  # a faint sound is told only once there is enough evidence of it
_FLAC_MAX_RATE_HZ = 655_350


class ClipCutter:
    """Holds one connection's latest audio in memory, and cuts each event's clip once all of it has come."""

    def __init__(self, plan: ClipPlan, sample_rate: float) -> None:
        self._plan, self._rate_hz = plan, sample_rate
        self._blocks: deque[tuple[int, Samples]] = deque()
        self._wanted: dict[tuple[str, float], tuple[float, float]] = {}
        self._heard_s = 0.0

    def add(self, samples: Samples, start_s: float) -> None:
        mono = (to_block(samples).mean(axis=1) * 2**15).round().clip(-(2**15), 2**15 - 1).astype(np.int16)
        self._blocks.append((round(start_s * self._rate_hz), mono))
        self._heard_s = start_s + len(mono) / self._rate_hz
        oldest_s = min([start_s - self._plan.before_s - _LATE_START_S, *(first for first, _ in self._wanted.values())])
        while len(self._blocks) > 1 and self._blocks[1][0] < oldest_s * self._rate_hz:
            self._blocks.popleft()

    def started(self, event: Event) -> None:
        first_s = max(event.onset - self._plan.before_s, self._blocks[0][0] / self._rate_hz)
        self._wanted[event.label, event.onset] = first_s, first_s + self._plan.max_length_s

    def ended(self, event: Event) -> None:
        if span := self._wanted.get(key := (event.label, event.onset)):
            self._wanted[key] = span[0], min(span[1], event.offset + self._plan.after_s)

    def finished(self, *, last: bool = False) -> list[tuple[str, float, Samples]]:
        """The label, start and samples of each. A dropout is silent in them."""
        clips = []
        for key, (first_s, last_s) in list(self._wanted.items()):
            if last or last_s <= self._heard_s:
                del self._wanted[key]
                first = round(first_s * self._rate_hz)
                clip = np.zeros(max(0, round(min(last_s, self._heard_s) * self._rate_hz) - first), np.int16)
                for start, block in self._blocks:
                    part = block[max(0, first - start) : max(0, first + len(clip) - start)]
                    clip[max(0, start - first) :][: len(part)] = part
                clips += [(key[0], first_s, clip)] if len(clip) else []
        return clips


class ClipShelf:
    """The clips on disk, within their limits. A disk that is full stops them until it has room again."""

    def __init__(self, plan: ClipPlan, store: Store, tell: Callable[[str], None]) -> None:
        self.plan, self._store, self._tell, self._missed = plan, store, tell, 0
        plan.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def keep(
        self, name: str, recording_id: int | None, start_s: float, start: datetime, clip: Samples, rate_hz: int
    ) -> None:
        """There is no `recording_id` while the store fails."""
        is_flac = rate_hz <= _FLAC_MAX_RATE_HZ
        soundfile.write(encoded := io.BytesIO(), clip, rate_hz, format="FLAC" if is_flac else "WAV")
        stem = "_".join([f"{start:%Y%m%d_%H%M%S}", re.sub(r"\W+", "-", name)[:40], f"{recording_id}-{start_s:.2f}"])
        path = self.plan.folder / f"{stem}.{'flac' if is_flac else 'wav'}"
        try:
            if recording_id is None:
                raise EarmarkError("the store cannot be written")
            if encoded.getbuffer().nbytes > self.plan.max_mb * 1e6:
                raise EarmarkError("one is larger than max_mb")
            self.prune(room_bytes=encoded.getbuffer().nbytes)
            self._write(path, encoded.getvalue())
            try:
                add_clip(self._store, recording_id, start_s, start_s + len(clip) / rate_hz, start, path)
            except EarmarkError:
                path.unlink()  # no limit would ever reach a clip that is not listed
                raise
        except (OSError, EarmarkError) as error:
            if not self._missed:
                self._tell(f"clips are not being kept ({getattr(error, 'strerror', None) or error}); listening goes on")
            self._missed += 1
        else:
            if self._missed:
                self._tell(f"clips are being kept again; events without one: {self._missed:,}")
            self._missed = 0

    def prune(self, room_bytes: int = 0) -> None:
        now_s = to_clock(local_time(time.time()))[0] or 0
        prune_clips(self._store, now_s - self.plan.keep_days * DAY_S, self.plan.max_mb * 1e6 - room_bytes)

    def _write(self, path: Path, content: bytes) -> None:
        if shutil.disk_usage(self.plan.folder).free < RESERVE_BYTES:
            raise EarmarkError(f"the disk has less than {RESERVE_BYTES // 10**6} MB free")
        with replacing(path) as draft:
            draft.write_bytes(content)
