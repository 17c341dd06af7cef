"""From a plan to a finished model file. Users' models and the bundled ones are made by this one path."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from earmark.data.clips import class_names
from earmark.data.features import Features, Indices
from earmark.data.seen import seen_marks
from earmark.fitting.finishing import Finishing, Validation, choose_finishing, with_caution, with_starting_rules
from earmark.fitting.run_scores import Curves
from earmark.model.file import ModelFile
from earmark.model.spec import Spec
from earmark.training.architectures import Architecture
from earmark.training.baselines.patches import Patches, cut_patches
from earmark.training.checkpoint import Checkpoint
from earmark.training.compact import load_compact
from earmark.training.loop import Task, best_device, fit
from earmark.training.network import Network
from earmark.training.scenes.selection import Scenes, even_sampler, make_scenes
from earmark.training.scenes.task import SceneTask
from earmark.training.teachers import Teacher
from earmark.training.to_onnx import package

_RANGE_PATCHES = 400
_QUANTISABLE = {"compact", "paper", "sbcnn"}
_SHOWINGS_PER_SCENE, _MOST_SCENES = 10, 250_000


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
    teacher: Teacher | None = None
    scenes: Scenes | None = None
    """Scenes of the training clips that are already mixed. By default they are mixed for this training."""
    classes: list[str] = field(default_factory=list)
    """By default, every label of the training clips."""

    @cached_property
    def labels(self) -> list[str]:
        return self.classes or class_names(self.features.clips[index] for index in self.training)


class Trained(NamedTuple):
    file: ModelFile
    curves: Curves
    finishing: Finishing


def train_model(plan: Plan, folder: Path, finishing: Finishing | None = None) -> Trained:
    """`folder` keeps what a stopped training resumes from, until `clear_folder` is called."""
    network, curves = train_network(plan, folder)
    raw, validation = package_network(network, plan), Validation(plan.features, plan.validation)
    if not finishing:
        finishing = choose_finishing(raw, validation, plan.architecture.tuning)
        finishing = with_caution(finishing, raw, validation, plan.training)
    return Trained(finishing.apply(raw), curves, finishing)


def clear_folder(folder: Path) -> None:
    (folder / "checkpoint.npz").unlink(missing_ok=True)
    shutil.rmtree(folder / "scenes", ignore_errors=True)


class SharedStart(NamedTuple):
    """First epochs that are trained once, on clips that several trainings may all hear."""

    plan: Plan
    epochs: int
    folder: Path


def train_network(plan: Plan, folder: Path, shared: SharedStart | None = None) -> tuple[Network, Curves]:
    torch.manual_seed(plan.seed)
    network = load_compact(plan.start, plan.labels) if plan.start else plan.architecture.build(len(plan.labels))
    schedule, key, earlier = plan.architecture.schedule, _content_key(plan, network), None
    if shared:
        earlier = Checkpoint(shared.folder / "checkpoint.npz", f"{_content_key(shared.plan, network)} {shared.epochs}")
        task, key = make_task(shared.plan, network, shared.folder), f"{key} {earlier.key}"
        fit(network, task, schedule, seed=shared.plan.seed, checkpoint=earlier, last_epoch=shared.epochs)
    known = np.array([index for index in plan.validation if plan.features.clips[index].label in plan.labels], np.int64)
    curves = fit(
        network,
        make_task(plan, network, folder),
        schedule,
        seed=plan.seed,
        validate=(lambda network: _patch_accuracy(network, plan, known)) if len(known) else None,
        checkpoint=Checkpoint(folder / "checkpoint.npz", key, earlier),
    )
    return network, curves


def make_task(plan: Plan, network: Network, folder: Path) -> Task:
    architecture, schedule = plan.architecture, plan.architecture.schedule
    if not architecture.mixing:
        return Patches(
            plan.features, plan.training, plan.labels, schedule.batch_size, architecture.windowing.window_frames
        )
    count = min(_MOST_SCENES, schedule.epochs * SceneTask.steps_per_epoch * schedule.batch_size // _SHOWINGS_PER_SCENE)
    scenes = plan.scenes or make_scenes(
        even_sampler([plan.features.clips[index] for index in plan.training], architecture.front_end, count),
        count,
        architecture.mixing,
        plan.teacher,
        plan.seed,
        folder / "scenes",
    )
    vector_size = network.head(len(plan.labels)).window_weights.shape[1]
    return SceneTask(scenes, plan.labels, schedule.batch_size, architecture.loss_weights, vector_size)


def package_network(network: Network, plan: Plan) -> ModelFile:
    """The model before calibration."""
    architecture, features = plan.architecture, plan.features
    heard = np.concatenate([plan.training, plan.validation])
    seen = seen_marks(features, heard, plan.start.spec.seen if plan.start else "")
    spec = Spec(
        architecture.name,
        plan.labels,
        architecture.front_end,
        architecture.windowing,
        {},
        seen,
        plan.credit,
        plan.licence,
    )
    rng = np.random.default_rng(plan.seed)
    sample, size = rng.permutation(plan.training)[:_RANGE_PATCHES], architecture.windowing.window_frames
    # One at a time, since the system maps far more of the features than each patch needs.
    patches = (cut_patches(features, one, size, rng.random())[0] for one in sample[:, None])
    file = package(network, spec, patches if architecture.name in _QUANTISABLE else None)
    if architecture.mixing:  # its classes were judged each on its own
        file = replace(file, head=replace(file.head, activation="sigmoid", pooling="loudness"))
        file = with_starting_rules(file, features, plan.training)
    return file


def _content_key(plan: Plan, network: Network) -> str:
    architecture, features, scenes = plan.architecture, plan.features, plan.scenes
    clips = [features.clips[index] for index in plan.training]
    files = features.file_digests(clips)
    parts = [
        [(files.get(clip.path), clip.span_s, clip.labels, clip.possible_labels, clip.group) for clip in clips],
        [asdict(part) for part in (architecture.front_end, architecture.schedule, architecture.loss_weights)],
        [architecture.mixing and asdict(architecture.mixing), plan.labels, plan.seed, repr(network)],
        [plan.start and plan.start.content_hash, plan.teacher and plan.teacher.digest],
        scenes and [scenes.key, scenes.rows.tolist(), repr(scenes.teacher_classes)],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _patch_accuracy(network: Network, plan: Plan, indices: Indices) -> float:
    """On the middle patch of each clip, which is cheap enough for every epoch."""
    answers: list[int] = []
    for part in np.array_split(indices, -(-len(indices) // plan.architecture.schedule.part_size)):
        patches = torch.from_numpy(cut_patches(plan.features, part, plan.architecture.windowing.window_frames, 0.5))
        answers += network(patches[:, None].to(best_device()))[0].flatten(1).argmax(1).tolist()
    clips = [plan.features.clips[index] for index in indices]
    return float(np.mean([plan.labels[answer] in clip.labels for answer, clip in zip(answers, clips, strict=True)]))
