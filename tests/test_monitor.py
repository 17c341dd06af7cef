"""The settings file, clips, retention and the page."""

import base64
import io
import json
import re
import shutil
import subprocess
import time
from subprocess import PIPE
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np
import pytest
import soundfile

import earmark
from earmark.audio.live.arrivals import Chunk
from earmark.monitoring import clips
from earmark.monitoring.plan import ClipPlan, PagePlan
from earmark.monitoring.settings import read_settings
from earmark.store import reading, writing
from earmark.store.database import Store
from tests import sounds
from tests.conftest import EARMARK, ROOT, STORED_MODEL, free_port, need
from tests.live import HandFed, following, next_row, started
from tests.servers import web_server
from tests.sounds import RATE_HZ

CAMERA = f'[sources.gate]\nurl = "rtsp://me:secret@127.0.0.1:{free_port()}/a"\n'


@pytest.fixture
def site(tmp_path):
    def write(text):
        (tmp_path / "site.toml").write_text(f"model = '{STORED_MODEL}'\n{text}")
        return tmp_path / "site.toml"

    return write


def test_the_nearest_setting_wins_and_secrets_come_from_the_environment(site, tmp_path, monkeypatch):
    monkeypatch.setenv("BROKER_PASSWORD", "a/b#c")
    plan = read_settings(
        site(f"""
        labels = ["siren", "Dog bark"]
        off_delay_s = 5
        classes.siren = {{ threshold = 0.7, off_delay_s = 30 }}
        {CAMERA}
        [sources."back door"]
        url = "-"
        calibration_db = 120
        classes.siren.threshold = 0.9
        [mqtt]
        url = "mqtt://me@127.0.0.1/home"
        password = "${{BROKER_PASSWORD}}"
        """)
    )
    gate, door = plan.sources
    assert [plan.labels(gate), door.name] == [["dog_bark", "siren"], "back door"]
    assert [source.options.threshold for source in plan.sources] == [{"siren": 0.7}, {"siren": 0.9}]
    assert [source.level_unit for source in plan.sources] == ["dBFS(A)", "dB(A)"]
    assert (door.off_delays_s["siren"], door.off_delays_s["dog_bark"]) == (30, 5)
    assert (plan.broker.password, plan.store, plan.clips) == ("a/b#c", tmp_path / "site.db", None)


def test_a_password_from_the_environment_may_hold_any_character(site, monkeypatch):
    monkeypatch.setenv("PASSWORD", password := "12/a#b?c@d:e%41 +é")
    logins = []

    def camera(request):
        logins.append(request.headers["Authorization"])
        request.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n')

    with web_server(camera) as address:
        url = address.replace("//", "//me:${PASSWORD}@")
        settings = site(f"page.enabled = false\nsources.gate.url = '{url}'\n")
        with following(earmark.monitor(settings)) as told:
            told.told("(401)")
    assert f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}" in logins


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "sources: there must be"),
        (f"treshold = 0.5\n{CAMERA}", "treshold: unknown key; did you mean threshold?"),
        (f"{CAMERA}threshold = 50", "sources.gate.threshold: must be a number from 0.001 to 1"),
        (f"{CAMERA}channel = true", "sources.gate.channel: must be a whole number"),
        (f"{CAMERA}microphone = 'USB'", "sources.gate: needs either"),
        (f"{CAMERA}ca_file = 'gone.pem'", "sources.gate.ca_file: "),
        (f"{CAMERA}[classes.dragon]\nthreshold = 0.5", "classes.dragon: "),
        (f"labels = 'siren'\n{CAMERA}", "labels: must be a list"),
        (f"keep_days = nan\n{CAMERA}", "keep_days: must be a number"),
        (f"clips = true\n{CAMERA}", "clips: must be a table"),
        (f"{CAMERA}[clips]\nmax_mb = '500'", "clips.max_mb: must be a number"),
        (f"{CAMERA}[mqtt]", "mqtt: needs a url"),
        (f"{CAMERA}[mqtt]\nurl = 'mqtt://me:se/secret@127.0.0.1'", "mqtt.url: "),
        (f"{CAMERA}[page]\nhost = '0.0.0.0'", "page.password: "),
        ("[sources.gate]\nurl = 'me:secret@127.0.0.1'", "sources.gate.url: must begin"),
        ("[sources.gate]\nurl = 'rtsp://${NO_SUCH_NAME}'", "NO_SUCH_NAME is not set"),
        ("[sources.gate]\nurl = rtsp://me:secret@127.0.0.1", "line 3"),
    ],
)
def test_a_wrong_key_is_named(cli, site, text, fault):
    outcome = cli("monitor", site(text), "--check")
    outcome.refused("site.toml", fault)
    assert "secret" not in outcome.err


def test_every_fault_is_named_before_anything_starts(cli, site, tmp_path):
    outcome = cli("monitor", site(f"page.port = 0\ncolour = 1\n{CAMERA}threshold = 2"))
    assert (outcome.status, re.findall(r"site.toml: (\S+):", outcome.err)) == (1, ["colour", "sources.gate.threshold"])
    assert [path.name for path in tmp_path.iterdir()] == ["site.toml"]


def test_the_manuals_settings_and_unit_are_valid(tmp_path, monkeypatch):
    manual = (ROOT / "docs/monitor.md").read_text()
    for name in re.findall(r"\$\{(\w+)\}", manual):
        monkeypatch.setenv(name, "secret")
    (tmp_path / "site.toml").write_text("\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)))
    assert len(earmark.check_monitor(tmp_path / "site.toml")) >= 2
    [unit] = re.findall(r"```ini\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "earmark.service").write_text(unit.replace("/opt/earmark/bin/earmark", shutil.which("true")))
    checked = subprocess.run([need("systemd-analyze"), "verify", tmp_path / "earmark.service"], capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def test_two_streams_of_one_host_stay_apart_and_no_audio_is_kept(site, spawn, tmp_path):
    content = sounds.encode(tmp_path / "siren.aac", sounds.siren(), "aac").read_bytes()
    with web_server(lambda request: request.send(content, length=False) or time.sleep(5)) as address:
        sources = "".join(f"sources.{name}.url = '{address}/{name}?key=secret'\n" for name in ("gate", "door"))
        process = spawn(*EARMARK, "monitor", site(f"page.port = 0\n{sources}"), stdout=PIPE, stderr=PIPE)
        assert {next_row(process)["file"], next_row(process)["file"]} == {"gate", "door"}
        process.terminate()
        printed, errors = process.communicate(timeout=30)
    assert (process.returncode, b"secret" in printed + errors) == (0, False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["siren.aac", "site.db", "site.toml"]
    assert b"secret" not in (tmp_path / "site.db").read_bytes()
    with Store(tmp_path / "site.db") as store:
        assert sorted((event.source, event.label) for event in reading.events(store)) == [
            ("door", "siren"),
            ("gate", "siren"),
        ]


def kept_clips(folder):
    with Store(folder / "site.db") as store:
        rows = store.query("SELECT onset, offset, path FROM clips ORDER BY id")
        assert sorted(folder / path for *_, path in rows) == sorted((folder / "clips").iterdir())
        return rows, reading.events(store)


def test_a_clip_holds_the_very_audio_around_its_event(model, scene, tmp_path):
    source = HandFed(labels=["siren", "gun_shot"]).give(*np.split(sounds.pcm(scene), 150), None)
    with started(model, source, store=tmp_path / "site.db", clips=ClipPlan(tmp_path / "clips", 1, 2, 6)) as told:
        told.to_the_end()
    rows, events = kept_clips(tmp_path)
    assert len(rows) == len(events) == 3
    for (onset, offset, path), event in zip(rows, events, strict=True):
        assert (onset, offset) == pytest.approx((event.onset - 1, min(event.offset + 2, event.onset + 5)), abs=1e-3)
        samples = soundfile.read(tmp_path / path, dtype="int16")[0]
        assert np.array_equal(samples, sounds.pcm(scene)[round(onset * RATE_HZ) :][: len(samples)])


def test_clips_and_results_stay_within_their_limits(model, scene, tmp_path):
    def run(days_ago, **limits):
        chunks = [Chunk(part, RATE_HZ, unix_s=time.time() - days_ago * 86_400) for part in np.split(scene, 30)]
        plan = {"keep_days": limits.pop("store_days", None), "clips": ClipPlan(tmp_path / "clips", **limits)}
        with started(model, HandFed().give(*chunks, None), store=tmp_path / "site.db", **plan) as told:
            told.to_the_end()
        return tuple(map(len, kept_clips(tmp_path)))

    assert run(20, keep_days=30) == (2, 2)
    assert run(0, keep_days=30) == (4, 4)
    assert run(0, keep_days=10) == (4, 6)
    assert run(0, max_mb=1.5, store_days=10)[1] == 6
    assert 0.8e6 < sum(path.stat().st_size for path in (tmp_path / "clips").iterdir()) <= 1.5e6
    with Store(tmp_path / "site.db") as store:
        assert len(reading.recordings(store)) == 3


def test_the_page_shows_a_source_live_and_plays_its_clips(model, tmp_path):
    def get(path):
        with urlopen(f"{told.listener.page_url.rstrip('/')}/api/{path}") as answer:
            return answer.read()

    source = HandFed(calibration_db=100).give(sounds.siren())
    outputs = {"store": tmp_path / "site.db", "clips": ClipPlan(tmp_path / "clips"), "page": PagePlan(port=0)}
    with started(model, source, **outputs) as told:
        told.until(lambda: told.notices)
        [card] = json.loads(get("live"))
        assert (card["status"], card["level_unit"], card["open_events"][0]["label"]) == ("online", "dB(A)", "siren")
        source.give(earmark.AudioError("unplugged"))
        told.told("unplugged")
        [card] = json.loads(get("live"))
        assert (card["status"], card["detail"], card["open_events"]) == ("offline", "unplugged", [])
        [event] = json.loads(get("events"))["events"]
        played = get(f"sound?event={event['id']}&since={event['clock_s']}&until={event['clock_s'] + 2}")
    assert soundfile.read(io.BytesIO(played))[0].std() > sounds.siren().std() / 2


def test_a_full_disk_stops_the_clips_and_not_the_listening(model, scene, tmp_path, monkeypatch):
    disk = SimpleNamespace(free=0)
    monkeypatch.setattr(clips.shutil, "disk_usage", lambda _: disk)
    source = HandFed().give(*np.split(scene, 30), np.zeros(5 * RATE_HZ, np.float32))
    with started(model, source, store=tmp_path / "site.db", clips=ClipPlan(tmp_path / "clips")) as told:
        told.until(lambda: len(told.events) == 2)
        told.listener.sources  # noqa: B018  waits for the audio in hand
        disk.free = 10**12
        source.give(*np.split(scene, 30), None)
        told.to_the_end()
    assert told.warnings.count("clips are not being kept") == told.warnings.count("being kept again") == 1
    rows, events = kept_clips(tmp_path)
    assert (2 <= len(rows) < 4, len(events)) == (True, 4)


def test_results_wait_while_the_store_cannot_be_written(model, scene, tmp_path, monkeypatch):
    def full(*_, **__):
        raise earmark.DataError("database or disk is full")

    with started(model, source := HandFed(), store=tmp_path / "site.db") as told:
        with monkeypatch.context() as patch:
            patch.setattr(writing, "add_events", full)
            source.give(scene)
            told.told("disk is full; listening goes on")
        source.give(scene, None)
        assert "can be written again" in told.to_the_end().warnings
    with Store(tmp_path / "site.db") as store:
        assert (len(reading.events(store)), len(reading.recordings(store))) == (4, 1)


def test_another_writer_holds_up_no_event(model, scene, tmp_path):
    with started(model, source := HandFed(), store=tmp_path / "site.db") as told:
        with Store(tmp_path / "site.db") as other, other.transaction():
            for events in (2, 4):
                source.give(scene, np.zeros(5 * RATE_HZ, np.float32))
                told.until(lambda events=events: len(told.events) == events and "locked" in told.warnings, 30)
        told.stop()
    with Store(tmp_path / "site.db") as store:
        assert len(reading.events(store)) == 4
