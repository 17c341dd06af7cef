import base64
import io
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
import soundfile

import earmark
from earmark.audio.blocks import from_array
from earmark.audio.frontend import PAPER_FRONT_END, STREAMING_FRONT_END, log_mel
from earmark.reviewing import saved
from earmark.reviewing.excerpts import in_order_of_need
from earmark.sinks.overview import Overview, read_overview
from earmark.store.database import Store
from tests.sites import MONDAY, MONDAY_S, RATE_HZ, add_recording, event, make_site, pitch_hz, saved_data, tones


def test_an_excerpt_is_the_loudest_part_of_a_long_event(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "_LONGEST_EXCERPT_S", 4)
    with Store(tmp_path / "site.db", create=True) as store:
        samples = tones(200, (0, 200, 300, 0.01), (150, 151, 2000, 0.3))
        add_recording(store, "long.wav", MONDAY, samples, [event(0, 200)])
    earmark.write_report(store.path, tmp_path / "page.html")
    [excerpt] = saved_data(tmp_path / "page.html")[1].values()
    assert (
        excerpt["since"]
        < MONDAY_S + 150
        < MONDAY_S + 151
        < excerpt["until"]
        == pytest.approx(excerpt["since"] + 4, abs=0.01)
    )
    assert pitch_hz(*soundfile.read(io.BytesIO(base64.b64decode(excerpt["mp3"])))) == pytest.approx(2000, abs=2)


@pytest.mark.parametrize("seed", range(3))
def test_excerpts_are_spread_over_classes_days_and_episodes(seed):
    rng = np.random.default_rng(seed)
    events = [
        {"label": label, "clock_s": day * 86_400 + episode * 600 + 5 * at, "onset": 0, "offset": 2, "verdict": None}
        | {"peak_db": rng.normal(-10 * day, 3), "episode": (label, day, episode)}
        for day in range(4)
        for episode in range(3)
        for at in range(rng.integers(2, 40))
        for label in ("dog", "siren")
    ]
    ordered = in_order_of_need(events)
    assert len({item["episode"][:2] for item in ordered[:8]}) == 8
    assert set(Counter(item["episode"] for item in ordered[:24]).values()) == {1}
    for item in ordered[:24]:
        assert item["peak_db"] == max(other["peak_db"] for other in events if other["episode"] == item["episode"])


def test_a_page_keeps_to_its_size_and_its_totals_still_count_all(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "MAX_BYTES", 300_000)
    monkeypatch.setattr(saved, "_PICTURE_COLUMNS", 100)
    monkeypatch.setattr(saved, "_MAX_EXCERPTS", 30)
    scores = np.random.default_rng(0).uniform(0.5, 1, 8000)
    with Store(tmp_path / "site.db", create=True) as store:
        events = [event(at / 400, at / 400 + 0.001, score=score) for at, score in enumerate(scores)]
        add_recording(store, "busy.wav", MONDAY, tones(21), events)
    earmark.write_report(store.path, tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size <= 300_000
    tables, excerpts = saved_data(tmp_path / "page.html")
    clock = tables["axes"]["clock"]
    assert not clock["complete"]
    assert sorted(item["score"] for item in clock["events"]) == sorted(scores)[-len(clock["events"]) :]
    assert sum(row["events"] for row in clock["hours"][""]) == 8000
    assert 0 < len(excerpts) < 30


def test_a_page_can_leave_out_audio_and_other_recordings(cli, tmp_path):
    site, page = make_site(tmp_path), tmp_path / "page.html"
    assert cli("review", site, "--report", page, "--no-audio", "--title", "Mill Lane").status == 0
    tables, excerpts = saved_data(page)
    assert (tables["summary"]["title"], excerpts) == ("Mill Lane", {})
    assert tmp_path.name not in str(tables)

    earmark.write_report(site, page, recordings=[3])
    tables, excerpts = saved_data(page)
    assert (tables["summary"]["title"], list(tables["axes"]), list(excerpts)) == ("a.wav", ["clock"], ["5"])
    assert [row["seconds"] for row in tables["axes"]["clock"]["hours"][""]] == [50]

    earmark.write_report(site, page, labels=["siren"])
    tables, excerpts = saved_data(page)
    assert (tables["summary"]["labels"], sorted(excerpts)) == (["siren"], ["2", "5"])
    assert {row["label"] for row in tables["axes"]["clock"]["hours"][""]} == {"siren"}


def test_recordings_that_are_gone_are_still_drawn(tmp_path):
    with Store(tmp_path / "site.db", create=True) as store:
        for day in (0, 200):
            add_recording(store, f"{day}.wav", MONDAY + timedelta(day), tones(9, (4, 5, 900, 0.1)), [event(4, 5)])
            (tmp_path / f"{day}.wav").unlink()
    earmark.write_report(store.path, tmp_path / "page.html")
    tables, excerpts = saved_data(tmp_path / "page.html")
    assert [tile["since"] - MONDAY_S for tile in tables["axes"]["clock"]["tiles"]] == [0, 200 * 86_400]
    assert excerpts == {}


def test_every_models_overview_has_the_same_bands():
    def loudest_band(front_end):
        overview = Overview(front_end)
        overview.feed(log_mel(front_end, from_array(tones(2, (0, 2, 3000, 0.1)), RATE_HZ)))
        return int(read_overview(overview.to_bytes())[1][0].argmax())

    assert loudest_band(PAPER_FRONT_END) == pytest.approx(loudest_band(STREAMING_FRONT_END), abs=1)
