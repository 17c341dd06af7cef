"""Microphones, each recorded by a process that runs recorder.py."""

import json
import subprocess
import sys
from subprocess import DEVNULL, PIPE

import numpy as np

from earmark.audio.blocks import GATHER_S
from earmark.audio.live import recorder
from earmark.audio.live.arrivals import STALL_S, Arrivals, Chunk, Outage
from earmark.errors import AudioError, EarmarkError, require_extra

_COMMAND = (sys.executable, "-P", recorder.__file__)
_CRASHED = b'{"error": "the sound system failed"}'


def check_installed() -> None:
    require_extra("live", "sounddevice")


def list_microphones() -> list[tuple[int, str, str]]:
    """The number, name and host API of each."""
    check_installed()
    [answer] = subprocess.run(_COMMAND, input=b"null", stdout=PIPE, stderr=DEVNULL).stdout.splitlines() or [_CRASHED]
    if "error" in (message := json.loads(answer)):
        raise EarmarkError(message["error"])
    return list(map(tuple, message["microphones"]))


def record(name: str | None, sample_rate: int | None, channels: int) -> Arrivals:
    with subprocess.Popen(_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps([name, sample_rate, channels, GATHER_S, STALL_S]).encode())
            process.stdin.close()
            while "error" not in (message := json.loads(process.stdout.readline() or _CRASHED)):
                if message["overflowed"]:
                    yield Outage("the microphone's buffer overflowed")
                if len(data := process.stdout.read(message["bytes"])) == message["bytes"]:
                    yield Chunk(np.frombuffer(data, np.float32).reshape(-1, channels), message["sample_rate"])
            raise AudioError(message["error"])
        finally:
            process.kill()
