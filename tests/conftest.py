import csv
import io
import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import pytest
import soundfile

import earmark
from earmark.audio import frontend
from earmark.cli.main import main
from earmark.model.file import write_model_file
from scripts import make_scene
from tests import sounds

ROOT = Path(__file__).parents[1]
STORED_MODEL = ROOT / "tests/stored/format-1.earmark"
"""The model that 0.1.1 bundled. Its scores never change."""
EARMARK = [sys.executable, "-m", "earmark"]
AWKWARD_LABELS = ["=1+1", '"; */ ??/ \\', "</script><img src=x onerror=alert(1)>", "a/+/#", "Säge\t犬\n%s $x^$"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        assert self.status != 0
        assert len(self.err.splitlines()) == 1, self.err
        assert all(str(word) in self.err for word in words), self.err


@pytest.fixture(autouse=True)
def own_environment():
    """A Dask cluster sets OMP_NUM_THREADS for good, and programs of later tests would round unlike this process."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        capfd.readouterr()
        handler = signal.getsignal(signal.SIGTERM)
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        signal.signal(signal.SIGTERM, handler)
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts programs, and ends them after the test."""
    started = []

    def start(*command, **options):
        # A test runner that was started in the background would hand on an ignored SIGINT.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        started.append(subprocess.Popen([str(part) for part in command], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def model():
    return earmark.load(STORED_MODEL)


@pytest.fixture(scope="session")
def awkward_model(model, tmp_path_factory):
    """A model with a label that is dangerous somewhere in place of `siren` and of four others."""
    path = tmp_path_factory.mktemp("awkward") / "model.earmark"
    labels = model.labels
    for name, label in zip(("siren", "drilling", "car_horn", "gun_shot", "dog_bark"), AWKWARD_LABELS, strict=True):
        labels[labels.index(name)] = label
    write_model_file(replace(model.file, spec=replace(model.spec, labels=labels)), path)
    return path


@pytest.fixture(scope="session")
def scene():
    return make_scene.scene()


@pytest.fixture
def scene_file(scene, tmp_path):
    soundfile.write(tmp_path / "scene.wav", sounds.pcm(scene), sounds.RATE_HZ)
    return tmp_path / "scene.wav"


@pytest.fixture
def siren_file(tmp_path):
    soundfile.write(tmp_path / "siren.wav", sounds.siren(), sounds.RATE_HZ)
    return tmp_path / "siren.wav"


@pytest.fixture
def class_folders(tmp_path):
    return sounds.write_class_folders(tmp_path / "sounds")


@pytest.fixture
def other_rounding(monkeypatch):
    """Frames come out slightly different, as they do on another processor."""
    window = frontend.hann_window
    monkeypatch.setattr(frontend, "hann_window", lambda front_end: window(front_end) * 1.0001)


def on_a_full_disk(*arguments):
    """Runs earmark where no file can grow past 100 bytes."""
    done = subprocess.run(
        [*EARMARK, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert done.returncode == 1, done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


def need(program):
    path = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed; see .ci/run")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
