"""Choosing a source by its address, and trying it again when it fails."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from earmark.audio.blocks import check_sample_rate
from earmark.audio.live import microphone, pipe
from earmark.audio.live.arrivals import Arrivals, Chunk, FinalAudioError, Outage
from earmark.errors import AudioError, EarmarkError
from earmark.redact import redact, shown_address

_RETRY_DELAYS_S = (0.2, 1, 2, 5, 10)
_STEADY_S = 10  # a connection that fails sooner does not start the delays afresh

Connect = Callable[[], Arrivals]
"""One attempt, which ends if the audio does and raises AudioError if the source fails."""


def source_name(address: str | None) -> str:
    """Cameras take secrets in every part of an address but its scheme, host and port."""
    if address and re.match(r".*://|[\w-]+\.[\w.-]+/", address):
        return shown_address(address)
    return redact(address or "microphone")


def connector(
    address: str | None, sample_rate: int | None = None, channel: int | None = None, ca_file: Path | None = None
) -> Connect:
    """Checks what can be checked, and opens nothing."""
    if sample_rate is not None:
        check_sample_rate(sample_rate)
    if address == "-":
        return partial(pipe.read_pipe, 0, sample_rate)
    if address and "://" in address:
        from earmark.audio.live.network import NetworkStream  # FFmpeg is slow to load

        return NetworkStream(address, ca_file).connect
    if address and os.path.isfile(address):
        raise EarmarkError(f"{address}: is a file; use `earmark detect`")
    microphone.check_installed()
    return partial(microphone.record, address, sample_rate, channel or 1)


def reconnecting(connect: Connect, stop: threading.Event, *, first_must_work: bool) -> Arrivals:
    """Tries for as long as it takes. An outage is told once for each cause in a row."""
    failures, told_cause = 0, None
    while not stop.is_set():
        heard_s = 0.0
        try:
            with closing(connect()) as arrivals:
                for arrival in arrivals:
                    if isinstance(arrival, Chunk):
                        heard_s, first_must_work, told_cause = heard_s + arrival.duration_s, False, None
                    yield arrival
                    if stop.is_set():
                        break
            return
        except FinalAudioError:
            raise
        except AudioError as error:
            if first_must_work:
                raise
            cause = str(error)
        if cause != told_cause:
            yield Outage(told_cause := cause)
        failures = 0 if heard_s >= _STEADY_S else failures
        stop.wait(_RETRY_DELAYS_S[min(failures, len(_RETRY_DELAYS_S) - 1)])
        failures += 1
