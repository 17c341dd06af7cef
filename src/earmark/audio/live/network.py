"""Cameras and other network streams, through FFmpeg."""

import errno
import time
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard

from earmark.audio.ffmpeg import MEDIA_FORMATS, audio_stream
from earmark.audio.live import tls
from earmark.audio.live.arrivals import STALL_S, Arrivals, Chunk, FinalAudioError
from earmark.audio.live.packets import decode_packets
from earmark.audio.live.segments import SegmentFetcher
from earmark.errors import AudioError, EarmarkError, listed
from earmark.redact import shown_address

HLS_STALL_S = 35.0  # audio comes a segment at a time

_PROTOCOLS = ("http", "https", "rtmp", "rtmps", "rtp", "srt", "srtp", "tcp", "tls", "udp")
_SCHEMES = ("rtsp", "rtsps", *_PROTOCOLS)
_OPTIONS = {
    "protocol_whitelist": ",".join(_PROTOCOLS),
    "format_whitelist": f"{MEDIA_FORMATS},rtsp,rtp,hls,live_flv",
    "analyzeduration": "500000",
}
_LIVE_PROOF_S = 60
_REMEMBERED_PACKETS = 4096  # more than the longest segment holds


class NetworkStream:
    def __init__(self, url: str, ca_file: Path | None) -> None:
        scheme, _, rest = url.strip().partition("://")
        if scheme.lower() not in _SCHEMES:
            raise EarmarkError(f"{shown_address(url)}: a stream's address begins with one of {listed(_SCHEMES[:7])}")
        self._url, self._scheme, self._ca_file = f"{scheme.lower()}://{rest}", scheme.lower(), ca_file
        try:
            urlsplit(self._url).port  # noqa: B018
        except ValueError:
            raise EarmarkError(
                f"{shown_address(url)}: not a valid address; write / ? # in a password as %2F %3F %23"
            ) from None
        if ca_file:
            tls.trusting(ca_file)
        self._is_hls, self._was_live = ".m3u8" in rest.lower(), False
        self._needs_trust = self._scheme in tls.TLS_PORTS  # PyAV warns of options that go unused
        self._heard_packets: deque[int] = deque(maxlen=_REMEMBERED_PACKETS)

    @property
    def _stall_s(self) -> float:
        return HLS_STALL_S if self._is_hls else STALL_S

    def connect(self) -> Arrivals:
        with self._open() as container:
            stream = _sound_track(container)
            is_file = bool(container.duration) if self._is_hls else (container.size or 0) > 0
            if self._is_hls and is_file and self._was_live:  # its playlist was closed, and would be read from the top
                raise AudioError("the stream ended")
            self._was_live = not is_file
            began_s, heard_s = time.monotonic(), 0.0
            try:
                for arrival in decode_packets(self._packets(container, stream), self._stall_s):
                    heard_s += arrival.duration_s if isinstance(arrival, Chunk) else 0
                    yield arrival
            except av.ExitError:
                raise AudioError(f"it sent no audio for {self._stall_s:g} s") from None
            except av.FFmpegError as error:
                # Some live streams state a length too. A file differs in coming faster than it plays.
                if is_file and heard_s > 2 * (time.monotonic() - began_s):
                    raise FinalAudioError(f"the file is damaged or was cut off after {heard_s:.1f} s") from None
                raise AudioError(f"the stream broke off ({error.strerror})") from None
        if not heard_s and not self._heard_packets:
            raise AudioError("it sent no audio that can be decoded")
        if not is_file or _kept_pace(heard_s, time.monotonic() - began_s):
            raise AudioError("the stream ended")

    def _open(self) -> InputContainer:
        url, options, io_open = self._url, dict(_OPTIONS), None
        if self._scheme.startswith("rtsp"):
            options |= {"rtsp_flags": "prefer_tcp", "allowed_media_types": "audio"}
        if self._is_hls:
            options |= {"live_start_index": "-1"}
        if self._is_hls and self._scheme == "https":
            fetcher = SegmentFetcher(tls.trusting(self._ca_file))
            url, io_open = fetcher.locate(url), fetcher.open
            options |= {"http_persistent": "0", "http_multiple": "0"}
        elif self._needs_trust:
            options |= tls.ffmpeg_options(url, self._ca_file)
        try:
            container = av.open(url, "r", container_options=options, timeout=(STALL_S, self._stall_s), io_open=io_open)
        except av.FFmpegError as error:
            if error.errno == errno.EIO and not self._needs_trust:  # it may have been sent on to HTTPS
                self._needs_trust = True
                return self._open()
            if error.errno == errno.EIO:
                tls.check_certificate(url, self._ca_file)
            raise AudioError(self._cause(error)) from None
        if container.format.name == "hls" and not self._is_hls:
            container.close()
            self._is_hls = True
            return self._open()
        return container

    def _cause(self, error: av.FFmpegError) -> str:
        """The error's full text holds the address."""
        causes: dict[Any, str] = {
            av.ExitError: f"no answer in {STALL_S:g} s",
            av.EOFError: "it hung up before any audio",
            av.HTTPUnauthorizedError: "the user name or password was refused (401)",
            av.HTTPForbiddenError: "access is forbidden (403)",
            av.HTTPNotFoundError: "there is no stream at that path (404)",
            av.InvalidDataError: "what it sends is not audio or video in a known format",
        }
        return next((cause for kind, cause in causes.items() if isinstance(error, kind)), str(error.strerror))

    def _packets(self, container: InputContainer, stream: AudioStream) -> Iterator[av.Packet[AudioStream]]:
        """The sound track's packets. FFmpeg's own timeout starts afresh with each packet of video."""
        repeats, waiting_since_s = set(self._heard_packets), time.monotonic()
        packet: Any
        for packet in container.demux():
            if packet.stream_index != stream.index:
                if time.monotonic() - waiting_since_s > self._stall_s:
                    raise AudioError(f"it sent no audio for {self._stall_s:g} s")
                continue
            if self._is_hls and packet.size:  # a new connection begins with the newest segment, heard or not
                if (mark := hash((packet.pts, zlib.crc32(packet)))) in repeats:
                    continue
                repeats.clear()
                self._heard_packets.append(mark)
            yield packet
            waiting_since_s = time.monotonic()


def _kept_pace(heard_s: float, elapsed_s: float) -> bool:
    """Some cameras state a length and hang up when they reach it. No file arrives for so long just as it plays."""
    return heard_s > _LIVE_PROOF_S and abs(heard_s - elapsed_s) < 0.1 * heard_s


def _sound_track(container: InputContainer) -> AudioStream:
    stream = audio_stream(container)
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    return stream
