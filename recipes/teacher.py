"""YAMNet's embedding as a teacher. It is fixed and knows no labels; its reduction is fitted on training clips alone."""

from pathlib import Path

import numpy as np

from earmark.audio.decode import open_audio
from earmark.data.features import Features, Indices
from earmark.frontend import resampled_blocks
from earmark.training.scenes import Teacher
from recipes.yamnet import WINDOW_SAMPLES, Yamnet

FRAMES_PER_ROW = 36
_DIMENSIONS = 96


def row_offsets(features: Features) -> Indices:
    return np.concatenate([[0], np.cumsum(-(-features.lengths // FRAMES_PER_ROW))])


def embeddings(data: Path, features: Features) -> np.ndarray:
    """One row for each FRAMES_PER_ROW frames of each clip, cached beside the features."""
    cache = features.file.with_suffix(".yamnet.npy")
    if not cache.exists():
        yamnet, rows = Yamnet(data), []
        hop = FRAMES_PER_ROW * features.front_end.hop_samples
        for clip, count in zip(features.clips, np.diff(row_offsets(features)), strict=True):
            with open_audio(clip.path) as audio:
                samples = np.concatenate(list(resampled_blocks(features.front_end, audio)), axis=1).mean(axis=0)
            first = (hop - WINDOW_SAMPLES) // 2
            samples *= 0.5 / max(1e-4, np.abs(samples).max())  # YAMNet does best on loud audio
            rows.append(yamnet.run(samples, range(first, first + count * hop, hop))[1].astype(np.float16))
        np.save(cache, np.concatenate(rows))
    return np.load(cache).astype(np.float32)


def make_teacher(data: Path, features: Features, training: Indices) -> Teacher:
    offsets = row_offsets(features)
    rows = np.concatenate([np.arange(offsets[index], offsets[index + 1]) for index in training])
    everything = embeddings(data, features)
    known = np.sqrt(everything[rows].clip(min=0))
    known -= known.mean(axis=0)
    variances, axes = np.linalg.eigh(known.T @ known)
    # Half whitened: the small axes count for more, without being blown up to the size of the large ones.
    reduced = known @ (axes[:, -_DIMENSIONS:] / variances[-_DIMENSIONS:] ** 0.25)
    table = np.full((len(everything), _DIMENSIONS), np.nan, np.float32)  # any use of a test clip would show
    table[rows] = reduced / reduced.std()
    return Teacher(table, offsets[:-1], FRAMES_PER_ROW)
