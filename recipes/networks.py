"""Training networks on one bank of scenes, and reading their weights back from runs/networks/NAME.npz."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from earmark.atomic import replacing
from earmark.data.features import Indices
from earmark.data.splits import apart_from
from earmark.model.file import pack_arrays, unpack_arrays
from earmark.parallel import keep_freed_memory
from earmark.training.architectures import Architecture
from earmark.training.network import Network
from earmark.training.trainer import Plan, SharedStart, train_network
from recipes.corpus import RUNS, Corpus
from recipes.scene_bank import SceneBank


@dataclass(frozen=True)
class Job:
    name: str
    architecture: Architecture
    classes: list[str]
    test_folds: list[str]
    calibrated: bool = False
    """The tuning folds' recorded clips are then kept out too, to calibrate on."""
    seed: int = 0
    recorded_showings: int = 1
    """How many times as often a scene is shown if it holds a recorded clip of UrbanSound8K."""

    @property
    def weights_path(self) -> Path:
        return RUNS / "networks" / f"{self.name}.npz"

    def training(self, corpus: Corpus) -> Indices:
        return corpus.training(self.test_folds, calibrated=self.calibrated)

    def load(self) -> Network:
        network = self.architecture.build(len(self.classes))
        arrays = unpack_arrays(self.weights_path.read_bytes())
        network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
        return network.eval()


def plan_on(bank: SceneBank, corpus: Corpus, job: Job) -> Plan:
    """Its indices count the bank's clips."""
    training, test = (
        np.flatnonzero(np.isin(bank.indices, part)) for part in (job.training(corpus), corpus.in_folds(job.test_folds))
    )
    training = apart_from(bank.waveforms, training, test)
    scenes = bank.scenes.only_of(np.isin(np.arange(len(bank.indices)), training))
    # Rebuilt clips are the majority, and a network that leans on their artefacts misses recorded sounds.
    recorded = np.append((corpus.recorded & (corpus.sets == "urbansound"))[bank.indices], False)
    showings = np.where(recorded[scenes.bank["clips"][scenes.rows]].any(axis=1), job.recorded_showings, 1)
    scenes = replace(scenes, rows=scenes.rows.repeat(showings))
    return Plan(job.architecture, bank.waveforms, training, training[:0], job.seed, scenes=scenes, classes=job.classes)


def train_all(corpus: Corpus, jobs: Sequence[Job], scene_count: int, shared_epochs: int = 0) -> None:
    """The first `shared_epochs` are trained once, without any job's held-out clips. A stopped run resumes."""
    keep_freed_memory()
    bank, shared = SceneBank(corpus, scene_count), None
    if shared_epochs:
        folds = [fold for job in jobs for fold in job.test_folds]
        common = replace(jobs[0], test_folds=folds, calibrated=any(job.calibrated for job in jobs))
        shared = SharedStart(plan_on(bank, corpus, common), shared_epochs, RUNS / "networks" / f"{common.name}-shared")
    for job in jobs:
        network, curves = train_network(plan_on(bank, corpus, job), job.weights_path.with_suffix(""), shared)
        weights = {key: value.contiguous().numpy() for key, value in network.state_dict().items()}
        with replacing(job.weights_path) as partial:
            partial.write_bytes(pack_arrays(weights))
        print(f"{job.name}: the last epoch's loss is {curves[-1]['loss']:.3f}", flush=True)
