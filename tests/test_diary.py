"""`earmark diary`: its tables, its document and its clips."""

import re
import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import sync_playwright

import earmark
from earmark.store import writing
from earmark.store.corrections import correct
from tests import sounds
from tests.conftest import AWKWARD_LABELS, need
from tests.sounds import RATE_HZ
from tests.test_result_folder import in_a_project as in_a_project
from tests.test_store import NOON, SETTINGS, analyse, event
from tests.test_store import store as store


@pytest.fixture
def evening(model, scene):
    """The scene in two files, cut in its first siren."""
    for start_s, samples in zip((0, 6), np.split(sounds.pcm(scene), [6 * RATE_HZ]), strict=True):
        soundfile.write(f"card/20260907_22000{start_s}.wav", samples, RATE_HZ)
    return earmark.detect("card", model=model, store="site.db", calibration_db=100)


def test_tables(cli, evening):
    rows = cli("diary", "site.db", "--quiet-hours", "22:00-07:00").rows
    assert [(row["date"], row["label"], row["episodes"], row["recorded_minutes"]) for row in rows] == [
        ("2026-09-07", label, "1", "0.5") for label in ("car_horn", "gun_shot", "siren")
    ]
    [levels] = earmark.levels("card", every_s=86_400, calibration_db=100)
    assert float(rows[2]["background_la90_db"]) == pytest.approx(levels.la90_db, abs=0.2)
    sirens = [item for recording in evening for item in recording.events if item.label == "siren"]
    length = sirens[-1].offset_time - sirens[0].onset_time
    assert float(rows[2]["quiet_minutes"]) == round(length.total_seconds() / 60, 2)
    episodes = cli("diary", "site.db", "--labels", "Siren", "--gap", "5s", "--episodes", "--format", "json").json
    assert [(row["start"], row["lafmax_db"], row["level_unit"]) for row in episodes] == [
        (item.onset_time.isoformat(timespec="seconds"), item.lafmax_db, "dB(A)") for item in sirens
    ]


def test_a_clip_holds_the_episodes_samples_across_files(cli, evening, scene):
    [episode] = earmark.diary("site.db", labels="siren", clips="clips").episodes
    assert episode.clip == "2026-09-07_22-00-02_siren.wav"
    clip, first = soundfile.read(f"clips/{episode.clip}", dtype="int16")[0], (evening[0].events[0].onset - 2) * RATE_HZ
    assert len(clip) / RATE_HZ == pytest.approx((episode.end - episode.start).total_seconds() + 4, abs=0.01)
    assert any(np.array_equal(clip, sounds.pcm(scene)[round(first) + shift :][: len(clip)]) for shift in (-1, 0, 1))
    for expected in (episode.clip, "2026-09-07_22-00-02_siren_2.wav"):
        assert earmark.diary("site.db", labels="siren", clips="clips").episodes[0].clip == expected
        Path("clips", episode.clip).write_text("trimmed")
    shutil.rmtree("card")
    assert "3 of 3 episodes have no clip" in cli("diary", "site.db", "--clips", "clips").err


def test_a_hit_of_a_search_counts_once_it_is_confirmed(cli, store):
    searched = {"settings": {"labels": ["fox"]}, "kind": "search:fox"}
    hits = analyse(store, "a.wav", [event(0, 6, "fox"), event(100, 106, "fox")], **searched)
    cli("diary", store.path).refused("only the hits of a search")
    for name, start in (("a.wav", NOON), ("b.wav", NOON + timedelta(1))):
        analyse(store, name, [event(0, 3)], start)
    outcome = cli("diary", store.path)
    assert ({row["label"] for row in outcome.rows}, "2 of the hits" in outcome.err) == ({"dog"}, True)
    correct(store, hits[0], "confirmed")
    rows = cli("diary", store.path, "--labels", "fox").rows
    assert [(row["episodes"], row["minutes"]) for row in rows] == [("1", "0.1"), ("", "")]
    document = cli("diary", store.path, "--format", "html").out
    assert ("examples of fox" in document, "2 events were not checked" in document) == (True, True)


def test_verdicts_hold_between_detect_and_search(store):
    def unjudged_onsets():
        return [onset for (onset,) in store.query("SELECT onset FROM events WHERE verdict IS NULL ORDER BY onset")]

    [detected] = analyse(store, "a.wav", [event(0, 6)])
    correct(store, detected, "relabelled", "fox")
    foxes = [event(at, at + 6, "fox") for at in (0, 100, 200)]
    hits = analyse(store, "a.wav", foxes, settings={"labels": ["fox"]}, kind="search:fox")
    assert unjudged_onsets() == [100, 200]
    correct(store, hits[0], "rejected")
    correct(store, hits[1], "confirmed")
    analyse(store, "a.wav", foxes, settings=SETTINGS | {"labels": ["fox"]})
    assert unjudged_onsets() == [200]


def test_uncalibrated_levels_are_not_mixed_with_calibrated_ones(store):
    loud = earmark.Event(1, 2, "dog", 0.9, 80, 70, laeq_db=70, lafmax_db=75)
    analyse(store, "a.wav", [loud], settings=SETTINGS | {"calibration_db": 100})
    analyse(
        store, "b.wav", [earmark.Event(1, 2, "dog", 0.9, -9, -30, laeq_db=-30, lafmax_db=-9)], NOON + timedelta(hours=1)
    )
    assert [(row.episodes, row.laeq_db) for row in earmark.diary(store.path).days] == [(2, 70)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--labels cat", "dog, siren"),
        ("--source north", "project"),
        ("--since 2026-09-08", "nothing was recorded"),
        ("--since 2026-09-08 --until 2026-09-07", "comes after"),
        ("--gap soon", "30s"),
        ("--min-score 80", "0 to 1"),
        ("-o diary.pdf", "cannot be written"),
        ("-o site.db", "name another output"),
    ],
)
def test_wrong_options_are_one_line(cli, store, options, cause):
    analyse(store, "a.wav", [event(1, 2)])
    cli("diary", "site.db", *options.split()).refused(cause)


def test_a_store_with_no_times_says_how_to_get_them(cli, store):
    cli("diary", "site.db").refused("earmark detect")
    analyse(store, "a.wav", [event(1, 2)], None)
    cli("diary", "site.db").refused("--time-format")


def test_the_document_prints_whole_on_a4_from_dark_mode(store, tmp_path):
    for day in (0, 1, 3):
        found = [event(at, at + 20) for at in range(0, 5000, 100)] + [event(50, 51, name) for name in AWKWARD_LABELS]
        ids = analyse(store, f"{day}.wav", found, NOON + timedelta(days=day), 40_000)
    correct(store, ids[0], "confirmed")
    correct(store, ids[1], "rejected")
    writing.add_failure(store, store.folder / "lost.wav", "events", f"{store.folder / 'lost.wav'}: the file is empty")
    place = "<b>4 Elm Row</b>"
    result = earmark.diary("site.db", output="diary.html", place=place, quiet_hours="22-7", until=date(2026, 9, 30))
    assert not re.search(rf"{tmp_path.name}|<audio|<script|<img|data:", Path("diary.html").read_text())
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=need("chromium")).new_page(color_scheme="dark")
        page.goto(Path("diary.html").resolve().as_uri())
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(17, 17, 17)"
        assert page.evaluate("document.body.scrollWidth <= document.body.clientWidth")
        page.pdf(path="diary.pdf", prefer_css_page_size=True)
    text = subprocess.check_output([need("pdftotext"), "-layout", "diary.pdf", "-"], text=True)
    assert "(A4)" in subprocess.check_output([need("pdfinfo"), "diary.pdf"], text=True)
    listed = re.findall(r"^\s*(\d+) +\w{3} \d+ Sep 2026 +\d\d:\d\d:\d\d", text, re.MULTILINE)
    assert list(map(int, listed)) == list(range(1, len(result.episodes) + 1))
    assert re.search(r"Wed 9 Sep 2026 +not recorded", text)
    assert len(re.findall(r" yes$", text, re.MULTILINE)) == 1
    assert all(words in " ".join(text.split()) for words in (place, "lost.wav could not be read", "and 1 rejected"))
