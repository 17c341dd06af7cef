"""The page in real browsers, served and from disk."""

import base64
import io
import os
import re
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import earmark
from earmark.reviewing import routes
from earmark.reviewing.live import OpenEvent, SourceStatus
from earmark.reviewing.server import ReviewServer
from earmark.store import reading, writing
from earmark.store.database import Store
from tests.conftest import need, wait_until
from tests.sites import HOSTILE, MONDAY, MONDAY_S, SETTINGS, add_levels, add_recording, event, make_site, tones

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)
FIRST_MINUTE = f"#since={MONDAY_S}&until={MONDAY_S + 60}"
in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
either_way = pytest.mark.parametrize("way", ["served", "saved"])


@pytest.fixture(scope="module")
def speakers():
    """An environment with a sound device that makes no sound. Firefox plays nothing without one."""
    with tempfile.TemporaryDirectory() as home:  # short, since it holds a socket
        env = os.environ | {"PULSE_SERVER": f"unix:{home}/pulse.sock"}
        own = {"HOME": home, "XDG_RUNTIME_DIR": home}
        own |= {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
        modules = ["module-null-sink", f"module-native-protocol-unix socket={home}/pulse.sock"]
        command = [need("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={name}" for name in modules)]
        with subprocess.Popen(command, env=env | own) as server:
            try:
                wait_until(lambda: os.path.exists(f"{home}/pulse.sock"))
                yield env
            finally:
                server.kill()


@pytest.fixture(scope="module")
def launch(speakers):
    browsers = {}
    with sync_playwright() as playwright:

        def launched(name):
            if name not in browsers:
                browsers[name] = (
                    playwright.chromium.launch(executable_path=need(name))
                    if name == "chromium"
                    # This channel drives an ordinary Firefox.
                    else playwright.firefox.launch(channel="moz-firefox", executable_path=need(name), env=speakers)
                )
            return browsers[name]

        yield launched


@pytest.fixture(params=["chromium", "firefox-esr"])
def browser(request, launch):
    return launch(request.param)


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path)


@pytest.fixture
def visit(browser, site):
    """Opens the site's page, and fails on a script's error, a dialog or a request to anywhere else."""
    trouble = []
    with ExitStack() as opened:

        def open_page(way, address="", live=None, **options):
            if way == "served":
                url = opened.enter_context(ReviewServer(site, port=0, live=live)).url
            else:
                earmark.write_report(site, site.with_suffix(".html"))
                url = site.with_suffix(".html").as_uri()
            page = browser.new_page(**{"viewport": {"width": 1380, "height": 900}, **options})
            opened.callback(page.context.close)
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog.message))
            page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or trouble.append(sent.url))
            page.goto(url + address)
            return settled(page)

        yield open_page
    assert trouble == []


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#trouble")).to_be_hidden()
    return page


def go_back(page):
    page.evaluate("history.back()")  # in Firefox, page.go_back() waits for a load that never comes


def expect_rows(page, *names):
    expect(page.locator("#events td.sound")).to_have_text(list(names))


def point(page, selector, across, down=0.5):
    box = page.locator(selector).bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, first, last):
    page.mouse.move(*point(page, "#picture", first))
    page.mouse.down()
    page.mouse.move(*point(page, "#picture", last), steps=3)
    page.mouse.up()


def pixels(page, canvas):
    """(rows, columns, RGBA)."""
    data = page.evaluate(f"document.getElementById('{canvas}').toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data.split(",")[1]))).convert("RGBA"))


@either_way
def test_days_and_filters_lead_to_events_and_back(visit, way):
    page = visit(way)
    expect_rows(page, "dog bark", "siren", "dog bark", "siren")
    days, totals = page.locator("#calendar tbody tr"), page.locator("#totals")
    expect(days).to_have_text(["Mon 7 Sep13 s", "Tue 8 Sep\N{EN DASH}", "2 days not recorded", "Fri 11 Sep50 s"])
    expect(totals).to_have_text("4 events · 3 min recorded · 120 h not recorded")
    expect(page.locator("#notices")).to_contain_text("Searched for dog bark, siren, drilling1 recording failed")
    expect(page.locator("#searched")).to_contain_text("Model test: dog bark, siren (0.75), drilling.")
    expect(page.locator("#calendar .failed")).to_have_attribute("title", re.compile("tuesday.wav failed"))

    page.click("#calendar [title^='Mon 7 Sep, 22:00']")
    expect_rows(page, "dog bark")
    go_back(page)
    page.click("#classes >> text=siren")
    page.locator("#min-score").fill("99")  # the event's score is 0.986
    expect(page.locator("#events td.figure:nth-child(5)")).to_have_text(["0.99"])
    expect(totals).to_contain_text("1 event of siren · score from 0.99")
    expect(days.locator(".total")).to_have_text(["2.0 s", "\N{EN DASH}", "0 s"])
    go_back(page)
    expect_rows(page, "siren", "siren")
    expect(page.locator("#min-score")).to_have_value("0")

    page.click("text=1 recording without a clock time")
    page.click("#all-classes")
    expect_rows(page, HOSTILE)
    assert page.locator("img").count() == 0


@either_way
def test_the_timeline_draws_plays_and_moves(visit, way):
    page = visit(way, FIRST_MINUTE)
    brightness = pixels(page, "picture")[..., :3].sum(axis=2)
    loud_s = np.flatnonzero(brightness.max(axis=0) > 450) * 60 / brightness.shape[1]
    assert {int(time_s + 0.5) for time_s in loud_s} == {10, 11, 12, 13, 14, 30, 31, 32, 56, 57, 58, 59, 60}
    assert np.median(brightness) < 60  # quiet is nearly black

    page.evaluate("document.getElementById('player').loop = true")  # or a busy machine would miss the playing
    page.mouse.click(*point(page, "#lanes", 12 / 60, 0.25))
    expect(page.locator("#events [aria-selected=true]")).to_contain_text("21:59:10")
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    assert page.evaluate("document.getElementById('player').duration") == pytest.approx(5, abs=0.2)
    assert 9.4 < page.evaluate("parseFloat(document.getElementById('playhead').style.left) * 0.6") < 14.7
    page.keyboard.press("Space")
    expect(page.locator("#playhead")).to_be_hidden()
    assert page.evaluate("document.getElementById('player').paused")

    drag(page, 0.8, 0.8 - 20.5 / 60)
    expect_rows(page, "siren", "dog bark")
    expect(page.locator("#range")).to_have_text("Mon 7 Sep 2026, 21:59:20 to 22:00:20")
    page.keyboard.down("Shift")
    drag(page, 0.1, 0.3)
    page.keyboard.up("Shift")
    expect_rows(page, "siren")
    assert ("holds" in page.inner_text("#notices")) == (way == "saved")


def test_verdicts_by_keyboard_and_mouse_reach_the_store_and_the_totals(visit, site):
    def verdicts():
        with Store(site) as store:
            return [(item.label, item.verdict) for item in reading.events(store, since=0)]

    page = visit("served")
    for key in "jxl":
        page.keyboard.press(key)
    page.keyboard.type("Dog Bark\n")
    page.click("text=Confirm C")
    expect(page.locator("#totals")).to_contain_text("3 events · 2 checked by ear · 1 more rejected")
    expect(page.locator("#calendar tbody .total").first).to_have_text("9.0 s")
    assert verdicts()[:3] == [("dog_bark", "rejected"), ("dog_bark", "relabelled"), ("dog_bark", "confirmed")]

    page.click("#events tbody tr:nth-child(1) .sound")
    page.click("#events tbody tr:nth-child(3) .sound", modifiers=["Shift"])
    page.keyboard.press("u")
    expect(page.locator("#totals")).to_contain_text("4 events · 3 min")
    assert verdicts() == [("dog_bark", None), ("siren", None)] * 2


@in_chromium
def test_a_slip_is_taken_back_after_its_event_has_left_the_list(visit):
    page = visit("served", "#show=unchecked")
    for key in "jx":
        page.keyboard.press(key)
    expect_rows(page, "siren", "dog bark", "siren")
    page.keyboard.press("u")
    expect_rows(page, "dog bark", "siren", "dog bark", "siren")
    expect(page.locator("#events [aria-selected=true]")).to_contain_text("21:59:10")


@in_chromium
@either_way
def test_time_that_was_only_measured_is_neither_quiet_nor_unrecorded(visit, site, way):
    with Store(site) as store:
        add_levels(store, "garden/meter.wav", MONDAY + timedelta(minutes=61), [(0, 30, 40)])
    page = visit(way, f"#since={MONDAY_S + 3660}&until={MONDAY_S + 3690}")
    expect(page.locator("#totals")).to_have_text("0 events · 30 s recorded but not searched")
    cell = page.locator("#calendar [title^='Mon 7 Sep, 23:00']")
    expect(cell).to_have_attribute("title", re.compile("30 s recorded but not searched"))
    expect(cell).to_have_css("--heard", "0%")
    assert pixels(page, "lanes")[0, :, 3].any()
    assert not pixels(page, "levels")[0, :, 3].any()


def test_on_a_phone_the_axis_keeps_its_labels_and_a_scroll_selects_nothing(visit):
    page = visit("saved", FIRST_MINUTE, viewport={"width": 360, "height": 740})
    assert page.locator("#ticks span").count() >= 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#plot").scroll_into_view_if_needed()
    page.keyboard.down("Shift")
    page.mouse.move(*point(page, "#picture", 0.2))
    page.mouse.down()
    page.mouse.move(*point(page, "#picture", 0.6))
    expect(page.locator("#brush")).to_be_visible()
    page.dispatch_event("#plot", "pointercancel")
    page.mouse.up()
    expect(page.locator("#brush")).to_be_hidden()
    expect_rows(page, "dog bark", "siren", "dog bark")


@in_chromium
def test_printing_from_dark_mode_gives_every_row_in_dark_ink(visit, site, tmp_path):
    with Store(site) as store:
        events = [event(at / 10, at / 10 + 0.05, "drilling") for at in range(150)]
        add_recording(store, "garden/d.wav", MONDAY + timedelta(hours=1), tones(16), events)
    page = visit("served", color_scheme="dark")
    expect(page.locator("#listed")).to_have_text("1 to 100 of 154 events listed.")
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output([need("pdftotext"), "-layout", tmp_path / "page.pdf", "-"], text=True)
    assert len(re.findall(r"drilling +Mon 7 Sep", text)) == 150
    assert re.search(r"^\s*154 events listed", text, re.MULTILINE)
    page.emulate_media(media="print")
    expect(page.locator("#events td.sound").first).to_have_css("color", "rgb(29, 33, 39)")


@in_chromium
def test_with_too_many_events_to_list_the_totals_still_count_all(visit, monkeypatch):
    monkeypatch.setattr(routes, "_EVENTS", 2)
    page = visit("served")
    expect(page.locator("#totals")).to_contain_text("4 events")
    expect(page.locator("#listed")).to_contain_text("2 events listed. These are the highest scores.")
    page.click("#classes >> text=siren")
    expect_rows(page, "siren", "siren")


@in_chromium
def test_a_class_keeps_its_colour_whatever_else_is_there(visit, site):
    def colours():
        page = visit("served")
        return page.locator("#events .swatch").evaluate_all("all => all.map(swatch => swatch.style.background)")

    with Store(site) as store:
        add_recording(store, "garden/d.wav", MONDAY + timedelta(days=5), tones(3), [event(1, 2, "owl")])
        before = colours()
        add_recording(store, "garden/e.wav", MONDAY - timedelta(days=1), tones(3), [event(1, 2, "cat")])
    assert colours()[1:] == before
    assert len(set(before)) == 3


@in_chromium
def test_a_monitors_levels_and_new_events_appear_by_themselves(visit, site):
    sources = [
        SourceStatus("door", "online", "", 61.5, "dB(A)", [OpenEvent("siren", 0.9, 3)]),
        SourceStatus("shed", "offline", "no answer"),
    ]
    page = visit("served", live=lambda: sources)
    expect(page.locator("#live .source")).to_have_text(["door61.5 dB(A)siren, 3.0 s", "shedofflineno answer"])
    with Store(site) as store, store.transaction():
        analysis = writing.begin_live(store, "door", SETTINGS, MONDAY + timedelta(days=4, minutes=20))
        writing.add_coverage(store, analysis, 0, 10)
        writing.add_events(store, analysis, [event(1, 4, "drilling")])
    sources[0] = SourceStatus("door", "online", "", 40, "dB(A)")
    expect_rows(page, "siren", "drilling")
    expect(page.locator("#live")).to_contain_text("40.0 dB(A)")


def test_a_page_of_another_site_gets_nothing_from_the_server(browser, site, tmp_path):
    (tmp_path / "other").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with earmark.review(site, port=0) as server, ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.05,)).start()
        try:
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            outcomes = page.evaluate(
                """async ([api, sound]) => (await Promise.allSettled([
                    fetch(`${api}events`),
                    fetch(`${api}events/1`, {
                        method: "PUT", body: '{"verdict": "rejected"}', headers: {"Content-Type": "application/json"},
                    }),
                    new Promise((onloadedmetadata, onerror) => (
                        Object.assign(new Audio(api + sound), {onloadedmetadata, onerror})
                    )),
                ])).map(outcome => outcome.status)""",
                [f"{server.url}api/", f"sound?since={MONDAY_S}&until={MONDAY_S + 5}"],
            )
            page.context.close()
        finally:
            other.shutdown()
    assert outcomes == ["rejected"] * 3
    with Store(site) as store:
        assert {item.verdict for item in reading.events(store)} == {None}
