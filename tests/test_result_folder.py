"""`detect -o FOLDER/`: resuming, and losing nothing."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import sed_eval
import soundfile
import soxr

import earmark
from earmark.api.detect_job import DetectJob
from earmark.sinks.folder import path_below, shared_parts
from tests import sounds
from tests.conftest import EARMARK, ROOT, STORED_MODEL, wait_until
from tests.sounds import RATE_HZ

OLD_NAME = "20260907_220000.wav"
OLD_RESULTS = {
    "raven": ".Table.1.selections.txt",
    "csv": ".csv",
    "dcase": ".tsv",
    "table": ".table.txt",
    "json": ".json",
}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    (tmp_path / "project/card").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def read(monkeypatch):
    """The files that are analysed."""
    paths, call = [], DetectJob.__call__
    monkeypatch.setattr(DetectJob, "__call__", lambda job, path: paths.append(path) or call(job, path))
    return paths


@pytest.fixture
def run(cli):
    return lambda *options: cli("detect", "card", "-o", "results/", "--model", STORED_MODEL, *options)


@pytest.fixture
def old_folder(scene):
    shutil.copytree(ROOT / "tests/stored/results-0.1.1", "results")
    for name in (OLD_NAME, "take.wav"):
        soundfile.write(f"card/{name}", sounds.pcm(scene), RATE_HZ)
        os.utime(f"card/{name}", (1_788_818_430,) * 2)


def results_in(folder="results"):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if is_result(path)}


def is_result(path):
    return path.is_file() and not any(part.startswith(".") for part in path.parts[-2:])


def edit(path):
    Path(path).write_text(Path(path).read_text().replace("car_horn", "bus_horn"))


@pytest.fixture
def archive(scene, tmp_path):
    for site in range(6):
        (folder := tmp_path / f"archive/site{site}").mkdir(parents=True)
        soundfile.write(
            folder / "night.wav", np.tile(soxr.resample(np.roll(scene, site * 9999), RATE_HZ, 8000), 20), 8000
        )
    return tmp_path / "archive"


def test_a_killed_archive_run_resumes(cli, spawn, archive, tmp_path, read):
    cli("detect", archive, "-o", f"{tmp_path}/whole/")
    whole = results_in(tmp_path / "whole")
    assert sorted(whole) == [f"site{site}/night.wav.csv" for site in range(6)]
    process = spawn(*EARMARK, "detect", archive, "-o", f"{tmp_path}/broken/")
    wait_until(lambda: results_in(tmp_path / "broken"))
    process.kill()
    process.wait()
    assert results_in(tmp_path / "broken").items() <= whole.items()
    cli("detect", archive, "-o", tmp_path / "broken")
    assert results_in(tmp_path / "broken") == whole

    read.clear()
    (archive / "site3/night.wav").touch()
    cli("detect", archive, "-o", tmp_path / "broken")
    assert read == [archive / "site3/night.wav"]


def test_one_name_in_two_runs_is_kept_apart(cli, siren_file, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for path in (siren_file, shutil.copy(siren_file, tmp_path / "elsewhere"), siren_file):
        cli("detect", path, "-o", f"{tmp_path}/out/")
    assert len(set(results_in(tmp_path / "out").values())) == len(results_in(tmp_path / "out")) == 2


def test_an_edited_result_survives_every_later_run(run, scene_file, read):
    shutil.copy(scene_file, "card")
    run("--format", "raven")
    edit("results/scene.wav.Table.1.selections.txt")
    edited = results_in()
    assert run("--format", "raven", "--report", "page.html").err == ""
    assert len(read) == 1
    assert "was edited" in run("--format", "raven", "--labels", "siren").err
    assert results_in() == edited
    os.remove("results/scene.wav.Table.1.selections.txt")
    run("--format", "raven", "--labels", "siren")
    assert [text.count("\n") for text in results_in().values()] == [3]


def test_a_second_card_with_the_same_names_keeps_the_first_cards_results(run, scene):
    for samples in (scene, np.roll(scene, RATE_HZ), scene):
        soundfile.write("card/REC001.WAV", samples, RATE_HZ)
        os.utime("card/REC001.WAV", (0, 0))
        run()
    assert sorted(results_in()) == ["REC001.WAV.2.csv", "REC001.WAV.csv"]
    assert len(set(results_in().values())) == 2


@pytest.mark.parametrize("move", [shutil.move, lambda *paths: shutil.copytree(*paths, copy_function=shutil.copy)])
def test_a_moved_project_doubles_nothing(run, scene_file, tmp_path, read, move):
    shutil.copy(scene_file, "card")
    run()
    before = results_in()
    os.chdir(move(tmp_path / "project", tmp_path / "elsewhere"))
    run()
    assert (results_in(), len(read)) == (before, 1)


def test_runs_at_the_same_time_lose_nothing(model):
    for index in range(40):
        Path(f"card{index % 4}").mkdir(exist_ok=True)
        soundfile.write(f"card{index % 4}/{index // 4}.wav", np.full(800, index / 100), 8000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda card: earmark.detect(f"card{card}", model=model, output="results/"), range(4)))
    assert len(results_in()) == 40


def test_a_damaged_store_is_one_line_and_without_it_no_result_is_doubled(run, scene_file):
    shutil.copy(scene_file, "card")
    run()
    before = results_in()
    os.truncate("results/.earmark/store.db", 5000)
    run().refused("store.db")
    os.remove("results/.earmark/store.db")
    assert (run().status, results_in()) == (0, before)


def test_the_longest_names_get_results_of_their_own(run, siren_file):
    for ending in "ab":
        shutil.copy(siren_file, f"card/{'é' * 125}{ending}.wav")
    assert (run("--format", "raven").status, len(results_in())) == (0, 2)


def test_recordings_on_two_windows_drives():
    paths = [PureWindowsPath("C:/birds/a.wav"), PureWindowsPath("D:/birds/a.wav")]
    assert [Path(path_below(path, shared_parts(paths))).parts for path in paths] == [
        ("C", "birds", "a.wav"),
        ("D", "birds", "a.wav"),
    ]


def test_sed_eval_loads_dcase_results_as_they_are_named(run, scene_file):
    shutil.copy(scene_file, "card")
    run("--format", "dcase")
    assert [len(sed_eval.io.load_event_list(f"results/{name}")) for name in results_in()] == [4]


@pytest.mark.usefixtures("old_folder")
def test_a_folder_of_version_0_1_resumes(run, read):
    before = results_in()
    run()
    assert (read, results_in()) == ([], before)
    assert len(list(Path("results/.earmark").glob("*.json"))) == 4  # those of the other formats wait their turn


@pytest.mark.usefixtures("old_folder")
@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("format_name", OLD_RESULTS)
def test_other_options_replace_only_what_version_0_1_wrote(run, format_name, is_edited):
    os.remove("card/take.wav")
    result = Path("results", OLD_NAME + OLD_RESULTS[format_name])
    if is_edited:
        edit(result)
    before = results_in()
    run("--format", format_name, "--labels", "siren")
    assert results_in().keys() == before.keys()
    assert ("horn" in result.read_text()) == is_edited


@pytest.mark.usefixtures("old_folder")
@pytest.mark.parametrize("damage", [('"events": [', '"events": [3, '), ('"stamp": [', '"stamp": [[], '), ("{", "")])
def test_a_damaged_old_record_is_as_good_as_none(run, damage):
    for record in Path("results/.earmark").iterdir():
        record.write_text(record.read_text().replace(*damage))
    before = results_in()
    assert run().status == 0
    assert results_in().items() >= before.items()


def test_naming_a_store_or_leaving_it_out_doubles_no_result(run, scene_file):
    shutil.copy(scene_file, "card")
    for options in ([], ["--store", "site.db"], ["--store", "other.db"], []):
        assert run(*options).status == 0
        assert [("laeq_db" in text) for text in results_in().values()] == [bool(options)]
