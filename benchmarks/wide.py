"""Every command and library call, on small and large inputs, each beside its floor: the least it could take.

python -m benchmarks.wide DATA [SECTION...]. Sections that are not named keep their stored figures.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import soundfile

import earmark
from benchmarks.inputs import EARMARK, clip_folder, linked, recording
from benchmarks.timing import median_s, run, save
from earmark.audio.decode import open_audio
from earmark.data.published import read_urbansound8k
from earmark.parallel import ordered_map
from tests.sounds import write_class_folders

MODEL = earmark.load()
ONE_CORE = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
LIVE_S = 40


def once_s(*command: object) -> float:
    return median_s(lambda: run(*command), 1, warm_up=False)


def decode(path: Path) -> None:
    with open_audio(path) as audio:
        deque(audio.blocks, maxlen=0)


def peak_memory(*command: object) -> dict:
    """Through a small parent, since a child's peak starts from its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start_s = time.perf_counter()
    kibibytes = int(run(sys.executable, "-c", script, *command).split()[-1])
    return {"s": round(time.perf_counter() - start_s, 2), "peak_mb": round(kibibytes * 1024 / 1e6)}


def start_up(data: Path, out: Path) -> dict:
    clip, sounds = next(clip_folder(data, 1000).iterdir()), write_class_folders(out / "sounds")
    commands = {
        "--help": [],
        "classify": [clip],
        "detect": [clip],
        "plot": [clip, "-o", out / "plot.png"],
        "export": ["--to", "c", "-o", out / "c"],
    }
    figures = {name: median_s(lambda name=name: run(EARMARK, name, *commands[name])) for name in commands}
    figures["inspect"] = once_s(EARMARK, "inspect", "paper")
    figures["train, 30 clips, 1 epoch"] = once_s(EARMARK, "train", sounds, "--epochs", 1, "-o", out / "model")
    for modules in ("numpy, onnxruntime, soundfile, soxr", "matplotlib.figure", "onnxruntime.quantization", "torch"):
        figures[f"floor: import {modules}"] = median_s(
            lambda modules=modules: run(sys.executable, "-c", f"import {modules}"), 1
        )
    figures["earmark.load()"] = median_s(earmark.load, 9)
    figures["model.classify(clip)"] = median_s(lambda: MODEL.classify(clip), 99)
    return figures


def clips(data: Path, out: Path) -> dict:
    return {
        f"{count:,} clips": {
            "classify_s": once_s(EARMARK, "classify", folder := clip_folder(data, count), "-o", out / "labels.csv"),
            "floor_decode_s": median_s(
                lambda folder=folder: deque(ordered_map(decode, folder.iterdir()), maxlen=0), 1, warm_up=False
            ),
        }
        for count in (1000, 10_000)
    } | {"evaluate fold 10": once_s(EARMARK, "evaluate", data / "UrbanSound8K", "--folds", 10)}


def recordings(data: Path, out: Path) -> dict:
    """`model.detect`, warm, beside decoding alone."""
    paths = [
        recording(data, minutes, suffix=suffix)
        for suffix in ("wav", "flac", "mp3", "m4a", "opus")
        for minutes in (6, 60)
    ]
    paths += [recording(data, 60, rate_hz) for rate_hz in (8000, 16_000, 192_000)] + [recording(data, 60, 48_000, 2)]
    figures = {}
    for path in paths:
        floor_s = median_s(lambda path=path: decode(path), 1, warm_up=path.suffix == ".wav")
        detect_s = median_s(lambda path=path: list(MODEL.detect(path)), 1, warm_up=False)
        figures[path.name] = {"detect_s": detect_s, "floor_decode_s": floor_s, "ratio": round(detect_s / floor_s, 2)}
    return figures


def memory(data: Path, out: Path) -> dict:
    night, fast = recording(data, 15 * 60, 16_000), recording(data, 60, 192_000)
    figures = {path.name: peak_memory(EARMARK, "detect", path, "-o", out / "events.csv") for path in (night, fast)}
    for path in (recording(data, 60, 16_000), night):
        figures[f"{path.name} with --report"] = peak_memory(
            EARMARK, "detect", path, "-o", out / "events.csv", "--report", out / "page.html"
        )
        figures[f"{path.name} with --report"]["page_mb"] = round((out / "page.html").stat().st_size / 1e6, 1)
    return figures


def training_memory(data: Path, out: Path) -> dict:
    """Peak megabytes on UrbanSound8K, and with each of its clips under ten names."""
    originals, figures = read_urbansound8k(data / "UrbanSound8K").clips, {}
    for copies in (1, 10):
        paths = sorted(linked("urbansound", [clip.path for clip in originals], copies * len(originals)).iterdir())
        rows = [
            f"{path.absolute()},{clip.label},{clip.group}\n"
            for path, clip in zip(paths, originals * copies, strict=True)
        ]
        (out / "clips.csv").write_text("file,label,group\n" + "".join(rows))
        figures[f"{len(paths):,} clips"] = peak_memory(
            EARMARK, "train", out / "clips.csv", "--epochs", 2, "-o", out / "model"
        )["peak_mb"]
    return figures


def cores(data: Path, out: Path) -> dict:
    figures = {}
    for name, path in (
        ("a folder of 30 ten-minute files", linked("recordings", [recording(data, 10)], 30)),
        ("one hour", recording(data, 60)),
    ):
        one_s, all_s = (once_s(*prefix, EARMARK, "detect", path, "-o", out / "events.csv") for prefix in (ONE_CORE, ()))
        figures[name] = {"one_core_s": one_s, "all_cores_s": all_s, "ratio": round(one_s / all_s, 2)}
    return figures


def streams(data: Path, out: Path) -> dict:
    """Shares of one core, at 48 kHz."""
    samples, figures = soundfile.read(recording(data, 1, 48_000), dtype="int16")[0], {}

    def feed(size: int) -> None:
        stream = MODEL.stream(sample_rate=48_000)
        for at in range(0, len(samples), size):
            stream.feed(samples[at : at + size])

    for size in (128, 1280, 16_384):
        figures[f"stream.feed, blocks of {size}"] = f"{median_s(lambda size=size: feed(size)) / 60:.2%}"

    def used_s(pid: int) -> float:
        return (
            sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9
        )

    with subprocess.Popen(
        [EARMARK, "listen", "-", "--rate", "48000"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0
    ) as listener:
        time.sleep(2)
        start_s, before_s = time.monotonic(), used_s(listener.pid)
        for number, block in enumerate(np.split(samples[: LIVE_S * 48_000], LIVE_S * 50)):
            listener.stdin.write(block.tobytes())
            time.sleep(max(0, start_s + (number + 1) / 50 - time.monotonic()))
        figures["listen, fed in real time"] = f"{(used_s(listener.pid) - before_s) / LIVE_S:.2%}"
    return figures


SECTIONS = {
    section.__name__: section for section in (start_up, clips, recordings, memory, training_memory, cores, streams)
}

if __name__ == "__main__":
    stored = Path("results/wide.json")
    results = json.loads(stored.read_text()) if stored.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        for section_name in sys.argv[2:] or SECTIONS:
            results[section_name] = SECTIONS[section_name](Path(sys.argv[1]), Path(scratch))
    save("wide", {name: results[name] for name in SECTIONS if name in results})
