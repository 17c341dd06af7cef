"""What the exports cost, and how close they stay to the float model: python -m benchmarks.device DATA [MODEL]

It needs gcc-arm-none-eabi, qemu-system-arm, gcc-riscv64-unknown-elf and qemu-user.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import earmark
from benchmarks.timing import run, save
from earmark.audio.blocks import from_array
from earmark.audio.decode import open_audio
from earmark.audio.frontend import FrontEnd, log_mel, resampled_blocks
from earmark.data.published import read_urbansound8k
from earmark.exporting.graph import whole_graph
from earmark.exporting.to_onnx import stand_in
from earmark.model.scorer import Scorer
from earmark.training.architectures import ARCHITECTURES
from recipes.make_splits import read_rows
from tests.devices import c_events, c_frames, count_matches, make, run_cortex_m4, run_host
from tests.sounds import pcm, untrained_model

EMULATED_S = 60
M4_BUILDS = {
    "dsp": "TARGET_FLAGS=",
    "dsp_for_size": "TARGET_FLAGS=-Os",
    "plain_c": "TARGET_FLAGS=-DEARMARK_PLAIN_C",
    "dsp_without_fpu": "M4_FLAGS=-mcpu=cortex-m4 -mthumb -mfloat-abi=soft -ffunction-sections -fdata-sections",
}


def microphone_samples(path: Path, front_end: FrontEnd) -> np.ndarray:
    """16 bits in one channel, at the model's rate. C and Python are both given these."""
    with open_audio(path) as audio:
        return pcm(np.concatenate(list(resampled_blocks(front_end, audio)), axis=1).mean(axis=0))


def tflite_scorer(model: earmark.Model, path: Path) -> Scorer:
    """Each window goes through LiteRT, and a clip's windows are joined as usual."""
    earmark.export(model, to="tflite", output=path)
    interpreter, windowing = Interpreter(str(path), num_threads=1), model.spec.windowing
    interpreter.allocate_tensors()
    window, logits = interpreter.get_input_details()[0], interpreter.get_output_details()[1]
    (input_scale, input_zero), (scale, zero) = window["quantization"], logits["quantization"]

    def window_logits(frames: np.ndarray) -> np.ndarray:
        quantised, rows = (frames[None, ..., None] / input_scale + input_zero).round().clip(-128, 127), []
        for at in range(0, len(frames) - windowing.window_frames + 1, windowing.step_frames):
            interpreter.set_tensor(window["index"], quantised[:, at : at + windowing.window_frames].astype(np.int8))
            interpreter.invoke()
            rows.append((interpreter.get_tensor(logits["index"]).ravel().astype(np.float32) - zero) * scale)
        return np.array(rows)

    return Scorer(stand_in(whole_graph(model.file), model.file), window_logits)


def clip_accuracy(model: earmark.Model, folder: Path, sounds: list[np.ndarray], labels: list[str]) -> dict:
    front_end, paths = model.spec.front_end, [folder / f"{number}.raw" for number in range(len(sounds))]
    for path, samples in zip(paths, sounds, strict=True):
        samples.tofile(path)
    frames = [log_mel(front_end, from_array(samples, front_end.sample_rate)) for samples in sounds]
    scores = {
        "float": list(map(model.scorer.clip_logits, frames)),
        "c": np.array([row[1:] for row in run_host(folder, *paths)], float),
        "tflite": list(map(tflite_scorer(model, folder / "clips.tflite").clip_logits, frames)),
    }
    best = {name: np.array(model.labels)[np.argmax(rows, axis=1)] for name, rows in scores.items()}
    return {
        name: {
            "clips": len(labels),
            "accuracy": round(np.mean(found == labels), 4),
            "same_class_as_float": round(np.mean(found == best["float"]), 4),
        }
        for name, found in best.items()
    }


def event_agreement(model: earmark.Model, folder: Path, sounds: list[np.ndarray]) -> dict:
    """Events match if they have one label, and neither their starts nor their ends are more than a step apart."""
    rate_hz, counts = model.spec.front_end.sample_rate, np.zeros(3, int)
    for samples in sounds:
        events, found = list(model.detect(samples, sample_rate=rate_hz)), c_events(folder, samples)
        counts += len(events), len(found), count_matches(events, found, model.spec.step_s)
    in_python, in_c, matched = counts.tolist()
    return {
        "hours": round(sum(map(len, sounds)) / rate_hz / 3600, 2),
        "in_detect": in_python,
        "in_c": in_c,
        "matched": matched,
        "matched_share": round(matched / max(in_python, in_c), 4),
    }


def emulated(folder: Path, samples: np.ndarray) -> dict:
    """Each build finds the events in the samples, and prints a checksum of every bit of its scores."""
    samples.tofile(folder / "examples/stream.raw")
    builds = {name: run_cortex_m4(folder, "STREAMS=stream.raw", flags) for name, flags in M4_BUILDS.items()}
    expected = builds["plain_c"][0]
    return {
        "cortex_m4": {name: costs | {"same_as_plain_c": lines == expected} for name, (lines, costs) in builds.items()},
        "riscv32_same_as_plain_c": make(folder, "qemu-riscv32", "STREAMS=stream.raw").splitlines() == expected,
    }


def front_end_error_db(front_end: FrontEnd, folder: Path, samples: np.ndarray) -> float:
    """The worst of the cells that are within 60 dB of their frame's peak."""
    frames = c_frames(folder, samples, front_end.mel_bands)
    expected = log_mel(front_end, from_array(samples, front_end.sample_rate))[: len(frames)]
    return round(float(np.abs(frames - expected)[expected > expected.max(axis=1, keepdims=True) - 60].max()), 4)


def arena_bytes(path: Path) -> int:
    script = (
        f"from tflite_micro import runtime; runtime.Interpreter.from_file({str(path)!r}, arena_size=2**21)"
        ".print_allocations()"
    )
    printed = run("sh", "-c", '"$0" -c "$1" 2>&1', sys.executable, script)
    return int(re.search(r"allocation total (\d+) bytes", printed)[1])


def tflite_sizes(model: earmark.Model, folder: Path, samples: np.ndarray) -> dict:
    models, sizes = {"model": model}, {}
    for name in ("paper", "sbcnn"):  # the sizes do not depend on the weights' values
        frames = log_mel(ARCHITECTURES[name].front_end, from_array(samples, model.spec.front_end.sample_rate))
        models[name] = earmark.Model(untrained_model(name, 10, frames[:1280].reshape(10, 128, -1)))
    for name, item in models.items():
        size_bytes = earmark.export(item, to="tflite", output=(path := folder / f"{name}.tflite")).size_bytes
        sizes[name] = {"file_bytes": size_bytes, "arena_bytes": arena_bytes(path)}
    return sizes


def main(folder: Path, data: str, model_name: str = "default") -> None:
    model = earmark.load(model_name)
    front_end = model.spec.front_end
    clips = [clip for clip in read_urbansound8k(Path(data, "UrbanSound8K")).clips if clip.fold == "10"]
    sounds = [microphone_samples(clip.path, front_end) for clip in clips]
    places = [
        microphone_samples(Path(data, "places", row["file"]), front_end)
        for row in read_rows(Path(data, "places/places.tsv"), "\t")
        if row["role"] == "test"
    ]
    shuffled = np.concatenate([sounds[at] for at in np.random.default_rng(0).permutation(len(sounds))])
    excerpt = shuffled[: EMULATED_S * front_end.sample_rate]
    earmark.export(model, to="c", output=folder)
    make(folder, "host", "CFLAGS=-O3 -march=native")  # hours of audio go through it
    figures = {
        "model": Path(model_name).stem,
        **emulated(folder, excerpt),
        "front_end_error_db": front_end_error_db(front_end, folder, excerpt),
        "tflite": tflite_sizes(model, folder, excerpt),
        "fold_10": clip_accuracy(model, folder, sounds, [clip.label for clip in clips]),
        "events": {
            "fold_10_end_to_end": event_agreement(model, folder, [shuffled]),
            "test_places": event_agreement(model, folder, places),
        },
    }
    save("device", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
