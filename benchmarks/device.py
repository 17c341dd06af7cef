"""What the exports cost, and what int8 loses on fold 10. Needs gcc-arm-none-eabi and qemu-system-arm."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from recipes.soundscapes import RATE_HZ, samples_of
from tflite_micro import runtime

import earmark
from benchmarks.inputs import EARMARK
from benchmarks.timing import run, save
from earmark.audio.blocks import from_array
from earmark.audio.frontend import log_mel
from earmark.data.published import read_urbansound8k
from earmark.model.clip import clip_logits
from earmark.model.file import write_model_file
from earmark.model.model import Model
from earmark.model.windows import WindowScorer
from earmark.parallel import ordered_map
from earmark.training.architectures import ARCHITECTURES
from tests.sounds import c_frames, pcm, untrained_model

QEMU_CLIPS = 40


def arena_bytes(path: Path) -> int:
    script = (
        f"from tflite_micro import runtime; runtime.Interpreter.from_file({str(path)!r}, arena_size=2**21)"
        ".print_allocations()"
    )
    return int(
        re.search(r"allocation total (\d+) bytes", run("sh", "-c", '"$0" -c "$1" 2>&1', sys.executable, script))[1]
    )


def micro_answers(model: Model, path: Path, sounds: list[np.ndarray]) -> list[int]:
    """Each window goes through the TensorFlow Lite Micro interpreter, and a clip's windows are joined as usual."""
    micro, reference = runtime.Interpreter.from_file(str(path), arena_size=2**18), Interpreter(str(path))
    (input_scale, input_zero), (scale, zero) = (
        reference.get_input_details()[0]["quantization"],
        reference.get_output_details()[1]["quantization"],
    )
    size, step = model.spec.windowing.window_frames, model.spec.windowing.step_frames

    def in_micro(frames: np.ndarray) -> list[np.ndarray]:
        quantised, rows = (frames[..., None] / input_scale + input_zero).round().clip(-128, 127).astype(np.int8), []
        for at in range(0, frames.shape[1] - size + 1, step):
            micro.set_input(quantised[:, at : at + size], 0)
            micro.invoke()
            rows.append((micro.get_output(1).ravel().astype(np.float32) - zero) * scale)
        return [np.array(rows)] * 2

    def answer(samples: np.ndarray) -> int:
        scorer = WindowScorer(model.spec, in_micro)
        return clip_logits(
            model.spec, scorer.feed(log_mel(model.spec.front_end, from_array(samples, RATE_HZ))) + scorer.finish()
        ).argmax()

    return list(map(answer, sounds))


def cortex_m4(examples: Path, names: list[str], host_labels: list[str]) -> dict:
    *labels, instructions, stack = run(
        "make", "-s", "-C", examples, "qemu", f"CLIPS={' '.join(names)}", input=""
    ).splitlines()
    sizes = {
        name: int(size, 16)
        for name, size in re.findall(
            r"^\.(text|ARM\.exidx|data|bss)\s+0x\w+\s+(0x\w+)", (examples / "cortex_m4.map").read_text(), re.MULTILINE
        )
    }
    return {
        "flash_bytes": sum(size for name, size in sizes.items() if name != "bss"),
        "ram_bytes": sizes["data"] + sizes["bss"] + int(stack.split()[-1]),
        "stack_bytes": int(stack.split()[-1]),
        "instructions_per_second_of_audio": int(instructions.split()[-1]),
        "same_label_as_host": f"{sum(map(str.__eq__, labels, host_labels))} of {len(names)}",
    }


def main(data: Path, folder: Path) -> None:
    model, clips = (
        earmark.load(),
        [clip for clip in read_urbansound8k(data / "UrbanSound8K").clips if clip.fold == "10"],
    )
    sounds, truths = (
        [pcm(samples_of(clip)) for clip in clips],
        np.array([model.labels.index(clip.label) for clip in clips]),
    )
    run(EARMARK, "export", "--to", "c", "-o", folder)
    run("make", "-C", examples := folder / "examples")
    for number, samples in enumerate(sounds):
        samples.tofile(examples / f"{number}.raw")
    host = [
        line.split("\t")
        for line in ordered_map(lambda number: run(examples / "host", examples / f"{number}.raw"), range(len(sounds)))
    ]
    chosen = [number for number in range(len(sounds)) if len(sounds[number]) >= 3 * RATE_HZ][::17][:QEMU_CLIPS]

    joined = np.concatenate(sounds[::8])
    frames = c_frames(folder, joined, model.spec.front_end.mel_bands)
    expected = log_mel(model.spec.front_end, from_array(joined, RATE_HZ))[: len(frames)]
    error_db = np.abs(frames - expected)[expected > expected.max(axis=1, keepdims=True) - 60].max()

    tflite = {}
    for name in ("compact", "paper", "sbcnn"):  # size and arena do not depend on the weights' values
        patches = log_mel(ARCHITECTURES[name].front_end, from_array(joined, RATE_HZ))[:1280].reshape(10, 128, -1)
        write_model_file(model.file if name == "compact" else untrained_model(name, 10, patches), folder / name)
        run(EARMARK, "export", folder / name, "--to", "tflite", "-o", path := folder / f"{name}.tflite")
        tflite[name] = {"file_bytes": path.stat().st_size, "arena_bytes": arena_bytes(path)}
    answers = {
        "float": [np.argmax(list(model.classify(samples, sample_rate=RATE_HZ).scores.values())) for samples in sounds],
        "C": [np.array(row[1:], float).argmax() for row in host],
        "TensorFlow Lite Micro": micro_answers(model, folder / "compact.tflite", sounds),
    }
    figures = {
        "accuracy": {name: round(np.mean(found == truths), 4) for name, found in answers.items()},
        "front_end_error_db": round(float(error_db), 4),
        "cortex_m4": cortex_m4(
            examples, [f"{number}.raw" for number in chosen], [host[number][0] for number in chosen]
        ),
        "tflite": tflite,
    }
    save("device", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
