"""What a model is: its classes, how it hears, and where it came from."""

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
    """How a model moves along the frames: one embedding and one window for each step."""

    window_frames: int
    step_frames: int
    embedding_frames: int
    """What the encoder hears to make one embedding. A network that takes patches hears the whole window."""

    @property
    def pooled_steps(self) -> int:
        """How many embeddings one window holds."""
        return (self.window_frames - self.embedding_frames) // self.step_frames + 1


@dataclass(frozen=True)
class Spec:
    architecture: str
    labels: list[str]
    front_end: FrontEnd
    windowing: Windowing
    activation_ranges: dict[str, list[float]] = field(default_factory=dict)
    """The lowest and highest value of each of the encoder's tensors, so that int8 export needs no data."""
    seen: str = ""
    """Hashes of what it was trained on, so that it is never scored on that by mistake."""
    credit: str = ""
    licence: str = ""

    @property
    def step_s(self) -> float:
        return self.windowing.step_frames * self.front_end.hop_s

    @property
    def window_s(self) -> float:
        return self.windowing.window_frames * self.front_end.hop_s

    def find_label(self, name: str) -> str:
        for label in self.labels:
            if label_key(label) == label_key(str(name)):
                return label
        raise ModelError(f"the model has no class '{name}'; it knows {', '.join(self.labels)}")
