"""The optimiser and the shared first epochs that the bundled models are trained with."""

from dataclasses import replace

import numpy as np
import torch

from earmark.data.features import load_features
from earmark.data.layouts import read_data_set
from earmark.training.architectures import ARCHITECTURES
from earmark.training.muon import Muon
from earmark.training.scenes.task import SceneTask
from earmark.training.trainer import Plan, SharedStart, train_network


def test_muon_steps_as_pytorchs_does():
    torch.manual_seed(0)
    for shape in ((6, 20), (20, 6)):
        ours = torch.randn(shape)
        theirs, start = ours.clone(), ours.clone()
        optimisers = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
        optimisers[0].param_groups[0]["lr"] = 0.01
        for _ in range(4):
            ours.grad = torch.randn(shape)
            theirs.grad = ours.grad.clone()
            for optimiser in optimisers:
                optimiser.step()
        assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_a_shared_start_is_trained_once_and_changes_nothing_else(class_folders, tmp_path, monkeypatch):
    monkeypatch.setattr(SceneTask, "steps_per_epoch", 3)
    compact = ARCHITECTURES["compact"]
    compact = replace(compact, schedule=replace(compact.schedule, epochs=3, batch_size=16, muon=True))
    plan = Plan(compact, load_features(read_data_set(class_folders).clips, compact.front_end), np.arange(30), [])
    shared = SharedStart(plan, 2, tmp_path / "shared")
    unbroken, whole_curves = train_network(plan, tmp_path / "whole")
    continued, _ = train_network(plan, tmp_path / "same", shared)
    assert all(map(torch.equal, unbroken.state_dict().values(), continued.state_dict().values(), strict=True))

    written_ns = (shared.folder / "checkpoint.npz").stat().st_mtime_ns
    _, curves = train_network(replace(plan, training=np.arange(0, 30, 2)), tmp_path / "other", shared)
    assert [own == whole for own, whole in zip(curves, whole_curves, strict=True)] == [True, True, False]
    assert (shared.folder / "checkpoint.npz").stat().st_mtime_ns == written_ns
