"""What a live source delivers."""

import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from earmark.errors import AudioError

STALL_S = 8.0
"""A source that sends no audio for this long is lost."""


@dataclass(frozen=True)
class Chunk:
    """Stamped as it is made, so that no later delay moves its time."""

    samples: NDArray[Any]
    sample_rate: float
    stall_s: float = STALL_S
    """How long the next one may take."""
    arrived_s: float = field(default_factory=time.monotonic)
    unix_s: float = field(default_factory=time.time)

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate


@dataclass(frozen=True)
class Dropout:
    """Audio is missing here, and the source goes on."""

    duration_s: float
    cause: str


@dataclass(frozen=True)
class Outage:
    """The source is gone until the next chunk."""

    cause: str
    unix_s: float = field(default_factory=time.time)


class FinalAudioError(AudioError):
    """A fault that another attempt would not mend."""


Arrival = Chunk | Dropout | Outage
Arrivals = Generator[Arrival]
