import re
import shlex
import shutil

import pytest
import soundfile

from earmark.cli.parser import build_parser
from tests.conftest import ROOT
from tests.sounds import RATE_HZ

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(cli, page, scene, siren_file, class_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    siren_file.rename("clip.wav")
    soundfile.write("night.flac", scene, RATE_HZ)
    (tmp_path / "recordings").mkdir()
    shutil.copy("night.flac", "recordings/20260907_220000.flac")
    (tmp_path / "labelled").mkdir()
    shutil.copy("night.flac", "labelled")
    (tmp_path / "labelled/night.txt").write_text("3\t10\tsiren\n")

    text = page.read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
        for command in re.findall(r"(?:^|\| )earmark (.*)", code, re.MULTILINE):
            arguments = shlex.split(command, comments=True)
            assert build_parser().parse_args(arguments).command == arguments[0]
            if language == "sh":
                outcome = cli(*arguments)
                assert outcome.status == 0, outcome.err
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower().replace("-", " "), anchor


@pytest.mark.parametrize(
    "command", ["classify", "detect", "listen", "train", "evaluate", "crossval", "inspect", "plot", "export"]
)
def test_each_help_ends_with_an_example_that_parses(cli, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    example = cli(command, "--help").out.split("Example: earmark ")[1]
    assert build_parser().parse_args(shlex.split(example)).command == command
