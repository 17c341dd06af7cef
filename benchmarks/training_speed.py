"""Time per patch of each architecture, to train and to run, and the paper's network beside Keras."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed import PAPER_STACK
from benchmarks.timing import median_s, run, save
from earmark.data.features import load_features
from earmark.data.published import read_urbansound8k
from earmark.model.scorer import Scorer
from earmark.model.spec import Spec
from earmark.training.architectures import ARCHITECTURES, Architecture
from earmark.training.baselines.patches import cut_patches
from earmark.training.loop import fit
from earmark.training.to_onnx import package
from earmark.training.trainer import Plan, make_task

PATCHES = {"compact": 960, "wide": 960, "paper": 500, "sbcnn": 500, "piczak": 192, "alexnet": 32, "googlenet": 32}


def measure(architecture: Architecture, data: Path) -> dict:
    count = PATCHES[architecture.name]
    clips = read_urbansound8k(data / "UrbanSound8K").clips
    clips = clips[:: len(clips) // count][:count]
    architecture = replace(architecture, schedule=replace(architecture.schedule, epochs=1))
    plan = Plan(architecture, load_features(clips, architecture.front_end), np.arange(len(clips)), np.arange(0))
    network = architecture.build(len(plan.labels))
    with tempfile.TemporaryDirectory() as folder:
        task = make_task(plan, network, Path(folder))
        task.steps_per_epoch = -(-count // architecture.schedule.batch_size)
        training_s = median_s(lambda: fit(network, task, architecture.schedule, seed=0), 2)
    spec = Spec(architecture.name, plan.labels, architecture.front_end, architecture.windowing)
    scorer = Scorer(package(network, spec))
    patch = cut_patches(plan.features, np.arange(1), architecture.windowing.window_frames, 0.5)
    return {
        "train_ms": round(1000 * training_s / count, 2),
        "run_ms_on_one_core": round(1000 * median_s(lambda: scorer.clip_logits(patch[0]), 21), 2),
    }


def main(data: Path) -> None:
    keras_ms = 1000 * float(run(*PAPER_STACK, "training"))
    figures = {name: measure(architecture, data) for name, architecture in ARCHITECTURES.items()}
    keras = {"train_ms": round(keras_ms, 2), "earmark_is_faster_by": round(keras_ms / figures["paper"]["train_ms"], 2)}
    save("training_speed", {**figures, "paper in Keras": keras})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
