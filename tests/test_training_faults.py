"""A full disk, Ctrl-C or a kill during training loses nothing and leaves no part of a file."""

import errno
import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from tests.conftest import EARMARK, on_a_full_disk, wait_until


@pytest.fixture
def folder(class_folders, monkeypatch):
    monkeypatch.chdir(class_folders.parent)
    (scratch := class_folders.with_name("scratch")).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    class_folders.with_name("old.earmark").write_text("precious")
    return class_folders.parent


def fill_the_disk_at(monkeypatch, name):
    link = os.link

    def link_unless_full(source, target, **options):
        if name in target.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        link(source, target, **options)

    monkeypatch.setattr(os, "link", link_unless_full)


@pytest.mark.parametrize(
    ("command", "place"), [("train sounds -o old.earmark", "scratch"), ("crossval sounds -o run", "run/cache")]
)
def test_a_full_disk_while_reading_the_data_is_one_line(folder, command, place):
    on_a_full_disk(*command.split()).refused(place, "too large")
    assert (folder / "old.earmark").read_text() == "precious"
    assert [path for part in ("run", "scratch") for path in (folder / part).rglob("*") if path.is_file()] == []


def test_a_full_disk_at_the_end_keeps_the_old_model(cli, folder, monkeypatch):
    fill_the_disk_at(monkeypatch, "old.earmark")
    cli("train", "sounds", "--arch", "sbcnn", "--epochs", 1, "-o", "old.earmark").refused("old.earmark", "No space")
    assert (folder / "old.earmark").read_text() == "precious"
    assert [path.name for path in folder.glob(".*/**/*.*")] == ["checkpoint.npz"]


def test_a_run_outlasts_a_full_disk_at_each_file(cli, folder, monkeypatch):
    command = ["crossval", "sounds", "--arch", "sbcnn", "--epochs", 2, "--folds", 1, "-o"]
    for name in (".frames", ".npz", "settings.json", "checkpoint.npz", "result.json", "summary.json", "curves.png"):
        with monkeypatch.context() as patch:
            fill_the_disk_at(patch, name)
            cli(*command, "run").refused(name, "No space")
        assert list(folder.glob(f"run/**/*{name}*")) == []
    assert cli(*command, "run", "--format", "json").json == cli(*command, "whole", "--format", "json").json


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopped_training_keeps_the_old_model(spawn, folder, number):
    signal_at_first_step = (
        "import signal; from earmark.cli import main; from earmark.training import loop; "
        f"loop._learning_rate = lambda *_: signal.raise_signal({int(number)}); main.entry()"
    )
    process = spawn(
        sys.executable, "-c", signal_at_first_step, "train", "sounds", "--epochs", 1, "-o", "old.earmark", stderr=PIPE
    )
    errors = process.communicate(timeout=120)[1]
    assert (folder / "old.earmark").read_text() == "precious"
    assert [path.name for path in folder.glob(".*")] == [".old.earmark.training"]  # from which it resumes
    if number == signal.SIGKILL:
        assert process.returncode == -number
    else:
        assert (process.returncode, errors) == (130, b"earmark: stopped\n")
    assert [path for path in folder.glob("scratch/**/*") if path.is_file()] == []


def test_a_killed_run_resumes_to_the_same_result(cli, spawn, folder):
    command = ["crossval", "sounds", "--arch", "sbcnn", "--epochs", 12, "--folds", 1, "--format", "json", "-o"]
    process = spawn(*EARMARK, *command, "run")
    wait_until((folder / "run/fold-1/checkpoint.npz").exists)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert cli(*command, "run").json == cli(*command, "whole").json


def test_a_training_that_succeeds_says_nothing_of_its_libraries(folder):
    command = ["train", "sounds", "--arch", "sbcnn", "--epochs", "1", "-o", "quiet.earmark"]
    done = subprocess.run([*EARMARK, *command], capture_output=True, text=True, check=True)
    assert [line for line in done.stderr.splitlines() if not line.startswith("earmark:")] == []
