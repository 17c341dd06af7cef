import json
import zipfile

import numpy as np
import pytest

import earmark
from earmark import limits
from earmark.model.file import BUNDLED_PATH, write_model_file
from tests import sounds
from tests.conftest import ROOT


def rewritten(path, network=None, **changes):
    with zipfile.ZipFile(BUNDLED_PATH) as source, zipfile.ZipFile(path, "w") as copy:
        copy.writestr("earmark.json", json.dumps(json.loads(source.read("earmark.json")) | changes))
        copy.writestr("network.onnx", network or source.read("network.onnx"))
        copy.writestr("weights.npz", b"")
    return path


def test_format_1_opens_and_answers_as_it_did():
    model = earmark.load(ROOT / "tests/stored/format-1.earmark")
    expected = json.loads((ROOT / "tests/stored/format-1.json").read_text())
    for kind, scores in expected.items():
        result = model.classify(sounds.example(kind, np.random.default_rng(99)), sample_rate=16_000)
        assert (result.label, result.scores) == (kind, pytest.approx(scores, abs=1e-3))


def test_writing_what_was_read_gives_the_same_bytes(model, tmp_path):
    write_model_file(model.file, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == BUNDLED_PATH.read_bytes()


def test_the_bundled_model_carries_its_credit_and_no_path(model):
    assert "Salamon" in model.spec.credit
    assert "non-commercial" in model.spec.licence
    assert b".py" not in model.file.network


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "newer"),
        ({"format_version": "one"}, "damaged"),
        ({"labels": ["one"]}, "damaged"),
        ({"thresholds": [None] * 10}, "damaged"),
        ({"windowing": {"window_frames": 10**9, "step_frames": 0}}, "damaged"),
        ({"network": b"junk"}, "damaged"),
    ],
)
def test_bad_contents_are_refused(cli, siren_file, tmp_path, changes, cause):
    cli("classify", siren_file, "--model", rewritten(tmp_path / "bad", **changes)).refused(cause)


def test_foreign_files_are_refused(cli, siren_file, tmp_path):
    np.savez(tmp_path / "arrays.npz", np.zeros(3))
    for path in (siren_file, tmp_path / "arrays.npz"):
        cli("classify", siren_file, "--model", path).refused(path, "not an earmark model")
    cli("classify", siren_file, "--model", tmp_path / "absent").refused("No such file")


def test_a_model_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(earmark.ModelError, match="larger"):
        earmark.load()


def test_a_flipped_bit_is_noticed_or_harmless(model, tmp_path):
    rng, whole, refusals = np.random.default_rng(0), np.fromfile(BUNDLED_PATH, np.uint8), 0
    for at in [*rng.integers(len(whole), size=30), *range(40), *range(-200, 0)]:
        damaged = whole.copy()
        damaged[at] ^= 1 << rng.integers(8)
        damaged.tofile(tmp_path / "model")
        try:
            assert earmark.load(tmp_path / "model").file == model.file
        except earmark.ModelError:
            refusals += 1
    assert refusals >= 30
