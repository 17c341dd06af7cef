"""Everything a model knows besides its weights."""

import re
import unicodedata
from dataclasses import dataclass, field

from earmark.audio.frontend import FrontEnd
from earmark.errors import ModelError

OTHER = "other"


def label_key(label: str) -> str:
    """Equal for the ways in which people type one label: `Dog bark`, `dog_bark`, `dog-bark`."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", unicodedata.normalize("NFKC", label).strip().casefold())


@dataclass(frozen=True)
class Windowing:
    """How a network moves along the frames."""

    window_frames: int
    step_frames: int
    moment_frames: int = 0
    """What a streaming network hears to judge one moment. 0 for a network that takes one patch at a time."""

    @property
    def streams(self) -> bool:
        return self.moment_frames > 0


@dataclass(frozen=True)
class Spec:
    architecture: str
    labels: list[str]
    front_end: FrontEnd
    windowing: Windowing
    thresholds: list[float]
    """For each class, the score below which a clip is `other`."""
    event_thresholds: list[float]
    """For each class, the score at which an event starts."""
    event_steps: list[int]
    """For each class, how many steps must reach that score. A bang needs one, an engine several."""
    faint_dbfs: list[float]
    """For each class, the level below which a window that sounds like it counts as nothing."""
    activation_ranges: dict[str, list[float]] = field(default_factory=dict)
    """The lowest and highest value of each tensor, from which export makes int8 with no data at hand."""
    seen: str = ""
    """Hashes of what it was trained on, so that it is never scored on that by mistake."""
    credit: str = ""
    licence: str = ""

    @property
    def step_s(self) -> float:
        return self.windowing.step_frames * self.front_end.hop_s

    def find_label(self, name: str) -> str:
        for label in self.labels:
            if label_key(label) == label_key(name):
                return label
        raise ModelError(f"the model has no class '{name}'; it knows {', '.join(self.labels)}")
