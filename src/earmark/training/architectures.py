"""An architecture is one entry: its network, its front end and its training recipe."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from earmark.audio.frontend import PAPER_FRONT_END, STREAMING_FRONT_END, FrontEnd
from earmark.fitting.event_tuning import Tuning
from earmark.model.spec import Windowing
from earmark.training import compact
from earmark.training.baselines import image_networks, paper_networks
from earmark.training.loop import Schedule
from earmark.training.network import Network
from earmark.training.scenes.losses import LossWeights
from earmark.training.scenes.mixing import Mixing


@dataclass(frozen=True)
class Architecture:
    name: str
    build: Callable[[int], Network]
    """Makes the network for a number of classes."""
    front_end: FrontEnd
    windowing: Windowing
    schedule: Schedule
    mixing: Mixing | None = None
    """Without it, training shows one plain patch of each clip per epoch."""
    loss_weights: LossWeights = field(default_factory=LossWeights)
    tuning: Tuning = field(default_factory=Tuning)


_PAPER_WINDOWING = Windowing(window_frames=128, step_frames=21, embedding_frames=128)
_PAPER_SCHEDULE = Schedule(epochs=50, batch_size=100, part_size=5, learning_rate=0.001, keep_best_epoch=True)
_IMAGE_FRONT_END = FrontEnd(22_050, 2048, 345, 256, "samples")  # 256 frames span a 4 s clip
_IMAGE_WINDOWING = Windowing(window_frames=256, step_frames=64, embedding_frames=256)
_LARGE_SCHEDULE = Schedule(epochs=50, batch_size=32, part_size=32, learning_rate=0.0002, one_cycle=True)

_COMPACT = Architecture(
    "compact",
    compact.Compact,
    STREAMING_FRONT_END,
    compact.WINDOWING,
    Schedule(epochs=40, batch_size=48, part_size=48, learning_rate=0.008, one_cycle=True, weight_decay=0.05),
    Mixing(),
)

ARCHITECTURES = {
    architecture.name: architecture
    for architecture in (
        _COMPACT,
        replace(_COMPACT, name="wide", build=compact.wide),
        Architecture("paper", paper_networks.paper, PAPER_FRONT_END, _PAPER_WINDOWING, _PAPER_SCHEDULE),
        Architecture("sbcnn", paper_networks.sbcnn, PAPER_FRONT_END, _PAPER_WINDOWING, _PAPER_SCHEDULE),
        Architecture(
            "piczak",
            paper_networks.Piczak,
            FrontEnd(22_050, 1024, 512, 60, "samples"),
            Windowing(window_frames=101, step_frames=10, embedding_frames=101),
            _LARGE_SCHEDULE,
        ),
        Architecture("alexnet", image_networks.alexnet, _IMAGE_FRONT_END, _IMAGE_WINDOWING, _LARGE_SCHEDULE),
        Architecture("googlenet", image_networks.googlenet, _IMAGE_FRONT_END, _IMAGE_WINDOWING, _LARGE_SCHEDULE),
    )
}

FINE_TUNING = Schedule(epochs=16, batch_size=48, part_size=48, learning_rate=0.006, one_cycle=True, weight_decay=0.05)
"""For `compact`, started from a trained model."""
