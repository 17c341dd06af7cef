"""From features and a split to a finished model file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from earmark.data.clips import class_names
from earmark.data.features import Features, Indices
from earmark.data.seen import seen_marks
from earmark.fitting.run_scores import Curves
from earmark.model.file import ModelFile
from earmark.model.model import Model
from earmark.model.spec import OTHER, Spec
from earmark.training import calibration
from earmark.training.architectures import Architecture
from earmark.training.baselines.patches import Patches, cut_patches
from earmark.training.compact import load_compact
from earmark.training.loop import Lesson, best_device, fit
from earmark.training.network import Network
from earmark.training.scenes import Scenes
from earmark.training.to_onnx import package

_RANGE_PATCHES = 400
_QUANTISABLE = {"compact", "paper", "sbcnn"}


@dataclass(frozen=True)
class Plan:
    architecture: Architecture
    features: Features
    training: Indices
    validation: Indices
    """Gives the learning curve, the best epoch, the calibration and the thresholds. It may be empty."""
    seed: int = 0
    start: ModelFile | None = None
    credit: str = ""
    licence: str = ""

    @cached_property
    def labels(self) -> list[str]:
        return class_names(self.features.clips[index] for index in self.training)


def train_model(plan: Plan, checkpoint: Path | None = None) -> tuple[ModelFile, Curves]:
    torch.manual_seed(plan.seed)
    network = load_compact(plan.start, plan.labels) if plan.start else plan.architecture.build(len(plan.labels))
    known = np.array([index for index in plan.validation if plan.features.clips[index].label != OTHER], np.int64)
    validate = (lambda network: _patch_accuracy(network, plan, known)) if len(known) else None
    curves = fit(
        network, make_lesson(plan), plan.architecture.schedule, seed=plan.seed, validate=validate, checkpoint=checkpoint
    )
    return _package(network, plan), curves


def make_lesson(plan: Plan) -> Lesson:
    architecture = plan.architecture
    shown = (plan.features, plan.training, plan.labels, architecture.schedule.batch_size)
    if architecture.mixing:
        return Scenes(*shown, architecture.mixing)
    return Patches(*shown, architecture.windowing.window_frames)


def _patch_accuracy(network: Network, plan: Plan, indices: Indices) -> float:
    """On the middle patch of each clip, which is cheap enough for every epoch."""
    answers: list[int] = []
    for part in np.array_split(indices, -(-len(indices) // plan.architecture.schedule.part_size)):
        patches = torch.from_numpy(cut_patches(plan.features, part, plan.architecture.windowing.window_frames, 0.5))
        answers += network(patches[:, None].to(best_device()))[0].flatten(1).argmax(1).tolist()
    return float(np.mean(np.array(plan.labels)[answers] == [plan.features.clips[index].label for index in indices]))


def _package(network: Network, plan: Plan) -> ModelFile:
    architecture, labels, features = plan.architecture, plan.labels, plan.features
    seen = seen_marks(
        features, np.concatenate([plan.training, plan.validation]), plan.start.spec.seen if plan.start else ""
    )
    spec = Spec(
        architecture.name, labels, architecture.front_end, architecture.windowing, {}, seen, plan.credit, plan.licence
    )
    rng = np.random.default_rng(plan.seed)
    sample, size = rng.permutation(plan.training)[:_RANGE_PATCHES], architecture.windowing.window_frames
    # One at a time, since the system maps far more of the features than each patch needs.
    patches = (cut_patches(features, one, size, rng.random())[0] for one in sample[:, None])
    file = package(network, spec, patches if architecture.name in _QUANTISABLE else None)
    if not file.head.finds_events:
        return file
    steps = calibration.event_steps(features, plan.training, labels)
    rules = [replace(rule, min_length_s=count * spec.step_s) for rule, count in zip(file.rules, steps, strict=True)]
    file = replace(file, rules=tuple(rules))
    if class_names(features.clips[index] for index in plan.validation):
        scale, shift = calibration.fit_scale_and_shift(Model(file), features, plan.validation)
        file = replace(file, head=file.head.calibrated(scale, shift))
        file = calibration.with_thresholds(Model(file), features, plan.validation)
    return file
