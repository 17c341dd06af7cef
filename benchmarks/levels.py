"""`earmark.levels` against the package phonometry, for speed and agreement: python -m benchmarks.levels [RECORDING]

The recording, or a generated scene, is repeated to fill each length. Times are of one core's CPU, and include reading.
"""

import os
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import phonometry
import soundfile
import soxr

import earmark
from benchmarks.timing import save
from scripts import make_scene

RATE_HZ = 48_000


def phonometry_levels(samples: np.ndarray, rate_hz: int) -> dict[str, float]:
    """By its quickest way: each weighting once, and the peak without oversampling."""
    a_weighted = phonometry.filters.weighting_filter(samples, rate_hz, "A")
    fast = phonometry.filters.time_weighting(a_weighted, rate_hz, "fast")
    settled = fast[::48] / -np.expm1(-np.arange(1, len(fast) + 1, 48) / (0.125 * rate_hz))  # it climbs from nothing
    la10, la90 = np.percentile(settled, [90, 10])
    peak = np.abs(phonometry.filters.weighting_filter(samples, rate_hz, "C")).max()
    powers = {"laeq": a_weighted @ a_weighted / len(samples), "lafmax": fast.max(), "la10": la10, "la90": la90}
    return {f"{name}_db": float(10 * np.log10(power)) for name, power in (powers | {"lcpeak": peak**2}).items()}


def cpu_s(job) -> float:
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        job()
        times_s.append(time.process_time() - start_s)
    return round(min(times_s), 4)


def compare(path: Path) -> dict:
    def ours():
        return earmark.levels(path, every_s=86_400)[0]

    def theirs():
        return phonometry_levels(*soundfile.read(path))

    found = ours()
    differences_db = {name: round(getattr(found, name) - level, 2) for name, level in theirs().items()}
    figures = {"earmark_s": cpu_s(ours), "phonometry_s": cpu_s(theirs)}
    tracemalloc.start()
    ours()
    peak_mb = round(tracemalloc.get_traced_memory()[1] / 1e6, 1)
    tracemalloc.stop()
    times_faster = round(figures["phonometry_s"] / figures["earmark_s"], 1)
    return figures | {"times_faster": times_faster, "earmark_peak_mb": peak_mb, "differences_db": differences_db}


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sound, rate_hz = soundfile.read(sys.argv[1]) if sys.argv[1:] else (make_scene.scene(), make_scene.RATE_HZ)
    sound = soxr.resample(sound.reshape(len(sound), -1)[:, 0], rate_hz, RATE_HZ)
    figures = {"phonometry": phonometry.__version__, "audio": Path(sys.argv[1]).name if sys.argv[1:] else "generated"}
    with TemporaryDirectory() as folder:
        for minutes in (1, 10):
            soundfile.write(path := Path(folder, "sound.wav"), np.resize(sound, minutes * 60 * RATE_HZ), RATE_HZ)
            figures[f"{minutes} min"] = compare(path)
    save("levels", figures)


if __name__ == "__main__":
    main()
