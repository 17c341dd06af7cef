"""From a stream's packets to chunks, with the dropouts that their timestamps reveal."""

import time
from collections.abc import Iterable

import av
import numpy as np
from av.audio.stream import AudioStream

from earmark.audio.blocks import GATHER_S
from earmark.audio.live.arrivals import Arrivals, Chunk, Dropout

_SHORTEST_DROPOUT_S = 0.015  # a packet of G.711 is 20 ms
_PLAIN_FORMATS = ("s16", "s16p", "flt", "fltp")
_RESET_S = 1.0
_MEMORY = 0.995  # per packet


class DropoutFinder:
    """Many cameras stamp packets unevenly, so a late one counts only if it is later than any has lately been early."""

    def __init__(self) -> None:
        self._expected_s: float | None = None
        self._lag_s = self._jitter_s = 0.0

    def missing_s(self, start_s: float, duration_s: float, most_s: float) -> float:
        """How much is missing before this audio. A jump back, or of more than `most_s`, is a clock that was reset."""
        late_s = 0.0 if self._expected_s is None else start_s - self._expected_s
        self._expected_s = start_s + duration_s
        if not -_RESET_S < late_s < most_s:
            return 0.0
        self._lag_s = self._lag_s * _MEMORY + late_s
        self._jitter_s = max(self._jitter_s * _MEMORY, -late_s)
        if self._lag_s < _SHORTEST_DROPOUT_S + 2 * self._jitter_s:
            return 0.0
        missing_s, self._lag_s = self._lag_s, 0.0
        return missing_s


class _Gatherer:
    """Frames are converted a chunk at a time, as the fixed cost of that is more than the cost of decoding one."""

    def __init__(self, stall_s: float) -> None:
        self._stall_s, self._fifo = stall_s, av.AudioFifo()
        self._setup: tuple[str, str, int] | None = None

    def add(self, frame: av.AudioFrame) -> Arrivals:
        if self._setup != (setup := (frame.format.name, frame.layout.name, frame.rate)):
            yield from self.drain()
            self._setup, self._fifo = setup, av.AudioFifo()
        frame.pts = None
        self._fifo.write(frame)
        if self._fifo.samples >= GATHER_S * frame.rate:
            yield from self.drain()

    def drain(self) -> Arrivals:
        if self._fifo.samples and (frame := self._fifo.read()):
            if frame.format.name not in _PLAIN_FORMATS:
                [frame] = av.AudioResampler("flt").resample(frame)
            samples = frame.to_ndarray()
            samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
            yield Chunk(np.ascontiguousarray(samples), frame.rate, self._stall_s)


def decode_packets(packets: Iterable[av.Packet[AudioStream]], stall_s: float) -> Arrivals:
    gatherer, finder = _Gatherer(stall_s), DropoutFinder()
    cause, last_packet_s = "packets were lost", time.monotonic()
    try:
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError:
                cause = "packets were damaged"
                continue
            most_s = time.monotonic() - last_packet_s + stall_s
            for frame in frames:
                start_s = frame.time
                if start_s is not None and (missing_s := finder.missing_s(start_s, frame.samples / frame.rate, most_s)):
                    yield from gatherer.drain()
                    yield Dropout(missing_s, cause)
                yield from gatherer.add(frame)
                cause, last_packet_s = "packets were lost", time.monotonic()
    except Exception:
        yield from gatherer.drain()
        raise
    yield from gatherer.drain()
