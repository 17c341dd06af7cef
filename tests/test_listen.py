import itertools
import json
import os
import random
import re
import signal
import socket
import socketserver
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from subprocess import PIPE

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from earmark.audio import live as sources
from tests import sounds
from tests.conftest import EARMARK, free_port, need, wait_until
from tests.sounds import RATE_HZ

FROM_STDIN = [*EARMARK, "listen", "-", "--rate", str(RATE_HZ)]


def next_row(process):
    timer = threading.Timer(120, process.kill)
    timer.start()
    line = process.stdout.readline()
    timer.cancel()
    return json.loads(line)


def test_standard_input_gives_the_events_of_a_file(model, scene, scene_file):
    rows = [
        json.loads(line) for line in subprocess.check_output(FROM_STDIN, input=sounds.pcm(scene).tobytes()).splitlines()
    ]
    expected = list(model.detect(scene_file))
    assert [row["state"] for row in rows] == ["start", "end"] * len(expected)
    assert [{key: row[key] for key in vars(expected[0])} for row in rows[1::2]] == list(map(vars, expected))


class Recorder:
    """Stands in for the clock and for a pipe into which `data` is written, an odd number of bytes at a time."""

    def __init__(self, data, bytes_per_s):
        self.data, self.bytes_per_s = data, bytes_per_s
        self.now_s, self.taken, self.reads, self.slept_s = 0.0, 0, 0, 0.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s, self.slept_s = self.now_s + seconds, self.slept_s + seconds

    def read(self, *_):
        start, self.reads = self.taken, self.reads + 1
        self.taken = max(start + 333, int(self.now_s * self.bytes_per_s) // 333 * 333)
        self.now_s = max(self.now_s, self.taken / self.bytes_per_s)
        return self.data[start : self.taken]


@pytest.mark.parametrize("speed", [1, 100])
def test_tiny_writes_are_gathered_without_delay_or_loss(monkeypatch, speed):
    data = random.Random(0).randbytes(10 * 2 * 16_000)
    source, recorder = sources.open_source("-", 16_000, None), Recorder(data, speed * 2 * 16_000)
    for module in ("os", "time"):
        monkeypatch.setattr(sources, module, recorder)
    monkeypatch.setattr("sys.stdin", sys.__stdin__)
    chunks = [chunk.samples for chunk in source]
    assert b"".join(chunks) == data
    assert max(map(len, chunks)) < 0.2 * 16_000
    assert recorder.reads < 4 * len(chunks) if speed == 1 else recorder.slept_s == 0


def test_a_start_is_told_at_once_and_ctrl_c_closes_it(spawn):
    process = spawn(*FROM_STDIN, stdin=PIPE, stdout=PIPE, bufsize=0)
    process.stdin.write(sounds.pcm(sounds.siren()).tobytes() + b"\0")
    started = next_row(process)
    assert (started["state"], started["label"], started["offset"]) == ("start", "siren", None)
    process.send_signal(signal.SIGINT)
    assert (next_row(process)["state"], process.wait(30)) == ("end", 0)


def test_the_display(scene):
    shown = subprocess.check_output([*FROM_STDIN, "--format", "display"], input=sounds.pcm(scene).tobytes()).decode()
    assert all(text in shown for text in ("siren started", "gun_shot ended after", "[####"))


def test_a_virtual_microphone(spawn, siren_file):
    with tempfile.TemporaryDirectory() as home:  # short, since it holds a socket
        env = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/pulse.sock"}
        env |= {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
        modules = [f"module-native-protocol-unix socket={home}/pulse.sock", "module-null-sink sink_name=room"]
        server = spawn(
            need("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={module}" for module in modules), env=env
        )
        wait_until(lambda: subprocess.run(["pactl", "info"], env=env, capture_output=True).returncode == 0)
        assert b"pulse" in subprocess.check_output([*EARMARK, "listen", "--list-devices"], env=env)
        process = spawn(*EARMARK, "listen", "pulse", "--labels", "siren", stdout=PIPE, env=env)
        wait_until(lambda: subprocess.check_output(["pactl", "list", "short", "source-outputs"], env=env))
        player = spawn("sh", "-c", 'for _ in 1 2 3 4 5 6; do paplay "$0" || exit; done', siren_file, env=env)
        assert next_row(process)["label"] == "siren"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        for helper in (player, server):
            helper.kill()
            helper.wait()


def test_a_dropped_stream_is_reconnected_and_its_password_kept(spawn, tmp_path):
    content = sounds.encode(tmp_path / "siren.aac", sounds.siren(), "aac").read_bytes()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if "Authorization" in self.headers else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            self.wfile.write(content if "Authorization" in self.headers else b"")

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/live?token=hunter2"
        process = spawn(*EARMARK, "listen", url, "--labels", "siren", stdout=PIPE, stderr=PIPE, text=True)
        rows = [next_row(process) for _ in range(4)]
        process.terminate()
        errors = process.communicate(timeout=30)[1]
        server.shutdown()
    assert [row["state"] for row in rows] == ["start", "end", "start", "end"]
    assert rows[2]["onset"] >= rows[1]["offset"]
    assert "lost audio" in errors
    assert "hunter2" not in errors + str(rows)


class RtspCamera(socketserver.StreamRequestHandler):
    """Just enough of RFC 2326 to send a siren as 16-bit RTP inside the TCP connection."""

    def handle(self):
        while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
            sdp = f"v=0\r\ns=camera\r\nt=0 0\r\nm=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/{RATE_HZ}/1\r\n"
            body = sdp if request.startswith("DESCRIBE") else ""
            lines = [
                "RTSP/1.0 200 OK",
                re.search(r"CSeq: \d+", request)[0],
                "Session: 1",
                f"Content-Length: {len(body)}",
            ]
            self.wfile.write("\r\n".join([*lines, "Transport: RTP/AVP/TCP;unicast;interleaved=0-1", "", body]).encode())
            if request.startswith("PLAY"):
                for number, block in enumerate(sounds.pcm(sounds.siren()).astype(">i2").reshape(-1, 441)):
                    header = struct.pack(">cBHBBHII", b"$", 0, 12 + block.nbytes, 0x80, 96, number, 441 * number, 1)
                    self.wfile.write(header + block.tobytes())
                return


def test_an_rtsp_camera(spawn):
    with socketserver.TCPServer(("127.0.0.1", 0), RtspCamera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        process = spawn(*EARMARK, "listen", f"rtsp://127.0.0.1:{server.server_address[1]}/live", stdout=PIPE)
        rows = [next_row(process) for _ in range(3)]
        process.kill()
        server.shutdown()
    assert [(row["state"], row["label"]) for row in rows] == [("start", "siren"), ("end", "siren"), ("start", "siren")]


@pytest.fixture
def broker_port(spawn, tmp_path):
    port = free_port()
    subprocess.run([need("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "me", "hunter2"], check=True)
    settings = f"user root\nlistener {port} 127.0.0.1\npassword_file {tmp_path / 'users'}\n"  # root: stay who we are
    (tmp_path / "broker.conf").write_text(settings)
    spawn(need("mosquitto"), "-c", tmp_path / "broker.conf")

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(answers)
    return port


def test_mqtt_gets_events_and_states(broker_port, scene, awkward_model):
    received, subscribed, client = [], threading.Event(), Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _client, _data, message: received.append((message.topic, message.payload.decode()))
    client.on_subscribe = lambda *_: subscribed.set()
    client.username_pw_set("me", "hunter2")
    client.connect("127.0.0.1", broker_port)
    client.subscribe("#", qos=1)
    client.loop_start()
    assert subscribed.wait(30)
    command = [*FROM_STDIN, "--model", awkward_model, "--mqtt", f"mqtt://me@127.0.0.1:{broker_port}/yard"]
    env = os.environ | {"EARMARK_MQTT_PASSWORD": "hunter2"}
    printed = subprocess.check_output(command, input=sounds.pcm(scene).tobytes(), env=env).decode()
    wait_until(lambda: ("yard/status", "offline") in received)
    client.loop_stop()
    assert [text for topic, text in received if topic == "yard/event"] == printed.splitlines()
    assert [text for topic, text in received if topic == "yard/sound/a%2F%2B%2F%23"] == ["OFF", "ON", "OFF"]


def test_refusals_print_no_password(cli, broker_port):
    for arguments, cause in [
        (["-", "--rate", 8000, "--mqtt", f"mqtt://me:secret@127.0.0.1:{broker_port}"], "authorized"),
        (["-", "--rate", 8000, "--mqtt", "mqtt://me:se/secret@127.0.0.1"], "%2F"),
        ([f"rtsp://me:secret@127.0.0.1:{free_port()}/live"], "refused"),
        (["-", "rtsp://me:secret@127.0.0.1/live"], "unrecognized"),
        (["-"], "--rate"),
    ]:
        outcome = cli("listen", *arguments)
        outcome.refused(cause)
        assert "secret" not in outcome.err
