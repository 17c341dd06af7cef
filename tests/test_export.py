import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

import earmark
from earmark.audio.blocks import from_array
from earmark.audio.frontend import FrontEnd, log_mel
from earmark.exporting.c_front_end import front_end_tables
from earmark.exporting.graph import encoder_graph
from earmark.model.file import write_model_file
from earmark.model.spec import Spec
from earmark.training.architectures import ARCHITECTURES
from earmark.training.compact import wide
from earmark.training.to_onnx import package
from tests import sounds
from tests.conftest import ROOT, STORED_MODEL

DOCUMENTED_OPERATORS = set(re.findall(r"`([A-Z_2]+)`", (ROOT / "docs/export.md").read_text()))


@pytest.fixture(scope="module", params=["compact", "paper", "sbcnn"])
def network(request, model, scene, tmp_path_factory):
    """A model file, some patches, and the float scores of those. The paper's networks are untrained."""
    architecture, file = ARCHITECTURES[request.param], model.file
    frames = log_mel(architecture.front_end, from_array(scene, sounds.RATE_HZ))
    patches = np.stack([frames[at : at + architecture.windowing.window_frames] for at in range(0, 1100, 110)])
    if request.param != "compact":
        file = sounds.untrained_model(request.param, 3, patches)
    write_model_file(file, path := tmp_path_factory.mktemp("model") / "model.earmark")
    vectors = np.concatenate([next(earmark.Model(file).scorer.windows([patch])).vectors for patch in patches])
    return path, patches, file.head.scores(file.head.window_logits(vectors))


def tflite_scores(interpreter, patch):
    details = interpreter.get_input_details()[0]
    scale, zero_point = details["quantization"]
    interpreter.set_tensor(details["index"], (patch / scale + zero_point).round().astype(np.int8)[None, :, :, None])
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).ravel() / 256 + 0.5


def test_tflite_runs_in_both_interpreters(cli, network, tmp_path):
    micro = pytest.importorskip("tflite_micro").runtime
    path, patches, expected = network
    assert cli("export", path, "--to", "tflite", "-o", tmp_path / "model.tflite").status == 0
    full, small = (
        Interpreter(str(tmp_path / "model.tflite")),
        micro.Interpreter.from_file(str(tmp_path / "model.tflite"), arena_size=2**20),
    )
    full.allocate_tensors()
    assert {tensor["dtype"] for tensor in full.get_tensor_details()} == {np.int8, np.int32}
    scale, zero_point = full.get_input_details()[0]["quantization"]
    config = (tmp_path / "model_frontend/earmark_config.h").read_text()
    assert float(re.search(r"INPUT_SCALE (.*)f", config)[1]) == pytest.approx(scale)
    assert f"INPUT_ZERO_POINT ({zero_point})" in config
    assert {operator["op_name"] for operator in full._get_ops_details()} - {"DELEGATE"} <= DOCUMENTED_OPERATORS
    for patch, scores in zip(patches, expected, strict=True):
        assert tflite_scores(full, patch) == pytest.approx(scores, abs=0.08)
        small.set_input((patch / scale + zero_point).round().astype(np.int8)[None, :, :, None], 0)
        small.invoke()
        assert small.get_output(0).ravel() / 256 + 0.5 == pytest.approx(scores, abs=0.08)


@pytest.mark.parametrize(("options", "tolerance"), [([], 1e-4), (["--int8"], 0.08)])
def test_onnx_runs_with_default_settings(cli, network, tmp_path, options, tolerance):
    path, patches, expected = network
    cli("export", path, "--to", "onnx", "-o", tmp_path / "model.onnx", *options)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    scores = np.concatenate([session.run(None, {"frames": patch[None, None]})[0] for patch in patches])
    np.testing.assert_allclose(scores, expected, atol=tolerance)
    assert json.loads(session.get_modelmeta().custom_metadata_map["front_end"])["mel_bands"] == patches.shape[2]


@pytest.mark.parametrize("target", ["c", "onnx", "tflite"])
def test_agreement_is_printed_given_data(cli, siren_file, tmp_path, target):
    (tmp_path / "list.csv").write_text("file,label\nsiren.wav,siren\n")
    printed = cli("export", STORED_MODEL, "--to", target, "-o", tmp_path / "out", "--data", tmp_path / "list.csv").out
    assert "100.0% of 1 clips; accuracy 100.0% against 100.0%" in printed
    assert "non-commercial" in printed


def test_c_and_onnx_need_no_litert_and_leave_logging_alone(tmp_path):
    script = """
import logging, sys, earmark
sys.modules["ai_edge_litert"] = sys.modules["flatbuffers"] = sys.modules["torch"] = None
earmark.export(to="c", output="c")
earmark.export(to="onnx", output="model.onnx", int8=True)
assert not logging.root.handlers
earmark.export(to="tflite", output="model.tflite")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "EarmarkError: this needs ai_edge_litert" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c", "model.onnx"]


def test_a_model_too_large_for_c_still_goes_to_the_other_targets(cli, model, tmp_path):
    patch = np.random.default_rng(0).normal(-40, 10, (93, 64)).astype(np.float32)
    file = package(wide(10), Spec("wide", model.labels, model.spec.front_end, model.spec.windowing), [patch])
    write_model_file(file, tmp_path / "wide")
    for target in ("c", "arduino"):
        cli("export", tmp_path / "wide", "--to", target, "-o", tmp_path / "c").refused("too large", "--to onnx")
    assert not (tmp_path / "c").exists()
    assert cli("export", tmp_path / "wide", "--to", "onnx", "-o", tmp_path / "wide.onnx").status == 0
    scores = onnxruntime.InferenceSession(tmp_path / "wide.onnx").run(None, {"frames": patch[None, None]})[0]
    expected = file.head.scores(next(earmark.Model(file).scorer.windows([patch])).logits)
    np.testing.assert_allclose(scores, expected, atol=1e-5)

    assert any(node.op_type == "Conv" and len(node.input) == 2 for node in encoder_graph(file).graph.node)  # no bias
    assert cli("export", tmp_path / "wide", "--to", "tflite", "-o", tmp_path / "wide.tflite").status == 0
    (interpreter := Interpreter(str(tmp_path / "wide.tflite"))).allocate_tensors()
    assert tflite_scores(interpreter, patch) == pytest.approx(expected[0], abs=0.02)


def test_refusals(cli, network, siren_file, tmp_path):
    path, file = network[0], earmark.load(network[0]).file
    if not file.head.finds_events:
        cli("export", path, "--to", "c", "-o", tmp_path / "c").refused("frame by frame")
    write_model_file(replace(file, spec=replace(file.spec, activation_ranges={})), other := tmp_path / "other")
    cli("export", other, "--to", "tflite", "-o", tmp_path / "t").refused("no int8 form")
    (notes := tmp_path / "notes.txt").write_text("mine")
    for output, cause in ((path, "an input"), (other, "not written"), (notes, "not written"), (siren_file, "audio")):
        before = output.read_bytes()
        cli("export", path, "--to", "onnx", "-o", output).refused(cause)
        assert output.read_bytes() == before
    cli("export", path, "--to", "onnx", "-o", "-").refused("standard output")


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(earmark.EarmarkError, match="no target 'rust'"):
        earmark.export(to="rust", output=tmp_path)
    with pytest.raises(earmark.ModelError, match="power of two"):
        front_end_tables(FrontEnd(16_000, 400, 160, 40, "power"))


def test_a_later_export_replaces_only_what_nobody_edited(cli, awkward_model, tmp_path):
    cli("export", STORED_MODEL, "--to", "arduino", "-o", tmp_path)
    sketch, config = tmp_path / "examples/Esp32I2s/Esp32I2s.ino", tmp_path / "src/earmark_config.h"
    sketch.write_text(mine := sketch.read_text().replace("SCK_PIN = 26", "SCK_PIN = 4"))
    config.write_bytes(config.read_bytes().replace(b"\n", b"\r\n"))  # as Git does on Windows
    assert f"kept {sketch}" in cli("export", awkward_model, "--to", "arduino", "-o", tmp_path).out
    assert sketch.read_text() == mine
    assert "siren" not in config.read_text()

    (tmp_path / "library.properties").unlink()
    for text, cause in (
        (config.read_text() + "#define MINE\n", "was edited"),
        ("#define MINE " + config.read_text(), "was edited"),
        ("/* Written by earmark export. */\n", "comes from earmark 0.1"),
        ("#define MINE\n", "was not written by earmark"),
    ):
        config.write_text(text)
        cli("export", STORED_MODEL, "--to", "arduino", "-o", tmp_path).refused(config, cause)
        assert config.read_text() == text
    assert not (tmp_path / "library.properties").exists()


@pytest.mark.parametrize("target", ["onnx", "tflite"])
def test_a_network_is_replaced_only_while_it_is_unedited(cli, awkward_model, tmp_path, target):
    output = tmp_path / f"model.{target}"
    assert cli("export", awkward_model, "--to", target, "-o", output).status == 0
    assert cli("export", STORED_MODEL, "--to", target, "-o", output).status == 0
    renamed = output.read_bytes().replace(b"siren", b"alarm")
    for content, cause in ((renamed, "was edited"), (earmark.load().file.encoder, "was not written by earmark")):
        output.write_bytes(content)
        cli("export", STORED_MODEL, "--to", target, "-o", output).refused(output, cause)
        assert output.read_bytes() == content


def test_an_archive_is_replaced_only_while_it_is_all_earmarks(cli, tmp_path):
    command = "export", STORED_MODEL, "--to", "arduino", "-o", tmp_path / "earmark.zip"
    assert cli(*command).status == cli(*command).status == 0
    with zipfile.ZipFile(tmp_path / "earmark.zip", "a") as archive:
        archive.writestr("earmark/notes.txt", "mine")
    cli(*command).refused("did not write")
