"""How the paper teaches: each epoch shows one patch of each clip, from a random start, with nothing changed."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from earmark.audio.blocks import Floats
from earmark.data.features import Features, Indices
from earmark.training.loop import Batch, Task
from earmark.training.network import Network


def cut_patches(features: Features, indices: Indices, patch_frames: int, places: NDArray[np.float64] | float) -> Floats:
    """A patch of each clip, from its start (place 0) to its end (just under 1). Short clips are repeated."""
    lengths = features.lengths[indices]
    starts = (places * np.maximum(1, lengths - patch_frames + 1)).astype(np.int64)
    positions = (starts[:, None] + np.arange(patch_frames)) % lengths[:, None]
    return np.asarray(features.rows()[features.offsets[indices][:, None] + positions], np.float32)


class Patches(Task):
    def __init__(
        self, features: Features, indices: Indices, labels: Sequence[str], batch_size: int, patch_frames: int
    ) -> None:
        super().__init__()
        self._features, self._indices, self._batch_size, self._patch_frames = (
            features,
            indices,
            batch_size,
            patch_frames,
        )
        self._classes = torch.tensor([labels.index(features.clips[index].label) for index in indices])
        self.steps_per_epoch = -(-len(indices) // batch_size)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        order = rng.permutation(len(self._indices))
        for at in range(0, len(order), self._batch_size):
            picks = order[at : at + self._batch_size]
            patches = cut_patches(self._features, self._indices[picks], self._patch_frames, rng.random(len(picks)))
            yield torch.from_numpy(patches)[:, None], self._classes[picks]

    def loss(self, network: Network, batch: Batch) -> Tensor:
        patches, classes = batch
        return functional.cross_entropy(network(patches)[0], classes)
