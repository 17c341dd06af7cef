"""Where live audio comes from. Each source is an iterator, read on a thread of its own."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import GATHER_S, check_sample_rate
from earmark.errors import AudioError, EarmarkError, require_extra
from earmark.redact import shown_address

_NETWORK_PROTOCOLS = "http,https,rtmp,rtmps,rtp,srt,srtp,tcp,tls,udp"
_NETWORK_TIMEOUT_S = 8.0
_RETRY_DELAYS_S = (0.2, 1, 2, 5, 10)
_PIPE_BYTES = 2**14  # what a pipe holds on macOS before the recorder must wait; Linux holds more


@dataclass(frozen=True)
class Chunk:
    samples: NDArray[Any]
    sample_rate: float


@dataclass(frozen=True)
class Gap:
    """Audio was lost here."""

    cause: str


Source = Iterator[Chunk | Gap]


def open_source(name: str | None, sample_rate: int | None, channel: int | None) -> Source:
    if name == "-":
        if sample_rate is None:
            raise EarmarkError("raw samples do not tell their rate; add --rate")
        check_sample_rate(sample_rate)
        return _standard_input(sample_rate)
    if name and "://" in name:
        return _network_stream(name)
    if name and os.path.isfile(name):
        raise EarmarkError(f"{name}: is a file; use `earmark detect`")
    return _microphone(int(name) if name and name.isdecimal() else name, sample_rate, channel or 1)


def _standard_input(sample_rate: int) -> Source:
    """Waking for each of a recorder's tiny writes would cost more than the model, so it sleeps until a chunk is due."""
    bytes_per_s, data = 2 * sample_rate, b""
    chunk_bytes = GATHER_S * bytes_per_s + 2  # enough for the stream to act on, even with an odd byte held back
    last_chunk_s, in_real_time = time.monotonic(), False
    while received := os.read(sys.stdin.fileno(), 2**18):
        data += received
        if (missing_bytes := chunk_bytes - len(data)) <= 0:
            in_real_time = time.monotonic() - last_chunk_s > len(data) / bytes_per_s / 2
            last_chunk_s = time.monotonic()
            yield Chunk(np.frombuffer(data, "<i2", len(data) // 2), sample_rate)
            data = data[len(data) // 2 * 2 :]
        elif in_real_time:
            time.sleep(min(missing_bytes, _PIPE_BYTES) / bytes_per_s)
    if len(data) >= 2:
        yield Chunk(np.frombuffer(data, "<i2", len(data) // 2), sample_rate)


def _sounddevice() -> ModuleType:
    require_extra("live", "sounddevice")
    try:
        import sounddevice
    except OSError:
        raise EarmarkError("a microphone needs the PortAudio library; on Debian, install libportaudio2") from None
    return sounddevice  # type: ignore[no-any-return]


def microphones() -> list[tuple[int, str]]:
    return [
        (device["index"], device["name"]) for device in _sounddevice().query_devices() if device["max_input_channels"]
    ]


def _microphone(device: int | str | None, sample_rate: int | None, channels: int) -> Source:
    sounddevice = _sounddevice()
    try:
        rate_hz = sample_rate or sounddevice.query_devices(device, "input")["default_samplerate"]
        with sounddevice.InputStream(
            rate_hz, device=device, channels=channels, dtype="float32", latency=GATHER_S
        ) as stream:
            while True:
                samples, overflowed = stream.read(int(GATHER_S * rate_hz) + 1)
                if overflowed:
                    yield Gap("the microphone's buffer overflowed")
                yield Chunk(samples, rate_hz)
    except ValueError:  # its text repeats the name, which may be an address that lacks its scheme
        raise AudioError("no one microphone has that name; see `earmark listen --list-devices`") from None
    except sounddevice.PortAudioError as error:
        raise AudioError(f"cannot record ({str(error).splitlines()[0]}); see `earmark listen --list-devices`") from None


def _network_stream(url: str) -> Source:
    """A first connection that fails is an error, most likely in the address. Later ones are tried for ever."""
    import av

    from earmark.audio import ffmpeg

    options = {
        "protocol_whitelist": _NETWORK_PROTOCOLS,
        "format_whitelist": f"{ffmpeg.MEDIA_FORMATS},rtsp,rtp,hls,live_flv",
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio",
        "analyzeduration": "500000",
        "tls_verify": "1",
    }
    failures = None
    while True:
        try:
            with av.open(url, "r", container_options=options, timeout=_NETWORK_TIMEOUT_S) as container:
                stream = ffmpeg.audio_stream(container)
                rate_hz = stream.codec_context.rate
                for piece in ffmpeg.timed_pieces(stream, container.demux(stream)):
                    failures = 0
                    if isinstance(piece, np.ndarray):
                        yield Chunk(piece, rate_hz)
                if container.duration and (container.size or 0) > 0:  # a file on a server, which has simply ended
                    return
            cause = "the stream ended"
        except av.FFmpegError as error:
            cause = (
                "no answer" if isinstance(error, av.ExitError) else str(error.strerror)
            )  # its full text holds the URL
        except AudioError as error:
            cause = str(error)
        if failures is None:
            raise AudioError(f"{shown_address(url)}: {cause}")
        if failures == 0:
            yield Gap(f"{cause}; reconnecting")
        time.sleep(_RETRY_DELAYS_S[min(failures, len(_RETRY_DELAYS_S) - 1)])
        failures += 1
