"""What `-o` may replace, and what it writes."""

import csv
import shutil
import subprocess
from pathlib import Path

import pandas
import pytest

import earmark
from tests.conftest import EARMARK, ROOT


@pytest.fixture(autouse=True)
def folder(siren_file, monkeypatch):
    monkeypatch.chdir(siren_file.parent)


@pytest.mark.parametrize("original", ["siren.wav", ROOT / "tests/stored/format-1.earmark"])
@pytest.mark.parametrize("name", ["take", "take.csv", "take.dat"])
def test_a_table_replaces_no_recording_or_model_whatever_its_name(cli, original, name):
    shutil.copy(original, name)
    cli("classify", "siren.wav", "-o", name).refused(name, "name another output")
    assert Path(name).read_bytes() == Path(original).read_bytes()


@pytest.mark.parametrize("name", ["out.xlsx", "out.PDF", "out.html", "out.csv.gz", "new.wav"])
def test_a_suffix_that_cannot_be_written_is_refused(cli, name):
    cli("classify", "siren.wav", "-o", name).refused(name, "cannot be written as")
    assert not Path(name).exists()


def test_a_name_that_is_too_long_is_refused_before_any_work(cli):
    cli("detect", "absent.wav", "-o", "x" * 252 + ".csv").refused("too long")


def test_a_table_does_not_take_the_place_of_a_stores_log(cli):
    cli("detect", "siren.wav", "--store", "site.db")
    cli("detect", "siren.wav", "--store", "site.db", "-o", "site.db-wal").refused("part of a database")


def test_a_tsv_has_tabs(cli):
    cli("classify", "siren.wav", "-o", "out.tsv")
    assert next(csv.DictReader(Path("out.tsv").read_text().splitlines(), delimiter="\t"))["file"] == "siren.wav"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_can_be_named(name):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([*EARMARK, "classify", "siren.wav", "-o", name], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\nfile,label,")
    assert not Path("-").exists()


def test_an_edited_result_survives_and_an_unedited_one_is_replaced(cli):
    for format_name in ("json", "csv"):
        assert cli("classify", "siren.wav", "-o", "out", "--format", format_name).err == ""
    Path("out").write_text(edited := Path("out").read_text().replace(",siren,", ",alarm,"))
    cli("classify", "siren.wav", "-o", "out").refused("was edited")
    assert (Path("out").read_text(), list(Path().glob("*.bak"))) == (edited, [])


def test_a_file_of_unknown_origin_is_kept_as_a_copy(cli):
    for number in (1, 2):
        Path("saved").write_text(f"work {number}")
        Path("saved").replace("out.csv")  # as a spreadsheet saves
        assert f"out.csv.{number}.bak" in cli("classify", "siren.wav", "-o", "out.csv").err
    assert [Path(f"out.csv.{number}.bak").read_text() for number in (1, 2)] == ["work 1", "work 2"]


def test_the_call_does_what_the_command_does(cli):
    failed = []
    results = earmark.classify(["siren.wav", "absent.wav"], output="out.csv", on_error=failed.append)
    assert Path("out.csv").read_text() == cli("classify", "siren.wav").out
    assert (list(results), "absent.wav" in str(failed)) == ([Path("siren.wav")], True)
    row = pandas.DataFrame(results.rows()).set_index("file").loc["siren.wav"]
    assert (row["label"], row["siren"]) == ("siren", results[Path("siren.wav")].score)
    with pytest.raises(earmark.AudioError, match=r"absent\.wav"):
        earmark.classify("absent.wav")
    with pytest.raises(earmark.EarmarkError, match="takes paths"):
        earmark.classify([0.1, 0.2])
