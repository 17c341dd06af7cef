"""The head: from embeddings to each class's score. It is a few arrays, so NumPy can fit or calibrate it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from earmark.audio.blocks import UNTHREADED_PRODUCT, Floats

HEAD_ARRAYS = ("window_weights", "window_bias", "frame_weights", "frame_bias")


@dataclass(frozen=True, eq=False)
class Head:
    window_weights: Floats
    """(classes, 2 x embedding size), for a window's vector: the mean of its embeddings, then their maximum."""
    window_bias: Floats
    frame_weights: Floats | None = None
    """(classes, embedding size), for one step's embedding. Without them a model only labels clips."""
    frame_bias: Floats | None = None
    activation: Literal["sigmoid", "softmax"] = "sigmoid"
    """`sigmoid` scores each class on its own, and `softmax` shares a total of 1 among them."""
    pooling: Literal["loudness", "mean"] = "loudness"
    """How a clip's windows are joined: the mean of their logits weighted by loudness, or the mean of their scores."""

    def __post_init__(self) -> None:
        for name, values in self.arrays().items():
            object.__setattr__(self, name, np.ascontiguousarray(values, np.float32))

    @property
    def embedding_size(self) -> int:
        return int(self.window_weights.shape[1] // 2)

    @property
    def finds_events(self) -> bool:
        return self.frame_weights is not None

    def arrays(self) -> dict[str, Floats]:
        return {name: values for name in HEAD_ARRAYS if (values := getattr(self, name)) is not None}

    def window_logits(self, vectors: Floats) -> Floats:
        return _affine(vectors, self.window_weights, self.window_bias)

    def frame_logits(self, embeddings: Floats) -> Floats:
        assert self.frame_weights is not None
        assert self.frame_bias is not None
        return _affine(embeddings, self.frame_weights, self.frame_bias)

    def scores(self, logits: Floats) -> Floats:
        if self.activation == "sigmoid":
            return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)

    def calibrated(self, scale: ArrayLike, shift: ArrayLike) -> Head:
        """A head whose window logits are these times `scale` plus `shift`. Each is one number, or one per class."""
        scales = np.asarray(scale, np.float32)
        return replace(
            self,
            window_weights=self.window_weights * scales[..., None],
            window_bias=self.window_bias * scales + np.asarray(shift, np.float32),
        )

    def select(self, rows: Sequence[int]) -> Head:
        """A head of these classes alone."""
        return self._with({name: values[list(rows)] for name, values in self.arrays().items()})

    def joined(self, other: Head) -> Head:
        """This head's classes, followed by those of another head on the same encoder."""
        more = other.arrays()
        return self._with({name: np.concatenate([values, more[name]]) for name, values in self.arrays().items()})

    def _with(self, arrays: dict[str, Floats]) -> Head:
        return Head(**arrays, activation=self.activation, pooling=self.pooling)


def identity_head(class_count: int) -> Head:
    """For an encoder that takes a whole window and gives the logits itself, as the paper's networks do."""
    weights = np.eye(class_count, 2 * class_count, dtype=np.float32)
    return Head(weights, np.zeros(class_count, np.float32), activation="softmax", pooling="mean")


def pool(embeddings: Floats, steps: int) -> Floats:
    """The vector of every window of so many consecutive embeddings."""
    count = len(embeddings) - steps + 1
    shifted = [embeddings[at : at + count] for at in range(steps)]
    return np.concatenate([reduce(np.add, shifted) / np.float32(steps), reduce(np.maximum, shifted)], axis=1)


def _affine(rows: Floats, weights: Floats, bias: Floats) -> Floats:
    result = np.empty((len(rows), len(weights)), np.float32)
    chunk = max(1, UNTHREADED_PRODUCT // weights.size)
    for at in range(0, len(rows), chunk):
        np.matmul(rows[at : at + chunk], weights.T, out=result[at : at + chunk])
    result += bias
    return result
