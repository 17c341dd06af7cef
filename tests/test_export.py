import ctypes
import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import soxr
from ai_edge_litert.interpreter import Interpreter

from earmark import ModelError
from earmark.audio.blocks import from_array
from earmark.audio.frontend import PAPER_FRONT_END, FrontEnd, log_mel
from earmark.exporting import to_c
from earmark.exporting.layers import int8_layers
from earmark.exporting.quantise import quantise
from earmark.model.file import write_model_file
from earmark.model.head import identity_head
from earmark.model.model import Model
from earmark.training.architectures import ARCHITECTURES
from tests import sounds
from tests.conftest import AWKWARD_LABELS, need

SANITIZED = "CFLAGS=-Werror -Wpedantic -fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def samples(scene):
    return sounds.pcm(soxr.resample(scene, sounds.RATE_HZ, 16_000))


@pytest.fixture
def clips(samples, tmp_path):
    """A siren, a horn, a shot, a short siren, and nothing much, each as raw samples."""
    cut = [
        samples[int(16_000 * start_s) : int(16_000 * end_s)]
        for start_s, end_s in ((4, 8), (12, 16), (17.9, 19), (5, 6.5), (0, 2.5))
    ]
    for number, clip in enumerate(cut):
        clip.tofile(tmp_path / f"{number}.raw")
    return {tmp_path / f"{number}.raw": clip for number, clip in enumerate(cut)}


def make(folder, *arguments):
    done = subprocess.run(
        ["make", "--silent", "-C", folder / "examples", *arguments],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert not re.search(r"\.[ch]:\d+.*warning", done.stderr), done.stderr
    return done.stdout


def run_host(folder, *arguments, **options):
    lines = subprocess.check_output([folder / "examples/host", *arguments], **options).decode().splitlines()
    return [line.split("\t") for line in lines]


def test_c_gives_pythons_answers(cli, model, clips, samples, tmp_path):
    assert "non-commercial" in cli("export", "--to", "c", "-o", tmp_path / "c").out
    make(tmp_path / "c", "host", SANITIZED)
    for row, clip in zip(run_host(tmp_path / "c", *clips), clips.values(), strict=True):
        expected = model.classify(clip, sample_rate=16_000)
        assert (row[0], list(map(float, row[1:]))) == (
            expected.label,
            pytest.approx(list(expected.scores.values()), abs=0.06),
        )
    streamed = np.array([row[2:] for row in run_host(tmp_path / "c", input=samples.tobytes())], float)
    assert np.abs(streamed - model.timeline(samples, sample_rate=16_000).scores[: len(streamed)]).mean() < 0.005
    (tmp_path / "empty.raw").touch()
    assert run_host(tmp_path / "c", tmp_path / "empty.raw")[0][0] == "other"
    unreadable = subprocess.run([tmp_path / "c/examples/host", tmp_path], capture_output=True, text=True)
    assert (unreadable.returncode, unreadable.stdout, unreadable.stderr) == (1, "", f"{tmp_path}: Is a directory\n")


def test_the_cortex_m4_agrees_with_the_host_within_its_budget(cli, clips, tmp_path):
    need("arm-none-eabi-gcc"), need("qemu-system-arm")
    cli("export", "--to", "c", "-o", tmp_path / "c")
    make(tmp_path / "c", "all")
    *labels, instructions, stack = make(tmp_path / "c", "qemu", f"CLIPS={' '.join(map(str, clips))}").splitlines()
    assert labels == [row[0] for row in run_host(tmp_path / "c", *clips)]
    assert 1e6 < int(instructions.split()[-1]) <= 25e6
    assert int(stack.split()[-1]) < 1024
    sizes = subprocess.check_output(["arm-none-eabi-size", tmp_path / "c/examples/cortex_m4.elf"]).splitlines()[1]
    text, data, bss = map(int, sizes.split()[:3])
    assert text + data <= 110_000
    assert data + bss <= 32_000


def test_labels_stay_text_in_c(cli, awkward_model, tmp_path):
    cli("export", awkward_model, "--to", "c", "-o", tmp_path)
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", *tmp_path.glob("*.c"), "-o", tmp_path / "lib.so"],
        check=True,
    )
    name_of = ctypes.CDLL(tmp_path / "lib.so").earmark_label_name
    name_of.restype = ctypes.c_char_p
    assert set(AWKWARD_LABELS) <= {name_of(number).decode() for number in range(10)}


@pytest.mark.parametrize(
    "front_end", [ARCHITECTURES["compact"].front_end, PAPER_FRONT_END, FrontEnd(8000, 256, 100, 40, "power")]
)
def test_the_c_front_end_is_pythons(model, samples, tmp_path, front_end):
    layers = int8_layers(quantise(model.file), model.spec)
    for name, text in to_c.front_end_files(
        replace(model.file, spec=replace(model.spec, front_end=front_end)), layers
    ).items():
        (tmp_path / name).write_text(text)
    frames = sounds.c_frames(tmp_path, samples, front_end.mel_bands)
    expected = log_mel(front_end, from_array(samples, front_end.sample_rate))[: len(frames)]
    assert len(frames) >= len(samples) // front_end.hop_samples - 1
    assert np.abs(frames - expected)[expected > expected.max(axis=1, keepdims=True) - 60].max() < 0.1


@pytest.fixture(scope="module", params=["compact", "paper", "sbcnn"])
def network(request, model, samples, tmp_path_factory):
    """A model file, some patches, and the float scores of those. The paper's networks are untrained."""
    architecture, file = ARCHITECTURES[request.param], model.file
    frames = log_mel(architecture.front_end, from_array(samples, 16_000))
    patches = np.stack([frames[at : at + architecture.windowing.window_frames] for at in range(0, 1100, 110)])
    if request.param != "compact":
        file = sounds.untrained_model(request.param, 3, patches)
    write_model_file(file, path := tmp_path_factory.mktemp("model") / "model.earmark")
    return (
        path,
        patches,
        file.head.scores(
            file.head.window_logits(
                np.concatenate([next(Model(file).scorer.windows([patch])).vectors for patch in patches])
            )
        ),
    )


def test_tflite_runs_in_both_interpreters(cli, network, tmp_path):
    micro = pytest.importorskip("tflite_micro").runtime
    path, patches, expected = network
    assert cli("export", path, "--to", "tflite", "-o", tmp_path / "model.tflite").status == 0
    assert (tmp_path / "model_frontend/earmark_frontend.c").exists()
    full, small = (
        Interpreter(str(tmp_path / "model.tflite")),
        micro.Interpreter.from_file(str(tmp_path / "model.tflite"), arena_size=2**20),
    )
    full.allocate_tensors()
    assert {tensor["dtype"] for tensor in full.get_tensor_details()} == {np.int8, np.int32}
    details = full.get_input_details()[0]
    scale, zero_point = details["quantization"]
    for patch, scores in zip(patches, expected, strict=True):
        quantised = (patch / scale + zero_point).round().astype(np.int8)[None, :, :, None]
        full.set_tensor(details["index"], quantised)
        small.set_input(quantised, 0)
        full.invoke(), small.invoke()
        for output in (full.get_tensor(full.get_output_details()[0]["index"]), small.get_output(0)):
            assert output.ravel() / 256 + 0.5 == pytest.approx(scores, abs=0.08)


@pytest.mark.parametrize(("options", "tolerance"), [([], 1e-4), (["--int8"], 0.08)])
def test_onnx_runs_with_default_settings(cli, network, tmp_path, options, tolerance):
    path, patches, expected = network
    cli("export", path, "--to", "onnx", "-o", tmp_path / "model.onnx", *options)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    scores = np.concatenate([session.run(None, {"frames": patch[None, None]})[0] for patch in patches])
    np.testing.assert_allclose(scores, expected, atol=tolerance)
    assert json.loads(session.get_modelmeta().custom_metadata_map["front_end"])["mel_bands"] == patches.shape[2]


def test_agreement_is_printed_given_data(cli, siren_file, tmp_path):
    (tmp_path / "list.csv").write_text("file,label\nsiren.wav,siren\n")
    assert "100.0% of 1 clips" in cli("export", "--to", "c", "-o", tmp_path / "c", "--data", tmp_path / "list.csv").out


def test_refusals(cli, model, tmp_path):
    patches = replace(
        model.spec, architecture="alexnet", windowing=ARCHITECTURES["alexnet"].windowing, activation_ranges={}
    )
    write_model_file(replace(model.file, spec=patches, head=identity_head(10)), tmp_path / "large")
    cli("export", tmp_path / "large", "--to", "c", "-o", tmp_path / "c").refused("frame by frame")
    cli("export", tmp_path / "large", "--to", "tflite", "-o", tmp_path / "t").refused("too large")
    with pytest.raises(ModelError, match="power of two"):
        to_c.front_end_files(
            replace(model.file, spec=replace(model.spec, front_end=FrontEnd(16_000, 400, 160, 40))), []
        )
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/Makefile").write_text("mine")
    cli("export", "--to", "c", "-o", tmp_path).refused("Makefile", "would be replaced")
    assert not (tmp_path / "earmark.c").exists()
