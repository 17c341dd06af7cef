"""Standard input, microphones, the command's output and the library call."""

import fcntl
import io
import json
import os
import random
import signal
import subprocess
import tempfile
from datetime import datetime
from subprocess import PIPE

import numpy as np
import pytest
import soundfile

import earmark
from earmark.audio.blocks import to_block
from earmark.audio.live import pipe
from earmark.audio.live.recorder import choose_device
from earmark.store import reading
from earmark.store.database import Store
from tests import sounds
from tests.conftest import EARMARK, free_port, need, wait_until
from tests.live import FROM_STDIN, LISTEN, next_row
from tests.sounds import RATE_HZ


def test_standard_input_gives_the_events_of_a_file_and_keeps_them(model, scene, scene_file, tmp_path):
    command = [*FROM_STDIN, "--store", tmp_path / "site.db", "--name", "porch"]
    rows = list(map(json.loads, subprocess.check_output(command, input=sounds.pcm(scene).tobytes()).splitlines()))
    keys = ("onset", "offset", "label", "score", "peak_db", "leq_db")
    expected = [[getattr(event, key) for key in keys] for event in model.detect(scene_file)]
    assert [(row["state"], row["file"]) for row in rows] == [("start", "porch"), ("end", "porch")] * len(expected)
    assert [[row[key] for key in keys] for row in rows[1::2]] == expected
    for start, end in zip(rows[::2], rows[1::2], strict=True):
        lasted = datetime.fromisoformat(end["offset_time"]) - datetime.fromisoformat(start["onset_time"])
        assert start["onset_time"] == end["onset_time"]
        assert lasted.total_seconds() == pytest.approx(end["offset"] - end["onset"], abs=0.002)
    with Store(tmp_path / "site.db") as store:
        events = reading.events(store, source="porch")
        assert [[getattr(event, key) for key in keys] for event in events] == expected
        assert [event.laeq_db for event in events] == [row["laeq_db"] for row in rows[1::2]]
        assert [(span.onset, span.offset) for span in reading.coverage(store, label="siren")] == [(0, 30)]
        assert sum(row.covered_s for row in reading.levels(store)) == pytest.approx(30, abs=0.05)


def wav_bytes(samples, rate_hz=8000, subtype="PCM_16", container="WAV"):
    soundfile.write(content := io.BytesIO(), samples, rate_hz, subtype, format=container)
    return content.getvalue()


def piped(content, sample_rate=None):
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(content)
        file.seek(0)
        return list(pipe.read_pipe(file.fileno(), sample_rate))


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize(("subtype", "channels"), [("PCM_16", 1), ("PCM_24", 1), ("FLOAT", 2), ("PCM_U8", 3)])
def test_a_wav_header_is_read_and_not_taken_for_samples(container, subtype, channels):
    content = wav_bytes(np.random.default_rng(0).uniform(-1, 1, (40_001, channels)), 8000, subtype, container)
    chunks = piped(content, sample_rate=44_100)
    assert {chunk.sample_rate for chunk in chunks} == {8000}
    expected = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)[0]
    assert np.array_equal(np.concatenate([to_block(chunk.samples) for chunk in chunks]), expected)


def test_a_wav_is_read_past_its_stated_length_but_not_into_its_tags():
    content = wav_bytes(np.zeros(5000))
    for data, counts in [
        (content[:40] + bytes(4) + content[44:], {8000: 5000}),
        (content + bytes(600), {8000: 5300}),
        (content + b"LIST\4\0\0\0INFO", {8000: 5000}),
        (content + wav_bytes(np.zeros(700), 16_000), {8000: 5000, 16_000: 700}),
    ]:
        chunks = piped(data)
        rates = {chunk.sample_rate for chunk in chunks}
        assert {rate: sum(len(one.samples) for one in chunks if one.sample_rate == rate) for rate in rates} == counts


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(100), "--rate"),
        (wav_bytes(np.zeros(100), container="FLAC"), "another format"),
        (wav_bytes(np.zeros(100), subtype="IMA_ADPCM"), "ADPCM"),
        (wav_bytes(np.zeros(100))[:30], "damaged"),
    ],
    ids=["raw", "flac", "adpcm", "cut"],
)
def test_input_that_is_not_samples_is_refused(content, cause):
    with pytest.raises(earmark.AudioError, match=cause):
        piped(content)


class Recorder:
    """Stands in for the clock and for a pipe into which `data` is written, an odd number of bytes at a time."""

    def __init__(self, data, bytes_per_s):
        self.data, self.bytes_per_s = data, bytes_per_s
        self.now_s, self.taken, self.reads, self.slept_s = 0.0, 0, 0, 0.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s, self.slept_s = self.now_s + seconds, self.slept_s + seconds

    def read(self, *_):
        start, self.reads = self.taken, self.reads + 1
        self.taken = max(start + 333, int(self.now_s * self.bytes_per_s) // 333 * 333)
        self.now_s = max(self.now_s, self.taken / self.bytes_per_s)
        return self.data[start : self.taken]


@pytest.mark.parametrize("speed", [1, 100])
def test_tiny_writes_are_gathered_without_delay_or_loss(monkeypatch, speed):
    data = random.Random(0).randbytes(10 * 2 * 16_000)
    source, recorder = pipe.read_pipe(0, 16_000), Recorder(data, speed * 2 * 16_000)
    for module in ("os", "time"):
        monkeypatch.setattr(pipe, module, recorder)
    chunks = [chunk.samples for chunk in source]
    assert b"".join(chunks) == data
    assert max(map(len, chunks)) < 0.2 * 16_000
    assert recorder.reads < 4 * len(chunks) if speed == 1 else recorder.slept_s == 0


def test_a_start_is_told_at_once_and_ctrl_c_closes_it(spawn):
    process = spawn(*FROM_STDIN, stdin=PIPE, stdout=PIPE, bufsize=0)
    process.stdin.write(sounds.pcm(sounds.siren()).tobytes() + b"\0")
    started = next_row(process)
    assert (started["state"], started["label"], started["offset"]) == ("start", "siren", None)
    process.send_signal(signal.SIGINT)
    assert (next_row(process)["state"], process.wait(30)) == ("end", 0)


def test_the_display(scene):
    shown = subprocess.check_output([*FROM_STDIN, "--format", "display"], input=sounds.pcm(scene).tobytes()).decode()
    assert all(text in shown for text in ("siren started", "gun_shot ended after", "[####"))


def test_sigterm_works_while_the_output_is_blocked(spawn, tmp_path):
    unread, output = os.pipe()
    os.write(output, bytes(fcntl.fcntl(output, fcntl.F_GETPIPE_SZ)))
    process = spawn(*FROM_STDIN, "--store", tmp_path / "site.db", stdin=PIPE, stdout=output, stderr=PIPE, bufsize=0)
    process.stdin.write(sounds.pcm(sounds.siren()).tobytes())
    process.terminate()
    assert process.wait(30) == 0
    assert b"last lines are lost" in process.stderr.read()
    with Store(tmp_path / "site.db") as store:
        assert [event.label for event in reading.events(store)] == ["siren"]
    os.close(unread), os.close(output)


def test_an_output_file_is_added_to(tmp_path):
    (tmp_path / "log.jsonl").write_text("{}\n")
    subprocess.run([*LISTEN, "-", "-o", tmp_path / "log.jsonl"], input=wav_bytes(sounds.siren(), RATE_HZ), check=True)
    rows = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert [row.get("state") for row in rows] == [None, "start", "end"]


def test_a_microphone_that_fails_is_tried_again(spawn, siren_file):
    with tempfile.TemporaryDirectory() as home:  # short, since it holds a socket
        env = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/pulse.sock"}
        env |= {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
        modules = [f"module-native-protocol-unix socket={home}/pulse.sock", "module-null-sink sink_name=room"]
        process = None
        for _ in range(2):
            server = spawn(
                need("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={name}" for name in modules), env=env
            )
            wait_until(lambda: subprocess.run(["pactl", "info"], env=env, capture_output=True).returncode == 0)
            if not process:
                assert b"pulse" in subprocess.check_output([*EARMARK, "listen", "--list-devices"], env=env)
                process = spawn(*LISTEN, "pulse", "--labels", "siren", stdout=PIPE, stderr=PIPE, env=env)
            wait_until(lambda: subprocess.check_output(["pactl", "list", "short", "source-outputs"], env=env))
            player = spawn("sh", "-c", 'for _ in 1 2 3 4 5 6; do paplay "$0" || exit; done', siren_file, env=env)
            assert next_row(process)["state"] == "start"
            server.kill(), server.wait(), player.wait()
            assert next_row(process)["state"] == "end"
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=30)[1].decode()
    assert process.returncode == 0
    assert "lost audio" in errors and "audio is back" in errors
    assert all(line.startswith("earmark: warning: pulse: ") for line in errors.splitlines()), errors


def test_a_name_that_windows_lists_once_for_each_host_api_is_one_microphone():
    listed = [("Mic (USB Audio)", 0, 1), ("Speakers (USB Audio)", 0, 0), ("Line", 0, 2), ("Line 2", 0, 2)]
    listed += [("Mic (USB Audio)", 1, 1), ("Mic (USB Audio)", 2, 1), ("Headset", 2, 1)]
    devices = [
        {"index": index, "name": name, "hostapi": host_api, "max_input_channels": channels}
        for index, (name, host_api, channels) in enumerate(listed)
    ]
    assert [choose_device(name, devices, 1) for name in ("usb audio", "Line", "headset", "5")] == [4, 2, 6, 5]
    for name, cause in [("lin", "2 microphones"), ("speakers", "no microphone"), ("1", "no microphone")]:
        with pytest.raises(LookupError, match=cause):
            choose_device(name, devices, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": ["dragon"]}, "dragon"),
        ({"threshold": 2}, "threshold"),
        ({"sample_rate": 5}, "sample rate"),
        ({"channel": 0}, "channel"),
        ({"source": __file__}, "is a file"),
        ({"source": np.zeros(5)}, "Model.stream"),
        ({"source": "file:///a.wav"}, "begins with"),
        ({"source": f"rtsps://127.0.0.1:{free_port()}", "ca_file": __file__}, "not a certificate"),
        ({"mqtt": f"mqtt://127.0.0.1:{free_port()}/a#"}, "%2F"),
        ({"mqtt_ca_file": __file__}, "no broker"),
    ],
)
def test_a_wrong_argument_raises_at_the_call(model, arguments, cause):
    with pytest.raises(earmark.EarmarkError, match=cause):
        earmark.listen(**{"source": "-", "model": model} | arguments)
