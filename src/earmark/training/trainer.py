"""From features and a split to a finished model file."""

import io
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from earmark.data.clips import class_names
from earmark.data.features import Features, Indices
from earmark.data.seen import seen_marks
from earmark.errors import ModelError
from earmark.fitting.run_scores import Curves
from earmark.model.file import ModelFile
from earmark.model.model import Model
from earmark.model.spec import OTHER, Spec, label_key
from earmark.training import calibration
from earmark.training.architectures import Architecture
from earmark.training.baselines.patches import Patches, cut_patches
from earmark.training.compact import Compact
from earmark.training.loop import Lesson, best_device, fit
from earmark.training.network import Network
from earmark.training.scenes import Scenes
from earmark.training.to_onnx import activation_ranges, copy_weights, pack_weights, to_onnx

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
    network = plan.architecture.build(len(plan.labels))
    if plan.start:
        _start_from(network, plan.labels, plan.start)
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


def _start_from(network: Network, labels: list[str], start: ModelFile) -> None:
    """Take every weight, and of the heads the rows of the classes that both models have."""
    old_rows = {label_key(label): row for row, label in enumerate(start.spec.labels)}
    shared = {row: old_rows[label_key(label)] for row, label in enumerate(labels) if label_key(label) in old_rows}
    try:
        with np.load(io.BytesIO(start.weights), allow_pickle=False) as arrays:
            for name, weights in network.state_dict().items():
                if "_head." in name:
                    weights[list(shared)] = torch.from_numpy(arrays[name][list(shared.values())])
                else:
                    weights.copy_(torch.from_numpy(arrays[name]))
    except (KeyError, IndexError, ValueError, RuntimeError, EOFError):
        raise ModelError("the starting model's weights do not fit the network") from None


def _patch_accuracy(network: Network, plan: Plan, indices: Indices) -> float:
    """On the middle patch of each clip, which is cheap enough for every epoch."""
    answers: list[int] = []
    for part in np.array_split(indices, -(-len(indices) // plan.architecture.schedule.part_size)):
        patches = torch.from_numpy(cut_patches(plan.features, part, plan.architecture.windowing.window_frames, 0.5))
        answers += network(patches[:, None].to(best_device()))[0].flatten(1).argmax(1).tolist()
    return float(np.mean(np.array(plan.labels)[answers] == [plan.features.clips[index].label for index in indices]))


def _package(network: Network, plan: Plan) -> ModelFile:
    architecture, labels, features = plan.architecture, plan.labels, plan.features
    streams = isinstance(network, Compact)
    spec = Spec(
        architecture.name,
        labels,
        architecture.front_end,
        architecture.windowing,
        thresholds=[calibration.DEFAULT_THRESHOLD if streams else 0.0] * len(labels),
        event_thresholds=[calibration.DEFAULT_EVENT_THRESHOLD] * len(labels),
        event_steps=calibration.event_steps(features, plan.training, labels),
        faint_dbfs=[calibration.DEFAULT_FAINT_DBFS] * len(labels),
        seen=seen_marks(
            features, np.concatenate([plan.training, plan.validation]), plan.start.spec.seen if plan.start else ""
        ),
        credit=plan.credit,
        licence=plan.licence,
    )
    graph = to_onnx(network, architecture)
    if isinstance(network, Compact) and class_names(features.clips[index] for index in plan.validation):
        raw = Model(ModelFile(spec, graph.SerializeToString()))
        network.rescale_window_logits(*calibration.fit_scale_and_shift(raw, features, plan.validation))
        copy_weights(network, "_head.", graph)
        spec = calibration.with_thresholds(Model(ModelFile(spec, graph.SerializeToString())), features, plan.validation)
    if architecture.name in _QUANTISABLE:
        rng = np.random.default_rng(plan.seed)
        sample, size = rng.permutation(plan.training)[:_RANGE_PATCHES], architecture.windowing.window_frames
        # One at a time, since the system maps far more of the features than each patch needs.
        patches = (cut_patches(features, one, size, rng.random())[0] for one in sample[:, None])
        spec = replace(spec, activation_ranges=activation_ranges(graph, patches))
    return ModelFile(spec, graph.SerializeToString(), pack_weights(network) if streams else b"")
