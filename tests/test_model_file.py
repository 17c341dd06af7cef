import io
import json
import os
import zipfile
from dataclasses import astuple, replace

import numpy as np
import onnx
import pytest

import earmark
from earmark import limits
from earmark.model.file import pack_arrays, read_model_file, write_model_file
from earmark.model.registry import bundled_names
from tests import sounds
from tests.conftest import ROOT, STORED_MODEL
from tests.sounds import RATE_HZ

ANSWERS_OF_FORMAT_1 = json.loads((ROOT / "tests/stored/format-1.json").read_text())
"""What earmark 0.1.1 said of the generated scene."""


@pytest.fixture(scope="module")
def format_2(model, tmp_path_factory):
    write_model_file(model.file, path := tmp_path_factory.mktemp("format") / "model.earmark")
    return path


def rewritten(source, path, changes):
    """A copy with other members, given as bytes, and other settings."""
    with zipfile.ZipFile(source) as archive:
        members = {name: changes.get(name, archive.read(name)) for name in archive.namelist()}
    settings = json.loads(members["earmark.json"]) | {
        key: value for key, value in changes.items() if key not in members
    }
    with zipfile.ZipFile(path, "w") as copy:
        for name, content in (members | {"earmark.json": json.dumps(settings)}).items():
            copy.writestr(name, content)
    return path


@pytest.mark.parametrize("saved_again", [False, True])
def test_format_1_answers_as_it_did(scene, format_2, saved_again):
    model = earmark.load(format_2 if saved_again else STORED_MODEL)
    for name, threshold in (("events", None), ("weak_events", 0.1)):
        found = [astuple(event)[:6] for event in model.detect(scene, sample_rate=RATE_HZ, threshold=threshold)]
        assert [event[:3] for event in found] == [tuple(event[:3]) for event in ANSWERS_OF_FORMAT_1[name]]
        for event, expected in zip(found, ANSWERS_OF_FORMAT_1[name], strict=True):
            assert event[3] == pytest.approx(expected[3], abs=0.002)
            assert event[4:] == pytest.approx(expected[4:], abs=0.11)
    for start_s, end_s, gain, label, scores in ANSWERS_OF_FORMAT_1["clips"]:
        result = model.classify(scene[start_s * RATE_HZ : end_s * RATE_HZ] * gain, sample_rate=RATE_HZ)
        assert (result.label, list(result.scores.values())) == (label, pytest.approx(scores, abs=1e-3))


def test_a_users_format_1_model_answers_as_it_did():
    model = earmark.load(ROOT / "tests/stored/format-1-own.earmark")
    expected = json.loads((ROOT / "tests/stored/format-1-own.json").read_text())
    for kind, scores in expected.items():
        result = model.classify(sounds.example(kind, np.random.default_rng(99)), sample_rate=16_000)
        assert (result.label, result.scores) == (kind, pytest.approx(scores, abs=1e-3))


def test_the_migrated_encoder_is_sound_onnx_with_a_range_for_each_tensor(model):
    graph = onnx.load_from_string(model.file.encoder)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.output[0] for node in graph.graph.node} == set(model.spec.activation_ranges)
    assert not [tensor.name for tensor in graph.graph.initializer if "head" in tensor.name]


def test_a_format_1_patch_network_keeps_its_scores(tmp_path):
    import onnxruntime

    patch = np.random.default_rng(0).normal(-30, 10, (128, 128)).astype(np.float32)
    file = sounds.untrained_model("sbcnn", 10, [patch])
    graph = onnx.load_from_string(file.encoder)
    graph.graph.node[-1].output[0] = graph.graph.output[0].name = "logits"
    changes = {
        "network.onnx": graph.SerializeToString(),
        "weights.npz": b"",
        "front_end": {"sample_rate": 44_100, "fft_size": 1024, "hop_samples": 1024, "mel_bands": 128},
        "windowing": {"window_frames": 128, "step_frames": 21, "moment_frames": 0},
    }
    model = earmark.load(rewritten(STORED_MODEL, tmp_path / "old", changes))
    (logits,) = onnxruntime.InferenceSession(changes["network.onnx"]).run(None, {"frames": patch[None, None]})
    scores = model.file.head.scores(model.scorer.clip_logits(patch))
    np.testing.assert_allclose(scores, np.exp(logits[0]) / np.exp(logits).sum(), atol=1e-5)
    with pytest.raises(earmark.ModelError, match="whole clips"):
        model.stream(sample_rate=16_000)


def test_fine_tuning_starts_from_the_files_own_scores(model):
    import torch

    from earmark.training.compact import load_compact

    frames = np.random.default_rng(0).normal(-20, 10, (93, 64)).astype(np.float32)
    network = load_compact(model.file, ["new", "Siren", "car horn"]).eval()
    windows, columns = next(model.scorer.windows([frames])), [model.labels.index("siren"), 1]
    window_logits, frame_logits = (part[0, 1:, -1, 0].detach() for part in network(torch.tensor(frames[None, None])))
    np.testing.assert_allclose(window_logits, windows.logits[0, columns], atol=1e-3)
    np.testing.assert_allclose(frame_logits, model.file.head.frame_logits(windows.embeddings)[0, columns], atol=1e-3)


def test_writing_what_was_read_gives_the_same_bytes(format_2, tmp_path):
    write_model_file(read_model_file(format_2), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == format_2.read_bytes()


def test_the_file_decides_the_resampler(model, scene, tmp_path):
    front_end = replace(model.spec.front_end, resampler="ffmpeg_16")
    write_model_file(replace(model.file, spec=replace(model.spec, front_end=front_end)), tmp_path / "other")
    other = earmark.load(tmp_path / "other")
    assert model.spec.front_end.resampler == "soxr_hq"
    assert other.file.encoder_hash != model.file.encoder_hash
    assert other.classify(scene, sample_rate=RATE_HZ) != model.classify(scene, sample_rate=RATE_HZ)


def test_the_bundled_models_are_listed_with_their_credit(cli):
    listed = cli("models", "--format", "json").json
    assert [row["name"] for row in listed] == [item.name for item in earmark.available_models()] == bundled_names()
    for row in listed:
        model = earmark.load(row["name"])
        assert row["labels"] == model.labels
        assert "Salamon" in row["credit"]
        assert "non-commercial" in row["licence"]
        assert b".py" not in model.file.encoder
    assert "siren" in cli("models", "--format", "table").out


def head_of(classes, size):
    shapes = {"window_weights": (classes, 2 * size), "frame_weights": (classes, size)}
    return pack_arrays({name: np.zeros(shapes.get(name, classes)) for name in (*shapes, "window_bias", "frame_bias")})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "newer"),
        ({"format_version": "one"}, "damaged"),
        ({"labels": ["one"]}, "1 labels, 10 outputs"),
        ({"rules": [{"gap_s": None}] * 10}, "damaged"),
        ({"head": {"activation": "relu"}}, "no activation 'relu'"),
        ({"windowing": {"window_frames": 10**9, "step_frames": 0, "embedding_frames": 1}}, "damaged"),
        ({"windowing": {"window_frames": 93, "step_frames": 8, "embedding_frames": 29}}, "does not fit"),
        ({"encoder.onnx": b"junk"}, "damaged"),
        ({"head.npz": b"junk"}, "damaged"),
        ({"head.npz": head_of(10, 64)}, "128 values, not 64"),
    ],
)
def test_bad_contents_are_refused(cli, format_2, siren_file, tmp_path, changes, cause):
    cli("classify", siren_file, "--model", rewritten(format_2, tmp_path / "bad", changes)).refused(cause)


@pytest.mark.parametrize(
    "changes", [{"labels": ["one"]}, {"thresholds": [None] * 10}, {"network.onnx": b"junk"}, {"weights.npz": b""}]
)
def test_bad_contents_of_format_1_are_refused(cli, siren_file, tmp_path, changes):
    cli("classify", siren_file, "--model", rewritten(STORED_MODEL, tmp_path / "bad", changes)).refused("damaged")


def test_a_pickle_in_a_model_is_never_loaded(format_2, tmp_path):
    np.savez(packed := io.BytesIO(), window_weights=np.array([{}]), window_bias=np.zeros(1))
    with pytest.raises(earmark.ModelError, match="weights are damaged"):
        earmark.load(rewritten(format_2, tmp_path / "bad", {"head.npz": packed.getvalue()}))


def test_foreign_files_are_refused(cli, siren_file, tmp_path):
    np.savez(tmp_path / "arrays.npz", np.zeros(3))
    for path in (siren_file, tmp_path / "arrays.npz"):
        cli("classify", siren_file, "--model", path).refused(path, "not an earmark model")
    cli("classify", siren_file, "--model", tmp_path / "absent").refused("No such file")
    os.mkfifo(tmp_path / "pipe")
    cli("classify", siren_file, "--model", tmp_path / "pipe").refused("not a regular file")


def test_a_model_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(earmark.ModelError, match="larger"):
        earmark.load()


def test_a_flipped_bit_is_noticed_or_harmless(model, format_2, tmp_path):
    rng, whole, refusals = np.random.default_rng(0), np.fromfile(format_2, np.uint8), 0
    for at in [*rng.integers(len(whole), size=30), *range(40), *range(-200, 0)]:
        damaged = whole.copy()
        damaged[at] ^= 1 << rng.integers(8)
        damaged.tofile(tmp_path / "model")
        try:
            assert read_model_file(tmp_path / "model").content_hash == model.file.content_hash
        except earmark.ModelError:
            refusals += 1
    assert refusals >= 30
