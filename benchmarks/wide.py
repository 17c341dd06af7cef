"""Every command and library call, on small and large inputs, each beside its floor: the least it could take.

python -m benchmarks.wide DATA [SECTION...]. Sections that are not named keep their stored figures.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

import earmark
from benchmarks.inputs import EARMARK, clip_folder, linked, recording
from benchmarks.speed import ONE_CORE
from benchmarks.timing import median_s, run, save
from earmark.audio.blocks import BLOCK_VALUES
from earmark.audio.decode import open_audio
from earmark.data.published import read_urbansound8k
from earmark.parallel import ordered_map

MODEL = earmark.load()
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


def import_s(modules: str) -> float:
    return median_s(lambda: run(sys.executable, "-c", f"import {modules}"))


def start_up(data: Path, out: Path) -> dict:
    first, *others = sorted(clip_folder(data, 1000).iterdir())[:10]
    commands_by_floor = {
        "argparse": {"--help": ["--help"]},
        "numpy, onnxruntime, soundfile, soxr": {"classify": ["classify", first], "detect": ["detect", first]},
        "matplotlib.figure": {
            "plot, 1 clip": ["plot", first, "-o", out / "plot.png"],
            "plot, 10 clips": ["plot", first, *others, "-o", out / "plot.png"],
        },
        "torch": {f"inspect {name}": ["inspect", name] for name in ("paper", "googlenet")},
    }
    figures = {"earmark.load()": median_s(earmark.load, 9)}
    for modules, commands in commands_by_floor.items():
        figures |= {name: median_s(partial(run, EARMARK, *command)) for name, command in commands.items()}
        figures[f"floor: import {modules}"] = import_s(modules)
    return figures


def arrays(data: Path, out: Path) -> dict:
    """Warm library calls on samples at 44.1 kHz, beside resampling them."""
    samples, rate_hz = soundfile.read(recording(data, 10), 40 * 44_100, dtype="float32")
    figures = {}
    for seconds in (4, 40):
        part = samples[: seconds * rate_hz]
        calls = {
            "classify_s": partial(MODEL.classify, part, sample_rate=rate_hz),
            "timeline_s": partial(MODEL.timeline, part, sample_rate=rate_hz),
            "detect_s": lambda part=part: list(MODEL.detect(part, sample_rate=rate_hz)),
            "floor_resample_s": partial(soxr.resample, part, rate_hz, MODEL.spec.front_end.sample_rate),
        }
        figures[f"{seconds} s"] = {name: median_s(call, 49) for name, call in calls.items()}
    return figures


def clips(data: Path, out: Path) -> dict:
    figures = {}
    for count in (1000, 10_000):
        paths = sorted((folder := clip_folder(data, count)).iterdir())
        (out / "clips.csv").write_text("file,label\n" + "".join(f"{path.absolute()},siren\n" for path in paths))
        figures[f"{count:,} clips"] = {
            "floor_decode_s": median_s(lambda paths=paths: deque(ordered_map(decode, paths), maxlen=0), 1),
            "classify_s": once_s(EARMARK, "classify", folder, "-o", out / "labels.csv"),
            "evaluate_s": once_s(EARMARK, "evaluate", out / "clips.csv"),
        }
    return figures


def recordings(data: Path, out: Path) -> dict:
    """`model.detect`, warm, beside decoding alone."""
    kinds = [{"suffix": suffix} for suffix in ("wav", "flac", "mp3", "m4a", "opus")]
    kinds += [{"rate_hz": rate_hz} for rate_hz in (8000, 16_000, 192_000)] + [{"rate_hz": 48_000, "channels": 2}]
    figures = {}
    for path in (recording(data, minutes, **kind) for kind in kinds for minutes in (6, 60)):
        floor_s = median_s(partial(decode, path), 1, warm_up=path.suffix == ".wav")
        detect_s = median_s(lambda path=path: list(MODEL.detect(path)), 1, warm_up=False)
        figures[path.name] = {"detect_s": detect_s, "floor_decode_s": floor_s, "ratio": round(detect_s / floor_s, 2)}
    return figures


def nights(data: Path, out: Path) -> dict:
    """The report and the scoring of events, beside plain `detect`, which both must do."""
    figures = {}
    for minutes in (6, 60, 600):
        path = linked(f"night-of-{minutes}", [recording(data, minutes, 16_000)], 1) / "00000.wav"
        run(EARMARK, "detect", path, "--format", "audacity", "-o", path.with_suffix(".txt"))
        detect = (EARMARK, "detect", path, "-o", out / "events.csv")
        figures[f"{minutes} minutes at 16 kHz"] = {
            "detect": peak_memory(*detect),
            "detect --report": peak_memory(*detect, "--report", out / "page.html"),
            "page_mb": round((out / "page.html").stat().st_size / 1e6, 1),
            "evaluate": peak_memory(EARMARK, "evaluate", path.parent, "-o", out / "scores.txt"),
        }
    return figures


def memory(data: Path, out: Path) -> dict:
    paths = (recording(data, 15 * 60, 16_000), recording(data, 60, 192_000))
    return {path.name: peak_memory(EARMARK, "detect", path, "-o", out / "events.csv") for path in paths}


def own_models(data: Path, out: Path) -> dict:
    """One epoch, which is mostly start-up and packing, and then the export of the model that it gave."""
    paths = sorted(clip.path.resolve() for clip in read_urbansound8k(data / "UrbanSound8K").clips)
    figures = {}
    for class_count in (10, 100, 1000):
        rows = (f"{path},class {at % class_count}\n" for at, path in enumerate(paths[: 8 * class_count]))
        (table := out / "clips.csv").write_text("file,label\n" + "".join(rows))
        model, folder = out / "model", out / f"run-{class_count}"
        figures[f"{8 * class_count:,} clips of {class_count:,} classes"] = {
            "train_s": once_s(EARMARK, "train", table, "--epochs", 1, "-o", model),
            "crossval_one_fold_s": once_s(EARMARK, "crossval", table, "--epochs", 1, "--folds", 1, "-o", folder),
            **{
                f"export_{target}_s": once_s(EARMARK, "export", model, "--to", target, "-o", out / f"exported.{target}")
                for target in ("c", "tflite", "onnx")
            },
        }
    floors = ("torch, torch._dynamo, onnxscript", "onnx, onnxruntime.quantization")
    return figures | {f"floor: import {modules}": import_s(modules) for modules in floors}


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
    samples, figures = soundfile.read(recording(data, 10, 48_000), dtype="int16")[0], {}

    def feed(seconds: int, size: int) -> None:
        stream, part = MODEL.stream(sample_rate=48_000), samples[: seconds * 48_000]
        for at in range(0, len(part), size):
            stream.feed(part[at : at + size])

    for name, size in (
        *((f"blocks of {size}", size) for size in (16, 128, 1280, 16_384)),
        ("floor: files", BLOCK_VALUES),
    ):
        figures[f"stream.feed, {name}"] = {
            f"{seconds} s": f"{median_s(partial(feed, seconds, size)) / seconds:.2%}" for seconds in (60, 600)
        }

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
    section.__name__: section
    for section in (start_up, arrays, clips, recordings, nights, memory, own_models, training_memory, cores, streams)
}

if __name__ == "__main__":
    stored = Path("results/wide.json")
    results = json.loads(stored.read_text()) if stored.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        for section_name in sys.argv[2:] or SECTIONS:
            results[section_name] = SECTIONS[section_name](Path(sys.argv[1]), Path(scratch))
    save("wide", {name: results[name] for name in SECTIONS if name in results})
