"""The peers, in their own environment (`make peers`): python -m benchmarks.peers TASK DATA PATH

Prints the seconds that a task takes, warm. `paper-once` does one clip and is timed from outside.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.timing import median_s

CORES = len(os.sched_getaffinity(0))
TRAINING_PATCHES = 500


def keras_network():
    from keras import Input, Sequential, constraints, layers

    def convolutions(filters):
        return [layers.Conv2D(filters, 3, activation="relu") for _ in range(2)]

    network = Sequential(
        [
            Input((128, 128, 1)),
            *(*convolutions(20), layers.MaxPool2D((4, 2)), *convolutions(40), layers.MaxPool2D((4, 2))),
            *(*convolutions(40), layers.Flatten()),
            layers.Dense(64, activation="relu", kernel_constraint=constraints.MaxNorm(3)),
            *(layers.Dropout(0.5), layers.Dense(10, activation="softmax")),
        ]
    )
    assert network.count_params() == 183_094
    return network


def paper_stack(network, path: Path) -> np.ndarray:
    """Two patches a second."""
    import librosa

    samples, rate_hz = librosa.load(path, sr=44_100)
    mel = librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate_hz, n_fft=1024, hop_length=1024))
    starts = np.arange(0, mel.shape[1] - 127, rate_hz / 1024 / 2).astype(int)
    return network.predict(np.stack([mel[:, start : start + 128, None] for start in starts]), verbose=0)


def yamnet_seconds(data: Path, paths: list[Path]) -> float:
    """The better of two ways to use the cores: inside one interpreter, or with an interpreter for each."""
    import soundfile
    import soxr
    from recipes.yamnet import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES, Yamnet

    def read(path: Path) -> tuple[np.ndarray, range]:
        samples = soxr.resample(*soundfile.read(path, dtype="float32"), RATE_HZ)
        return samples, range(0, max(1, len(samples) - WINDOW_SAMPLES + 1), HOP_SAMPLES)

    shared, own = Yamnet(data, CORES, embeddings=False), threading.local()
    with ThreadPoolExecutor(CORES, initializer=lambda: setattr(own, "yamnet", Yamnet(data, embeddings=False))) as pool:

        def side_by_side() -> list:
            if len(paths) > 1:
                return list(pool.map(lambda path: own.yamnet.run(*read(path)), paths))
            samples, starts = read(paths[0])
            return list(pool.map(lambda core: own.yamnet.run(samples, starts[core::CORES]), range(CORES)))

        repeats = 3 if len(paths) == 1 else 1
        return min(
            median_s(job, repeats) for job in (lambda: [shared.run(*read(path)) for path in paths], side_by_side)
        )


def keras_training_seconds() -> float:
    network, rng = keras_network(), np.random.default_rng(0)
    network.compile("adam", "sparse_categorical_crossentropy")
    patches, classes = (
        rng.standard_normal((TRAINING_PATCHES, 128, 128, 1), np.float32),
        rng.integers(10, size=TRAINING_PATCHES),
    )
    return median_s(lambda: network.fit(patches, classes, batch_size=100, verbose=0), 2) / TRAINING_PATCHES


def main(task: str, data: Path, path: Path) -> object:
    if task == "yamnet":
        return yamnet_seconds(data, sorted(path.iterdir()) if path.is_dir() else [path])
    if task == "paper-training":
        return keras_training_seconds()
    network = keras_network()
    return (
        paper_stack(network, path).mean(axis=0).argmax()
        if task == "paper-once"
        else median_s(lambda: paper_stack(network, path))
    )


if __name__ == "__main__":
    print(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
