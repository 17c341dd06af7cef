import numpy as np
import pytest
import torch

from earmark.model.scorer import Scorer
from earmark.model.spec import Spec
from earmark.training.architectures import ARCHITECTURES
from earmark.training.baselines.paper_networks import MAX_NORM
from earmark.training.cost import measure_cost
from earmark.training.to_onnx import package

TABLES = {
    "paper": [
        ("126x126x20", 200, 158_760),
        ("124x124x20", 3620, 153_760),
        ("31x62x20", 0, 0),
        ("29x60x40", 7240, 17_400),
        ("27x58x40", 14_440, 15_660),
        ("6x29x40", 0, 0),
        ("4x27x40", 14_440, 1080),
        ("2x25x40", 14_440, 500),
        ("64", 128_064, 128_064),
        ("10", 650, 650),
    ],
    "sbcnn": [
        ("124x124x24", 624, 399_776),
        ("31x62x24", 0, 0),
        ("27x58x48", 28_848, 40_716),
        ("6x29x48", 0, 0),
        ("2x25x48", 57_648, 1300),
        ("64", 153_664, 153_664),
        ("10", 650, 650),
    ],
}


@pytest.mark.parametrize(("name", "macs"), [("paper", 95_693_520), ("sbcnn", 57_360_640)])
def test_inspect_gives_the_papers_tables(cli, name, macs):
    cost = cli("inspect", name, "--format", "json").json
    assert [(layer["output"], layer["parameters"], layer["paper_macs"]) for layer in cost["layers"]] == TABLES[name]
    assert cost["macs"] == macs


def test_inspect_gives_the_papers_savings_beside_the_true_one(cli):
    assert "-24.16% +66.83% -20.17%" in " ".join(cli("inspect", "paper", "--format", "table").out.split())
    cli("inspect", "resnet").refused("googlenet")


def test_the_bundled_model_is_within_its_budget(cli):
    cost = cli("inspect", "default", "--format", "json").json
    assert cost["parameters"] <= 91_547
    one, two = (measure_cost(ARCHITECTURES["compact"], 10, frames).macs for frames in (128, 256))
    assert cost["macs"] == one < two - one <= 16e6  # a running stream has no edges, and costs more than a patch


def test_parameters_of_the_large_networks():
    assert measure_cost(ARCHITECTURES["piczak"], 10).parameters == 29_134_090
    two_more_input_channels = 2 * 96 * 11 * 11
    assert measure_cost(ARCHITECTURES["alexnet"], 1000).parameters + two_more_input_channels == 62_378_344


def test_max_norm_holds():
    network = ARCHITECTURES["paper"].build(10)
    dense = network.layers[-4].weight
    dense.data *= 100
    network.constrain()
    assert dense.norm(dim=1).tolist() == pytest.approx([MAX_NORM] * 64, rel=1e-4)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_model_scores_each_window_as_pytorch_does(name):
    architecture = ARCHITECTURES[name]
    size, step = architecture.windowing.window_frames, architecture.windowing.step_frames
    network = architecture.build(2).eval()
    spec = Spec(name, ["a", "b"], architecture.front_end, architecture.windowing)
    scorer = Scorer(package(network, spec))
    frames = (
        np.random.default_rng(0).normal(-30, 10, (size + 2 * step + 1, spec.front_end.mel_bands)).astype(np.float32)
    )
    with torch.no_grad():
        expected = [network(torch.tensor(frames[None, None, at * step :][:, :, :size]))[0].flatten() for at in range(3)]
    logits = np.concatenate([part.logits for part in scorer.windows(np.array_split(frames, 30))])
    np.testing.assert_allclose(logits, torch.stack(expected), atol=1e-3)
