"""Training several networks at once on one bank of scenes, and reading their weights back.

Training wants a GPU and many cores. It leaves only runs/networks/NAME.npz, so the rest can be done on another machine.
"""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from earmark.atomic import replacing
from earmark.data.features import Indices
from earmark.data.splits import apart_from
from earmark.model.file import pack_arrays, unpack_arrays
from earmark.training.architectures import Architecture
from earmark.training.network import Network
from earmark.training.trainer import Plan, train_network
from recipes.corpus import RUNS, Corpus
from recipes.scene_bank import SceneBank

_plans: dict[str, Plan] = {}  # forked workers inherit them


@dataclass(frozen=True)
class Job:
    name: str
    architecture: Architecture
    classes: list[str]
    test_folds: list[str]
    calibrated: bool = False
    """The tuning folds' recorded clips are then kept out too, to calibrate on."""
    seed: int = 0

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
    return Plan(job.architecture, bank.waveforms, training, training[:0], job.seed, scenes=scenes, classes=job.classes)


def train_all(corpus: Corpus, jobs: Sequence[Job], scene_count: int) -> None:
    """A stopped run resumes, both in mixing and in training."""
    bank = SceneBank(corpus, np.unique(np.concatenate([job.training(corpus) for job in jobs])), scene_count)
    _plans.update({job.name: plan_on(bank, corpus, job) for job in jobs})
    with ProcessPoolExecutor(len(jobs), multiprocessing.get_context("fork")) as pool:
        list(pool.map(_train, _plans, [job.weights_path for job in jobs]))


def _train(name: str, path: Path) -> None:
    torch.set_num_threads(1)
    network, curves = train_network(_plans[name], path.with_suffix(""))
    with replacing(path) as partial:
        partial.write_bytes(
            pack_arrays({key: value.contiguous().numpy() for key, value in network.state_dict().items()})
        )
    print(f"{name}: the last epoch's loss is {curves[-1]['loss']:.3f}", flush=True)
