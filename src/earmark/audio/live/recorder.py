"""Records a microphone to standard output, in a process of its own.

PortAudio looks for devices only as it starts, can hang or crash when one is pulled out, and lets ALSA print to
standard error. A process that is started for each attempt keeps all of that from the other sources.

Each message is a line of JSON. One that has `bytes` is followed by so many bytes of float32 samples.
"""

import json
import os
import queue
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Device = Mapping[str, Any]

_SEE_LIST = "see `earmark listen --list-devices`"


def choose_device(name: str, devices: Sequence[Device], default_host_api: int) -> int:
    """Windows lists a microphone once for each host API, so a match in the default one is preferred."""
    inputs = [device for device in devices if device["max_input_channels"]]
    if name.isdecimal():
        matches = [device for device in inputs if device["index"] == int(name)]
    else:
        words = name.casefold().split()
        matches = [device for device in inputs if device["name"].casefold().split() == words]
        matches = matches or [device for device in inputs if all(word in device["name"].casefold() for word in words)]
    # The messages leave out the name, which may be an address that lacks its scheme.
    if not matches:
        raise LookupError(f"no microphone has that name or number; {_SEE_LIST}")
    host_apis = [device["hostapi"] for device in matches]
    host_api = default_host_api if default_host_api in host_apis else host_apis[0]
    if host_apis.count(host_api) > 1:
        raise LookupError(f"{host_apis.count(host_api)} microphones have that name; {_SEE_LIST}")
    return int(matches[host_apis.index(host_api)]["index"])


def _send(message: Mapping[str, object], data: bytes = b"") -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n" + data)
    sys.stdout.buffer.flush()


def _answer(request: list[Any] | None) -> None:
    """Records with these arguments or, given none, lists the microphones."""
    try:
        import sounddevice
    except OSError:
        _send({"error": "a microphone needs the PortAudio library; on Debian, install libportaudio2"})
        return
    if request:
        _record(sounddevice, *request)
    else:
        inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
        host_apis = [host_api["name"] for host_api in sounddevice.query_hostapis()]
        _send({"microphones": [(device["index"], device["name"], host_apis[device["hostapi"]]) for device in inputs]})


def _record(
    sounddevice: Any, name: str | None, sample_rate: int | None, channels: int, block_s: float, stall_s: float
) -> None:
    blocks: queue.SimpleQueue[tuple[bytes, bool]] = queue.SimpleQueue()
    try:
        if not name and sounddevice.default.device[0] < 0:
            raise LookupError("there is no microphone")
        device = choose_device(name, sounddevice.query_devices(), sounddevice.default.hostapi) if name else None
        rate_hz = sample_rate or sounddevice.query_devices(device, "input")["default_samplerate"]
        stream = sounddevice.RawInputStream(
            *(rate_hz, int(block_s * rate_hz) + 1, device, channels, "float32", block_s),
            callback=lambda data, _frames, _time, status: blocks.put((bytes(data), status.input_overflow)),
            finished_callback=lambda: blocks.put((b"", False)),
        )
        stream.start()
        while True:
            data, overflowed = blocks.get(timeout=stall_s)
            if not data:
                raise LookupError("the microphone stopped")
            _send({"bytes": len(data), "sample_rate": rate_hz, "overflowed": overflowed}, data)
    except queue.Empty:
        _send({"error": f"the microphone gave no audio for {stall_s:g} s"})
    except LookupError as error:
        _send({"error": str(error)})
    except (sounddevice.PortAudioError, ValueError) as error:
        _send({"error": f"cannot record ({str(error).splitlines()[0]}); {_SEE_LIST}"})


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # these reach a whole group, and the parent must not see a failure
        signal.signal(number, signal.SIG_IGN)
    try:
        _answer(json.load(sys.stdin))
    finally:
        os._exit(0)  # closing a device that has gone may never return
