import base64
import http.client
import io
import json
import signal
import socket
import subprocess
from contextlib import closing
from datetime import datetime, timedelta
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile

import earmark
from earmark.store import writing
from earmark.store.corrections import corrections
from earmark.store.database import Store
from earmark.store.identity import identify
from tests.conftest import EARMARK
from tests.sites import (
    HOSTILE,
    MONDAY,
    MONDAY_S,
    RATE_HZ,
    SETTINGS,
    add_levels,
    add_recording,
    event,
    level_row,
    make_site,
    pitch_hz,
    tones,
)


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path)


@pytest.fixture
def server(site):
    with earmark.review(site, port=0) as server:
        yield server


def request(server, path, method="GET", body=None, headers=None):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(server.url).port)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
    return response


def ask(server, route, **query):
    response = request(server, f"/api/{route}?{urlencode(query, doseq=True)}")
    assert response.status == 200, response.body
    return soundfile.read(io.BytesIO(response.body)) if route == "sound" else json.loads(response.body)


def judge(server, event_id, headers=None, **body):
    headers = {"Content-Type": "application/json", **(headers or {})}
    return request(server, f"/api/events/{event_id}", "PUT", json.dumps(body), headers)


def shades_of(tile):
    return np.frombuffer(base64.b64decode(tile["shades"]), np.uint8).reshape(-1, tile["bands"])


def test_events_come_by_time_and_follow_the_filters(server):
    def found(**query):
        answer = ask(server, "events", **query)
        return answer["complete"], [(item["id"], item["offset"] - item["onset"]) for item in answer["events"]]

    assert found() == (True, [(1, 4), (2, 2), (3, 7), (5, 50)])
    assert found(label="siren", min_score=0.8) == (True, [(2, 2)])
    assert found(since=MONDAY_S + 61, until=MONDAY_S + 90) == (True, [(3, 7)])
    assert found(source="elsewhere") == (True, [])
    assert found(limit=2) == (False, [(1, 4), (2, 2)])
    assert found(limit=2, label="dog_bark") == (False, [(1, 4), (3, 7)])


def test_the_summary_names_what_was_searched_and_what_failed_but_no_path(server, site):
    summary = ask(server, "summary")
    assert [search["labels"] for search in summary["searches"]] == [SETTINGS["labels"]]
    problems = [(item["name"], item["message"], item["failed"]) for item in summary["problems"]]
    assert problems == [("tuesday.wav", "the file is empty", True), ("a.wav", "truncated", False)]
    assert [(day - MONDAY_S) // 86_400 + 1 for day in summary["axes"]["clock"]["days"]] == [0, 4]
    assert site.parent.name not in json.dumps([summary, ask(server, "events")])


def test_a_search_by_example_is_listed_and_a_file_that_fails_twice_counts_once(server, site):
    with Store(site) as store:
        file = identify(store, site.parent / "garden/b.wav")
        analysis = writing.begin_analysis(store, file, "search:owl", {"labels": ["owl"]}, start=MONDAY, duration_s=60)
        writing.add_coverage(store, analysis, 0, 60)
        for name in ("garden/tuesday.wav", "shed/tuesday.wav"):
            writing.add_failure(store, site.parent / name, "levels", "the file is empty", MONDAY + timedelta(1))
    summary = ask(server, "summary")
    [search] = [search for search in summary["searches"] if search["by_example"]]
    assert (search["labels"], summary["failed"]) == (["owl"], 2)
    assert [span["until"] - MONDAY_S for span in ask(server, "coverage") if span["search"] == search["id"]] == [60]


def test_files_with_no_time_lie_end_to_end_even_when_added_later(server, site):
    with Store(site) as store:
        add_recording(store, "garden/more.wav", None, tones(5, (1, 2, 900, 0.1)), [event(1, 2)])
    placed = [(item["label"], item["clock_s"]) for item in ask(server, "events", axis="files")["events"]]
    assert placed == [("dog_bark", 1), (HOSTILE, 7)]
    assert [row["seconds"] for row in ask(server, "hours", axis="files")] == [1, 1]
    assert pitch_hz(*ask(server, "sound", axis="files", since=7, until=8)) == pytest.approx(700, abs=2)


def test_sound_runs_across_files_and_is_silent_after_them(server):
    samples, rate_hz = ask(server, "sound", since=MONDAY_S + 59, until=MONDAY_S + 122)
    assert [pitch_hz(samples[at * rate_hz :][:rate_hz], rate_hz) for at in (0, 1)] == [1000, 1500]
    assert len(samples) == 63 * rate_hz
    assert not samples[61 * rate_hz + 100 :].any()


def test_an_event_plays_its_own_sound_in_the_hour_that_comes_twice(server, site):
    first = datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    with Store(site) as store:
        ids = [
            add_recording(store, f"garden/{hz}.wav", start, tones(3, (1, 2, hz, 0.1)), [event(1, 2)])[0]
            for hz, start in ((400, first), (800, first.replace(fold=1)))
        ]
    since = ask(server, "events")["events"][-1]["clock_s"]
    assert [pitch_hz(*ask(server, "sound", since=since, until=since + 1, event=own)) for own in ids] == [400, 800]


def test_a_live_source_plays_its_clips(server, site):
    soundfile.write(site.parent / "clip.flac", tones(4, (1, 2, 650, 0.1)), RATE_HZ)
    with Store(site) as store:
        analysis = writing.begin_live(store, "door", SETTINGS, MONDAY + timedelta(hours=1))
        writing.add_coverage(store, analysis, 0, 100)
        store.query(
            "INSERT INTO clips (recording_id, onset, offset, path, size_bytes) VALUES (?, 40, 44, 'clip.flac', 1)",
            analysis.recording_id,
        )
    assert pitch_hz(*ask(server, "sound", since=MONDAY_S + 3641, until=MONDAY_S + 3642)) == 650
    assert request(server, f"/api/sound?since={MONDAY_S + 3610}&until={MONDAY_S + 3620}").status == 404


@pytest.mark.parametrize("length_s", [60, 700, 5 * 86_400])
def test_a_short_loud_sound_is_drawn_in_its_place_at_any_zoom(server, length_s):
    loud_s = MONDAY_S + 4 * 86_400 + 44.5
    since = loud_s - 0.7 * length_s
    tile = ask(server, "spectrogram", since=since, until=since + length_s, columns=500)[-1]
    shades = shades_of(tile).max(axis=1)
    loud_at_s = since + (np.flatnonzero(shades > shades.max() - 6).mean() + 0.5) * tile["step_s"]
    assert loud_at_s == pytest.approx(loud_s, abs=0.1 if length_s == 60 else max(3, tile["step_s"]))
    assert (int(shades.max()) - 255) / 2 == pytest.approx(20 * np.log10(0.3 / np.sqrt(2)), abs=3)
    assert shades[-1] == 0  # nothing was recorded there


def test_an_overview_stands_in_only_for_a_recording_that_is_gone(server, site):
    def drawn_s():
        tiles = ask(server, "spectrogram", since=MONDAY_S, until=MONDAY_S + 120, columns=120)
        return [(tile["bands"], np.flatnonzero(shades_of(tile)[:, 0])[[0, -1]].tolist()) for tile in tiles]

    assert drawn_s() == [(64, [0, 119])]
    (site.parent / "garden/c.wav").unlink()
    assert drawn_s() == [(32, [60, 119]), (64, [0, 59])]


def test_levels_are_merged_by_energy(server, site):
    with Store(site) as store:
        analysis = writing.begin_live(store, "door", SETTINGS, MONDAY)
        writing.add_levels(store, analysis, [level_row(0, 5, 40), level_row(5, 10, 60)])
    [merged] = ask(server, "levels", since=MONDAY_S, until=MONDAY_S + 60, columns=1)
    assert (merged["laeq_db"], merged["lafmax_db"], merged["until"] - merged["since"]) == (57, 69, 10)


def test_a_recording_that_was_measured_twice_gives_its_levels_once(server, site):
    with Store(site) as store:
        searched, _ = writing.current_analysis(store, identify(store, site.parent / "garden/b.wav"), "events")
        writing.add_levels(store, searched, [level_row(0, 60, -30)])
        add_levels(store, "garden/b.wav", MONDAY, [(0, 60, 64)])
    assert [row["laeq_db"] for row in ask(server, "levels")] == [64]


def test_verdicts_are_stored_and_the_totals_follow(server, site):
    assert json.loads(judge(server, 3, verdict="relabelled", label=" fox ").body)["label"] == "fox"
    assert judge(server, 1, verdict="rejected").status == judge(server, 2, verdict="confirmed").status == 200
    assert judge(server, 2, verdict=None).status == 200
    monday = [(row["label"], row["seconds"]) for row in ask(server, "hours", until=MONDAY_S + 7260)]
    assert monday == [("fox", 4), ("siren", 2), ("fox", 3)]
    with Store(site) as store:
        assert [(item.id, item.verdict) for item in corrections(store)] == [
            (1, "rejected"),
            (3, "relabelled"),
            (4, "relabelled"),
        ]


def test_wrong_requests_get_their_reason(server):
    for path, status, words in [
        ("/api/events?since=soon", 400, "since must be a number"),
        ("/api/events?since=nan", 400, "since must be a number"),
        ("/api/events?since=5&until=5", 400, "after since"),
        ("/api/events?axis=up", 400, "clock or files"),
        ("/api/spectrogram?columns=99999", 400, "1 to 4096"),
        ("/api/sound", 400, "at most 120 s"),
        ("/api/sound?since=0&until=5", 404, "no audio"),
    ]:
        response = request(server, path)
        assert (response.status, words in json.loads(response.body)["error"]) == (status, True), path
    bodies = [{}, {"verdict": "maybe"}, *({"verdict": "relabelled", "label": label} for label in (" ", 7, "a\nb"))]
    assert [judge(server, 1, **body).status for body in bodies] == [400] * 5
    assert judge(server, 99, verdict="rejected").status == 404


def test_only_the_stores_own_recordings_are_served(server, site):
    for path in ("/site.db", "/garden/b.wav", "/../site.db", "/static/routes.py", "/api/sound/../../site.db"):
        assert request(server, path).status == 404
    soundfile.write(site.parent / "garden/b.wav", tones(60, (0, 60, 123, 0.5)), RATE_HZ)  # another file, in its place
    assert request(server, f"/api/sound?since={MONDAY_S}&until={MONDAY_S + 5}").status == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_site_can_neither_read_nor_change(server, headers):
    assert request(server, "/api/events", headers=headers).status == 403
    assert judge(server, 1, headers, verdict="rejected").status == 403
    assert ask(server, "events")["events"][0]["verdict"] is None


def test_a_password_guards_every_route_and_slows_guessing(site):
    def signed(password):
        return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode(), "Host": "pi.local"}

    with earmark.review(site, port=0, password="sésame") as server:
        assert "basic" in request(server, "/").getheader("WWW-Authenticate").lower()
        assert request(server, "/api/events").status == judge(server, 1, verdict="rejected").status == 401
        assert request(server, "/api/events", headers=signed("sésame")).status == 200
        statuses = [request(server, "/", headers=signed(guess)).status for guess in range(20)]
    assert set(statuses) == {401, 429}


def test_the_command_refuses_what_it_cannot_serve(cli, site, monkeypatch):
    monkeypatch.delenv("EARMARK_PASSWORD", raising=False)
    cli("review", site, "--host", "0.0.0.0").refused("needs a password", "EARMARK_PASSWORD")
    cli("review", site.with_name("none.db")).refused("no such store")
    cli("review", site.parent / "garden/a.wav").refused("not an earmark store")
    cli("review", site, "--port", 70_000).refused("65535")
    cli("review", site, "--report", site).refused("is an input too")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cli("review", site, "--port", taken.getsockname()[1]).refused("in use")


def test_the_command_serves_on_loopback_until_it_is_stopped(site, spawn):
    process = spawn(*EARMARK, "review", site, "--port", 0, "--format", "json", stdout=subprocess.PIPE)
    process.url = json.loads(process.stdout.readline())["url"]
    assert urlsplit(process.url).hostname == "127.0.0.1"
    assert ask(process, "summary")["title"] == "garden"
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
