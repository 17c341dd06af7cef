import ctypes
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soxr

import earmark
from earmark.audio.blocks import from_array
from earmark.audio.frontend import PAPER_FRONT_END, STREAMING_FRONT_END, FrontEnd, log_mel
from earmark.exporting.c_front_end import front_end_files
from earmark.exporting.graph import encoder_graph, set_weights, weights_of
from earmark.exporting.to_c import c_library
from earmark.model.rules import Rule
from tests import sounds
from tests.conftest import AWKWARD_LABELS, ROOT, need
from tests.devices import c_events, c_frames, count_matches, make, run_cortex_m4, run_host

SANITIZED = "CFLAGS=-O1 -Werror -Wpedantic -fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def samples(scene):
    return sounds.pcm(soxr.resample(scene, sounds.RATE_HZ, 16_000))


@pytest.fixture(scope="module")
def library(model, tmp_path_factory):
    earmark.export(model, to="c", output=(folder := tmp_path_factory.mktemp("c")))
    make(folder, "host")
    return folder


@pytest.fixture
def clips(samples, tmp_path):
    """A siren, a horn, a shot, a short siren, and nothing much, each as raw samples."""
    spans_s = ((4, 8), (12, 16), (17.9, 19), (5, 6.5), (0, 2.5))
    cut = [samples[int(16_000 * start_s) : int(16_000 * end_s)] for start_s, end_s in spans_s]
    for number, clip in enumerate(cut):
        clip.tofile(tmp_path / f"{number}.raw")
    return {tmp_path / f"{number}.raw": clip for number, clip in enumerate(cut)}


def test_c_labels_clips_as_classify_does(model, library, clips, tmp_path):
    for row, clip in zip(run_host(library, *clips), clips.values(), strict=True):
        expected = model.classify(clip, sample_rate=16_000)
        assert row[0] == expected.label
        assert list(map(float, row[1:])) == pytest.approx(list(expected.scores.values()), abs=0.02)
    (tmp_path / "empty.raw").touch()
    assert run_host(library, tmp_path / "empty.raw")[0][0] == "other"
    unreadable = subprocess.run([library / "examples/host", tmp_path], capture_output=True, text=True)
    assert (unreadable.returncode, unreadable.stdout, unreadable.stderr) == (1, "", f"{tmp_path}: Is a directory\n")


@pytest.mark.parametrize("level_dbfs", [0, -20, -60, -75, -95])
def test_c_scores_and_events_are_pythons_at_any_level(model, library, samples, level_dbfs):
    """At 0 dBFS the audio is clipped nearly to a square wave, and at -95 it is nearly digital silence."""
    heard = sounds.pcm(samples / samples.std() * 10 ** (level_dbfs / 20))
    scores = np.array([row[2:] for row in run_host(library, input=heard.tobytes())], float)
    expected = model.timeline(heard, sample_rate=16_000).scores
    assert len(scores) >= len(expected) - 1
    assert np.abs(scores - expected[: len(scores)]).max() < 0.03
    events, found = list(model.detect(heard, sample_rate=16_000)), c_events(library, heard)
    assert count_matches(events, found, model.spec.step_s) == len(events) == len(found)
    assert bool(events) == (level_dbfs > -80)


def test_the_manuals_loop_tells_of_each_start_and_end(library, samples, tmp_path):
    firmware = """
#include <stdio.h>
#include <stdlib.h>
static short next_sample(void) { short sample; if (!fread(&sample, 2, 1, stdin)) exit(0); return sample; }
static void report(const char *label, int ended, long long onset_ms, long long offset_ms) {
    printf("%s %.3f %.3f %s\\n", ended ? "end" : "start", onset_ms / 1e3, offset_ms / 1e3, label);
}
"""
    loop = re.search(r"```c\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)[1]
    (source := tmp_path / "main.c").write_text(firmware + loop + "int main(void) { find_sounds(); }")
    subprocess.run(["cc", "-I", library, source, *library.glob("earmark*.c"), "-o", tmp_path / "main"], check=True)
    heard = np.concatenate([samples, samples[:32_000]]).tobytes()
    told = [line.split() for line in subprocess.check_output(tmp_path / "main", input=heard).decode().splitlines()]
    assert told == [row[:3] + row[4:] for row in run_host(library, "--events", input=heard)] != []


def test_c_follows_any_rules_in_streams_of_any_length(model, samples, tmp_path):
    """Python runs the library's own rounded weights here, so the times must be the very same."""
    rng = np.random.default_rng(0)
    rules = [
        Rule(0.3, rng.uniform(0.01, 0.3), rng.uniform(0, 2), rng.uniform(0, 1), rng.uniform(0.2, 1), -90, evidence_s)
        for evidence_s in [None, 0.01, 0.03, 0.2, None] * 2
    ]
    file = replace(model.file, rules=(*rules[:-1], Rule(event_threshold=0)))
    earmark.export(earmark.Model(file), to="c", output=tmp_path)
    make(tmp_path, "host", SANITIZED)
    rounded, totals = earmark.Model(c_library(file).stand_in), np.zeros(3)
    for size in (1, 371, 1488, 1489, 4464, 8183, 8184, 8440, 9672, *rng.integers(10_000, 100_000, 8)):
        heard = samples[(start := rng.integers(len(samples) - size)) : start + size]
        events, found = list(rounded.detect(heard, sample_rate=16_000)), c_events(tmp_path, heard)
        totals += len(events), len(found), count_matches(events, found, 0)
    assert totals[0] == totals[1] == totals[2] >= 30
    assert c_events(tmp_path, samples[:0]) == []


def test_shared_errors_beat_rounding_to_the_nearest(model, samples):
    graph = encoder_graph(model.file)
    for name in (node.input[1] for node in graph.graph.node if node.op_type == "Conv"):
        if (weights := weights_of(graph.graph, name)).shape[1] > 1:
            steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127
            set_weights(graph.graph, name, (weights / steps).round() * steps)
    exact, shared, nearest = (
        earmark.Model(file).scorer.steps(log_mel(file.spec.front_end, from_array(samples, 16_000))).logits
        for file in (model.file, c_library(model.file).stand_in, replace(model.file, encoder=graph.SerializeToString()))
    )
    assert np.abs(shared - exact).mean() < 0.6 * np.abs(nearest - exact).mean()


def test_the_cortex_m4_keeps_its_budget_and_every_processor_gives_the_same_bits(clips, samples, tmp_path):
    for program in ("arm-none-eabi-gcc", "qemu-system-arm", "riscv64-unknown-elf-gcc", "qemu-riscv32"):
        need(program)
    state_bytes = earmark.export(to="c", output=(folder := tmp_path / "c")).ram_bytes
    samples.tofile(tmp_path / "scene.raw")
    jobs = f"CLIPS={' '.join(map(str, list(clips)[:3]))}", f"STREAMS={tmp_path / 'scene.raw'}"
    lines, costs = run_cortex_m4(folder, *jobs)
    assert 1e6 < costs["instructions_per_second_of_audio"] <= 12e6
    assert costs["flash_bytes"] <= 110_000
    assert costs["ram_bytes"] <= 24_000
    assert costs["stack_bytes"] < 768
    symbols = subprocess.check_output(["arm-none-eabi-nm", "-S", folder / "examples/cortex_m4.elf"], text=True)
    assert int(re.search(r"(\w+) b state\n", symbols)[1], 16) == pytest.approx(state_bytes, abs=16)

    make(folder, "host")
    assert lines[:3] == [row[0] for row in run_host(folder, *list(clips)[:3])]
    assert [line.split("\t")[::3] for line in lines[3:-1]] == [
        row[::4] for row in run_host(folder, "--events", input=samples.tobytes())
    ]
    assert len(lines) > 5
    assert lines[-1].startswith("checksum")
    plain_lines, plain_costs = run_cortex_m4(folder, *jobs, "TARGET_FLAGS=-DEARMARK_PLAIN_C")
    assert plain_costs["instructions_per_second_of_audio"] > 15e6
    assert lines == plain_lines == make(folder, "qemu-riscv32", *jobs).splitlines()


def test_labels_stay_text_in_c(cli, awkward_model, tmp_path):
    cli("export", awkward_model, "--to", "c", "-o", tmp_path)
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", *tmp_path.glob("*.c"), "-o", tmp_path / "lib.so"],
        check=True,
    )
    name_of = ctypes.CDLL(tmp_path / "lib.so").earmark_label_name
    name_of.restype = ctypes.c_char_p
    assert set(AWKWARD_LABELS) <= {name_of(number).decode() for number in range(10)}


@pytest.mark.parametrize("front_end", [STREAMING_FRONT_END, PAPER_FRONT_END, FrontEnd(8000, 256, 100, 40, "power")])
def test_the_c_front_end_is_pythons(model, samples, tmp_path, front_end):
    for name, text in front_end_files(replace(model.file, spec=replace(model.spec, front_end=front_end))).items():
        (tmp_path / name).write_text(text)
    frames = c_frames(tmp_path, samples, front_end.mel_bands)
    expected = log_mel(front_end, from_array(samples, front_end.sample_rate))[: len(frames)]
    assert len(frames) >= len(samples) // front_end.hop_samples - 1
    assert np.abs(frames - expected)[expected > expected.max(axis=1, keepdims=True) - 60].max() < 0.01


@pytest.fixture(scope="module")
def arduino(model, tmp_path_factory):
    """The library as the IDE unpacks it, compiled as the cores do: for size, and with an unsigned char."""
    earmark.export(model, to="arduino", output=(archive := tmp_path_factory.mktemp("arduino") / "library.zip"))
    shutil.unpack_archive(archive, archive.parent)
    folder = archive.parent / "earmark"
    subprocess.run(
        ["cc", "-c", "-std=gnu11", "-Os", "-funsigned-char", *folder.glob("src/*.c")], cwd=folder, check=True
    )
    return folder


def test_the_arduino_library_has_every_required_property(arduino):
    properties = dict(line.split("=", 1) for line in (arduino / "library.properties").read_text().splitlines()[1:])
    assert {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"} <= set(properties)
    assert (arduino / "src" / properties["includes"]).exists()


@pytest.mark.parametrize(("sketch", "core"), [("Nano33BleSense", 4), ("Esp32I2s", 2), ("Esp32I2s", 3)])
def test_each_sketch_prints_the_events_that_its_microphone_hears(arduino, library, samples, tmp_path, sketch, core):
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-DESP_ARDUINO_VERSION_MAJOR={core}", "-I", arduino / "src"]
    flags += ["-I", ROOT / "tests/arduino", ROOT / "tests/arduino/main.cpp", *arduino.glob("*.o")]
    source = arduino / f"examples/{sketch}/{sketch}.ino"
    subprocess.run([need("g++"), *flags, "-x", "c++", source, "-o", tmp_path / "sketch"], check=True)
    heard = np.concatenate([samples, samples[:32_000]])
    sent = heard.astype("<i4") << 14 if sketch == "Esp32I2s" else heard
    rows = [
        line.split("\t")
        for line in subprocess.check_output(tmp_path / "sketch", input=sent.tobytes()).decode().splitlines()
    ]
    expected = run_host(library, "--events", input=heard.tobytes())
    assert [row[::2] for row in rows] == [row[::4] for row in expected] != []
    times_s = [float(row[2 if row[0] == "end" else 1]) for row in expected]
    assert [float(row[1].split()[0]) for row in rows] == pytest.approx(times_s, abs=0.006)
