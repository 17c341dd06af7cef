"""librosa and Keras, in their own environment (`make peers`): python -m benchmarks.paper_stack TASK [PATH]

`warm` and `training` print the seconds that they take. `once` does one clip and is timed from outside.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.timing import median_s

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


def keras_training_seconds() -> float:
    network, rng = keras_network(), np.random.default_rng(0)
    network.compile("adam", "sparse_categorical_crossentropy")
    patches, classes = (
        rng.standard_normal((TRAINING_PATCHES, 128, 128, 1), np.float32),
        rng.integers(10, size=TRAINING_PATCHES),
    )
    return median_s(lambda: network.fit(patches, classes, batch_size=100, verbose=0), 2) / TRAINING_PATCHES


def main(task: str, *paths: str) -> object:
    if task == "training":
        return keras_training_seconds()
    network, path = keras_network(), Path(*paths)
    if task == "once":
        return paper_stack(network, path).mean(axis=0).argmax()
    return median_s(lambda: paper_stack(network, path))


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
