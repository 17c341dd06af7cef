"""Time per patch of all six architectures, to train and to run, and the paper's network beside Keras."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from earmark.training.generated import noise_clips

from benchmarks.speed import PEERS
from benchmarks.timing import median_s, run, save
from earmark.data.features import load_features
from earmark.data.published import read_urbansound8k
from earmark.model.scorer import Scorer
from earmark.model.spec import Spec
from earmark.training.architectures import ARCHITECTURES, Architecture
from earmark.training.baselines.patches import cut_patches
from earmark.training.loop import fit
from earmark.training.to_onnx import package
from earmark.training.trainer import Plan, make_lesson

PATCHES = {"compact": 960, "paper": 500, "sbcnn": 500, "piczak": 192, "alexnet": 32, "googlenet": 32}


def measure(architecture: Architecture, data: Path) -> dict:
    count = PATCHES[architecture.name]
    clips = read_urbansound8k(data / "UrbanSound8K").clips[::8][:count]
    if architecture.mixing:
        clips += noise_clips()
        architecture = replace(
            architecture, mixing=replace(architecture.mixing, steps_per_epoch=count // architecture.schedule.batch_size)
        )
    plan = Plan(architecture, load_features(clips, architecture.front_end), np.arange(len(clips)), np.arange(0))
    network, lesson = architecture.build(10), make_lesson(plan)
    training_s = median_s(lambda: fit(network, lesson, replace(architecture.schedule, epochs=1), seed=0), 2)
    spec = Spec(architecture.name, [*"0123456789"], architecture.front_end, architecture.windowing)
    scorer = Scorer(package(network, spec))
    patch = cut_patches(plan.features, np.arange(1), architecture.windowing.window_frames, 0.5)
    return {
        "train_ms": round(1000 * training_s / count, 2),
        "run_ms_on_one_core": round(1000 * median_s(lambda: scorer.clip_logits(patch[0]), 21), 2),
    }


def main(data: Path) -> None:
    keras_ms = 1000 * float(run(*PEERS, "paper-training", data, data))
    figures = {name: measure(architecture, data) for name, architecture in ARCHITECTURES.items()}
    keras = {"train_ms": round(keras_ms, 2), "earmark_is_faster_by": round(keras_ms / figures["paper"]["train_ms"], 2)}
    save("training_speed", {**figures, "paper in Keras": keras})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
