"""From a live source to news of events starting and ending."""

import queue
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from earmark.audio.blocks import to_block
from earmark.audio.live import Chunk, Gap, Source
from earmark.errors import warn
from earmark.model.events import Event
from earmark.model.model import Model
from earmark.model.options import DetectOptions
from earmark.model.stream import Stream

_QUEUE_CHUNKS = 64
_STOP_CHECK_S = 0.25


@dataclass(frozen=True)
class News:
    state: Literal["start", "end"]
    event: Event
    """In seconds since listening began, lost audio included."""


class Listener:
    def __init__(self, model: Model, options: DetectOptions, channel: int | None) -> None:
        self._model, self._options, self._channel = model, options, channel
        self._stream: Stream | None = None
        self._told: set[tuple[str, float]] = set()
        self._stream_start_s = 0.0
        self._began_s: float | None = None
        self.stopping = False
        """Set this, from a signal handler for one, to close the open events and end."""
        self._start_stream(model.spec.front_end.sample_rate)  # refuses wrong options before anything is opened

    @property
    def scores(self) -> dict[str, float]:
        return self._stream.scores if self._stream else {}

    @property
    def position_s(self) -> float:
        return self._stream_start_s + (self._stream.duration_s if self._stream else 0)

    def run(self, source: Source) -> Iterator[list[News]]:
        """Yields after each chunk, most often an empty list. Every event gets one start and one end."""
        arrivals: queue.Queue[Chunk | Gap | Exception | None] = queue.Queue(_QUEUE_CHUNKS)
        threading.Thread(target=_pump, args=(source, arrivals), daemon=True).start()
        arrival: Chunk | Gap | Exception | None = None
        while not self.stopping:
            try:
                arrival = arrivals.get(timeout=_STOP_CHECK_S)
            except queue.Empty:
                continue
            if isinstance(arrival, Chunk):
                yield self._hear(arrival)
            elif isinstance(arrival, Gap):
                warn(f"lost audio at {time.strftime('%F %T')}: {arrival.cause}")
                yield self._close()
            else:
                break
        yield self._close()
        if isinstance(arrival, Exception):
            raise arrival

    def _start_stream(self, sample_rate: float) -> Stream:
        return Stream(self._model.scorer, sample_rate, self._options)

    def _hear(self, chunk: Chunk) -> list[News]:
        if self._stream is None:
            chunk_start_s = time.monotonic() - len(chunk.samples) / chunk.sample_rate
            if self._began_s is None:
                self._began_s = chunk_start_s
            else:
                lost_s = max(0.0, chunk_start_s - self._began_s - self._stream_start_s)
                self._stream_start_s += lost_s
                warn(f"audio is back at {time.strftime('%F %T')}; about {lost_s:.1f} s were lost")
            self._stream = self._start_stream(chunk.sample_rate)
        return self._news(self._stream.feed(to_block(chunk.samples, self._channel)), self._stream.open_events)

    def _close(self) -> list[News]:
        if self._stream is None:
            return []
        news = self._news(self._stream.finish(), [])
        self._stream_start_s += self._stream.duration_s
        self._stream = None
        return news

    def _news(self, ended: list[Event], still_open: list[Event]) -> list[News]:
        news = []
        for at, event in enumerate([*ended, *still_open]):
            moved = replace(
                event,
                onset=round(event.onset + self._stream_start_s, 3),
                offset=round(event.offset + self._stream_start_s, 3),
            )
            news += [] if (event.label, event.onset) in self._told else [News("start", moved)]
            news += [News("end", moved)] if at < len(ended) else []
        self._told = {(event.label, event.onset) for event in still_open}
        return news


def _pump(source: Source, arrivals: "queue.Queue[Chunk | Gap | Exception | None]") -> None:
    try:
        for arrival in source:
            arrivals.put(arrival)
        arrivals.put(None)
    except Exception as error:  # handed to the main thread, which raises it
        arrivals.put(error)
