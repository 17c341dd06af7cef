from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from earmark.model.events import Event
from earmark.reviewing.report import minutes_by_hour, write_report
from earmark.sinks.events import Recording
from earmark.sinks.sketch import Sketch
from tests.conftest import AWKWARD_LABELS, need


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"))
        page, trouble = browser.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield page
        browser.close()
    assert trouble == []


def test_events_can_be_filtered_zoomed_and_played(cli, page, scene_file, tmp_path):
    cli("detect", scene_file, "--start", "2026-09-03T21:59:45", "--report", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    classes = page.locator("#events td:nth-child(2)")
    assert classes.all_inner_texts() == ["siren", "car_horn", "gun_shot", "siren"]
    assert page.locator("#hours td:first-child").all_inner_texts() == ["2026-09-03 21:00", "2026-09-03 22:00"]

    page.select_option("#class", label="siren")
    assert classes.count() == 2
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 50)
    page.mouse.up()
    assert classes.count() == 1

    page.click("text=Play")
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    assert page.evaluate("document.getElementById('player').duration") == pytest.approx(6, abs=0.4)


def test_names_stay_text(cli, page, scene_file, awkward_model, tmp_path):
    named = scene_file.rename(tmp_path / "<img src=x onerror=alert(1)><!--.wav")
    cli("detect", named, "--model", awkward_model, "--report", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.inner_text("h1") == str(named)
    assert AWKWARD_LABELS[2] in page.locator("#events td:nth-child(2)").all_inner_texts()
    assert page.locator("img").count() == 0


def test_a_crowded_night_stays_under_20_mb(model, page, scene_file, tmp_path):
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 24, 120_000).round(3).tolist()
    events = [Event(time_s, time_s + 6, model.labels[at % 10], 0.567, -12.3, -23.4) for at, time_s in enumerate(times)]
    night = Recording(scene_file, 54_000, 8000, None, None, events, [], rng.normal(-40, 9, (16_384, 64)))
    write_report([night], model.spec, 0, tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 20e6
    page.goto((tmp_path / "page.html").as_uri())
    assert "120000 events" in page.inner_text("#summary")


def test_minutes_are_split_at_the_hour():
    night = Recording(
        Path("a"), 7200, 8000, None, datetime(2026, 9, 3, 23, 50), [Event(540, 780, "siren", 1, 0, 0)], []
    )
    minutes = {hour: row["siren"] for hour, row in minutes_by_hour([night]).items()}
    assert minutes == {"2026-09-03 23:00": 1, "2026-09-04 00:00": 3, "2026-09-04 01:00": 0}


@pytest.mark.parametrize("seed", range(5))
def test_a_sketch_keeps_each_stretchs_maximum(seed):
    rng = np.random.default_rng(seed)
    rows, sketch = rng.random((1000, 2), np.float32), Sketch(20)
    for block in np.split(rows, np.sort(rng.integers(1000, size=15))):
        sketch.feed(block)
    np.testing.assert_array_equal(sketch.rows(), [rows[at : at + 64].max(axis=0) for at in range(0, 1000, 64)])
