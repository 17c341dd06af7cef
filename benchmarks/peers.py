"""Seconds from files to answers, warm, on the cores given: python -m benchmarks.peers MODEL DATA PATH

MODEL is `yamnet`, `mn04` or a bundled model. With another release first on the path, it times that release.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr

import earmark
from benchmarks.timing import median_s

_CORES = len(os.sched_getaffinity(0))
_RATE_HZ = 16_000
_BLOCK_SAMPLES = 10 * _RATE_HZ
_FILES = {"yamnet": "yamnet/yamnet.tflite", "mn04": "efficientat/mn04_as.onnx"}


def peer_seconds(name: str, data: Path, paths: list[Path]) -> float:
    """To scores alone, with a network for each core. YAMNet hops 0.48 s, and mn04 hears blocks of 10 s."""
    from earmark.training.teachers import Yamnet, load_teacher

    own = threading.local()

    def read(path: Path) -> np.ndarray:
        return soxr.resample(*soundfile.read(path, dtype="float32"), _RATE_HZ)

    def hear(samples: np.ndarray, part: int = 0, parts: int = 1) -> object:
        if name == "yamnet":
            starts = np.arange(0, max(1, len(samples) - Yamnet.WINDOW_SAMPLES + 1), Yamnet.HOP_SAMPLES)
            return own.network.hear_windows(samples, starts[part::parts])
        starts = range(0, len(samples), _BLOCK_SAMPLES)[part::parts]
        return [own.network.hear(samples[None, start : start + _BLOCK_SAMPLES]) for start in starts]

    def start() -> None:
        own.network = load_teacher(data / _FILES[name])

    with ThreadPoolExecutor(_CORES, initializer=start) as pool:

        def job() -> list:
            if len(paths) > 1:
                return list(pool.map(lambda path: hear(read(path)), paths))
            samples = read(paths[0])
            return list(pool.map(lambda core: hear(samples, core, _CORES), range(_CORES)))

        return median_s(job, 3 if len(paths) == 1 else 1)


def main(name: str, data: Path, path: Path) -> float:
    if name in _FILES:
        return peer_seconds(name, data, sorted(path.iterdir()) if path.is_dir() else [path])
    model = earmark.load() if name == "default" else earmark.load(name)
    if path.is_dir():
        return median_s(lambda: list(earmark.classify(path, model=model)))
    return median_s(lambda: list(model.detect(path)), 9)


if __name__ == "__main__":
    print(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
