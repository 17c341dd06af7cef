"""No fault while writing may lose what was there, or leave a part of something."""

import contextlib
import csv
import os
import shutil
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

import earmark
from earmark.model.model import Model
from earmark.model.registry import bundled_path
from earmark.parallel import core_count
from tests.conftest import EARMARK, STORED_MODEL, on_a_full_disk, wait_until

WRITERS = {
    "out.csv": "classify scene.wav -o",
    "out.txt": "detect scene.wav --format raven -o",
    "out.html": "detect scene.wav --report",
    "out.png": "plot scene.wav -o",
    "out.onnx": "export --to onnx -o",
    "out.json": "evaluate list.csv -o",
}


@pytest.fixture
def folder(scene_file, monkeypatch):
    monkeypatch.chdir(scene_file.parent)
    scene_file.with_name("list.csv").write_text("file,label\nscene.wav,siren\n")
    return scene_file.parent


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_output(folder, name):
    if name == "out.onnx":  # only an export is ever replaced by one
        earmark.export(STORED_MODEL, to="onnx", output=name)
    else:
        (folder / name).write_text("precious")
    before = (folder / name).read_bytes(), sorted(folder.iterdir())
    on_a_full_disk(*WRITERS[name].split(), name).refused("disk may be full" if name == "out.html" else "too large")
    assert ((folder / name).read_bytes(), sorted(folder.iterdir())) == before


@pytest.mark.parametrize(
    "command", [*WRITERS.values(), "train list.csv -o", "crossval list.csv -o", "export --to c -o"]
)
def test_an_output_that_cannot_be_written_is_refused(cli, folder, command):
    cli(*command.split(), "scene.wav/out.png").refused("cannot write")


@pytest.mark.parametrize(
    "command",
    [
        "classify scene.wav -o link",
        "classify link -o scene.wav",
        "classify list.csv -o scene.wav",
        "classify scene.wav --model model -o model",
        "detect . --report scene.wav",
        "evaluate list.csv -o list.csv",
        "train list.csv --from model -o model",
        "export model --to onnx -o model",
        "inspect model -o model",
    ],
)
def test_an_output_never_replaces_an_input(cli, folder, command):
    (folder / "link").symlink_to("scene.wav")
    shutil.copy(bundled_path("default"), "model")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    cli(*command.split()).refused("name another output")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_private_output_stays_private(cli, folder, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # as a system without it reads the flag
    (output := folder / "out.csv").touch(0o600)
    cli("detect", "scene.wav", "-o", output)
    assert (output.stat().st_mode & 0o777, "siren" in output.read_text(), list(folder.glob(".*"))) == (0o600, True, [])


def test_nothing_is_stored_behind_the_users_back(folder):
    """ONNX Runtime's telemetry would leave a device ID and its queue of reports."""
    (home := folder / "home").mkdir()
    program = "import earmark; earmark.load().classify('scene.wav')"
    subprocess.run([sys.executable, "-c", program], env={"HOME": home, "TMPDIR": home}, check=True)
    assert list(home.iterdir()) == []


def test_a_run_in_which_every_file_fails_keeps_the_old_output(cli, folder):
    (folder / "out.csv").write_text("precious")
    cli("classify", "absent.wav", "-o", "out.csv").refused("absent.wav")
    assert (folder / "out.csv").read_text() == "precious"


def is_writing(process, folder):
    """Whether it holds a nameless file in `folder`, and is past setting that up."""
    with contextlib.suppress(FileNotFoundError), os.scandir(f"/proc/{process.pid}/fd") as links:
        return sum(os.readlink(link).startswith(f"{folder}/#") for link in links) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["classify", "detect"])
def test_being_stopped_keeps_the_old_output(spawn, folder, command, number):
    for copy in range(2000):
        os.link("scene.wav", f"{copy}.wav")
    (folder / "out.csv").write_text("precious")
    process = spawn(*EARMARK, command, ".", "-o", "out.csv", stderr=PIPE)
    wait_until(lambda: is_writing(process, folder) and len(os.listdir(f"/proc/{process.pid}/task")) > 1)
    process.send_signal(number)
    errors = process.communicate(timeout=60)[1]
    assert ((folder / "out.csv").read_text(), list(folder.glob(".*"))) == ("precious", [])
    if number != signal.SIGKILL:
        assert (process.returncode, errors) == (130, b"earmark: stopped\n")


@pytest.mark.skipif(core_count() == 1, reason="one core needs no workers")
def test_a_worker_that_dies_is_one_line_and_keeps_the_old_output(cli, folder, monkeypatch):
    for copy in range(300):
        os.link("scene.wav", f"{copy}.wav")
    (folder / "out.csv").write_text("precious")
    monkeypatch.setattr(Model, "classify", lambda *_, **__: signal.raise_signal(signal.SIGKILL))
    cli("classify", ".", "-o", "out.csv").refused("worker process died")
    assert (folder / "out.csv").read_text() == "precious"


def test_ctrl_c_while_a_library_loads_is_a_stop_too(cli, folder, monkeypatch):
    class Interrupted:
        def __set_name__(self, owner, name):  # Python 3.11 wraps what this raises in a RuntimeError
            raise KeyboardInterrupt

    monkeypatch.setattr("earmark.api.classify.load", lambda _: type("Loading", (), {"part": Interrupted()}))
    cli("classify", "scene.wav").refused("stopped")


def test_a_closed_pipe_is_quiet_and_a_full_one_is_a_line(spawn, folder):
    process = spawn(*EARMARK, "detect", "scene.wav", stdout=PIPE, stderr=PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("/dev/full", "w") as full:
        done = subprocess.run([*EARMARK, "detect", "scene.wav"], stdout=full, stderr=PIPE)
    assert (done.returncode, done.stderr) == (1, b"earmark: No space left on device\n")


@pytest.mark.parametrize(("format_name", "separator"), [("csv", ","), ("dcase", "\t"), ("raven", "\t")])
def test_names_stay_text_in_a_spreadsheet(cli, folder, awkward_model, format_name, separator):
    os.rename("scene.wav", "=cmd|x\t\n.wav")
    rows = list(
        csv.reader(
            cli("detect", ".", "--model", awkward_model, "--format", format_name).out.splitlines(), delimiter=separator
        )
    )
    assert len({len(row) for row in rows}) == 1
    assert any("'=1+1" in row for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_plot_draws_any_name_and_one_clip_per_class(cli, class_folders, folder):
    os.rename("scene.wav", "$x^$ \\.wav")
    assert cli("plot", "$x^$ \\.wav", "-o", "one.png").status == 0
    cli("plot", class_folders, "--per-class", "--paper", "-o", "classes.svg")
    assert all(f"<!-- {kind} -->" in (folder / "classes.svg").read_text() for kind in ("beeps", "knocks", "warble"))
