"""What to listen to, and where results go. `listen` makes a plan from its arguments, and `monitor` from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmark.audio.live.sources import Connect
from earmark.model.model import Model
from earmark.model.options import DetectOptions
from earmark.sinks.mqtt.address import BrokerAddress


@dataclass(frozen=True)
class SourcePlan:
    name: str
    connect: Connect
    options: DetectOptions
    channel: int | None = None
    off_delays_s: Mapping[str, float] = field(default_factory=dict)
    """By class, how long its sensor stays on after an event."""

    @property
    def level_unit(self) -> str:
        return "dB(A)" if self.options.calibration_db else "dBFS(A)"


@dataclass(frozen=True)
class ClipPlan:
    folder: Path
    before_s: float = 2.0
    after_s: float = 2.0
    max_length_s: float = 10.0
    keep_days: float = 7.0
    max_mb: float = 500.0


@dataclass(frozen=True)
class PagePlan:
    host: str = "127.0.0.1"
    port: int = 8765
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class ListeningPlan:
    model: Model
    model_name: str
    sources: Sequence[SourcePlan]
    unattended: bool = False
    """If so, a source or a broker that is away at the start is waited for, and each source has its own topics."""
    store: Path | None = None
    keep_days: float | None = None
    clips: ClipPlan | None = None
    broker: BrokerAddress | None = None
    discovery_prefix: str | None = None
    page: PagePlan | None = None

    def labels(self, source: SourcePlan) -> list[str]:
        return list(source.options.rules(self.model.file))
