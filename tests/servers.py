"""Real servers for the live tests and the monitor's benchmark. Each listens on loopback alone."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.conftest import free_port, need, wait_until

USER, PASSWORD = "me", "hunter2"


@dataclass(frozen=True)
class Certificate:
    file: Path
    key: Path


def self_signed(folder, name="localhost", alternatives="DNS:localhost,IP:127.0.0.1"):
    made = Certificate(folder / f"{name}.pem", folder / f"{name}.key")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={alternatives}"]
    command = [need("openssl"), *request.split(), *names, "-out", made.file, "-keyout", made.key]
    subprocess.run(command, check=True, capture_output=True)
    return made


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A program with a plain port and one for TLS, which can be stopped and started again."""

    def __init__(self):
        self.port, self.tls_port, self.command, self.process = free_port(), free_port(), [], None

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: answers(self.port) and answers(self.tls_port), 30)
        return self

    def stop(self, *_):
        self.process.terminate()
        self.process.wait()

    __enter__, __exit__ = start, stop


class RtspServer(Server):
    def __init__(self, folder, certificate):
        super().__init__()
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False),
            "rtspTransports": ["tcp"],
            "rtspEncryption": "optional",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspsAddress": f"127.0.0.1:{self.tls_port}",
            "rtspServerCert": str(certificate.file),
            "rtspServerKey": str(certificate.key),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.command = [need("mediamtx"), folder / "mediamtx.yml"]

    def camera(self, file, *paths):
        """The command that plays a file to these paths, in real time and over and over."""
        targets = [
            f"-v quiet -c copy -f rtsp -rtsp_transport tcp rtsp://127.0.0.1:{self.port}/{path}" for path in paths
        ]
        return [need("ffmpeg"), "-nostdin", "-re", "-stream_loop", "-1", "-i", file, *" ".join(targets).split()]

    def wait_for(self, path):
        def is_there():
            with suppress(av.FFmpegError), av.open(self.url(path), options={"rtsp_transport": "tcp"}, timeout=10):
                return True

        wait_until(is_there, 30)

    def url(self, path, *, tls=False, password=PASSWORD):
        return f"rtsp{'s' * tls}://{USER}:{password}@127.0.0.1:{self.tls_port if tls else self.port}/{path}"


class Broker(Server):
    def __init__(self, folder, certificate):
        super().__init__()
        self.users = folder / "users"
        self.set_password(PASSWORD)
        settings = [
            "user root",  # so that it stays who we are
            f"password_file {self.users}",
            f"persistence true\npersistence_location {folder}/",
            f"listener {self.port} 127.0.0.1",
            f"listener {self.tls_port} 127.0.0.1\ncertfile {certificate.file}\nkeyfile {certificate.key}",
        ]
        (folder / "broker.conf").write_text("\n".join(settings) + "\n")
        self.command = [need("mosquitto"), "-c", folder / "broker.conf"]

    def set_password(self, password):
        self.users.write_text("")
        for user, secret in ((USER, password), ("watcher", PASSWORD)):
            subprocess.run([need("mosquitto_passwd"), "-b", self.users, user, secret], check=True)

    def url(self, topic="yard", *, tls=False, password=PASSWORD):
        return f"mqtt{'s' * tls}://{USER}:{password}@127.0.0.1:{self.tls_port if tls else self.port}/{topic}"


class Watcher:
    """A subscriber to every topic, for which the broker keeps messages while it is away."""

    def __init__(self, broker):
        self.messages, subscribed = [], threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2, "watcher", clean_session=False)
        client.on_message = lambda _client, _data, got: self.messages.append((got.topic, got.payload.decode()))
        client.on_subscribe = lambda *_: subscribed.set()
        client.username_pw_set("watcher", PASSWORD)
        client.reconnect_delay_set(0.05, 0.05)
        client.connect("127.0.0.1", broker.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert subscribed.wait(30)

    def on(self, topic):
        return [payload for sent_to, payload in self.messages if sent_to == topic]

    def wait_for(self, topic, payload):
        wait_until(lambda: self.on(topic)[-1:] == [payload], 30)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


@contextmanager
def web_server(answer, certificate=None):
    """Yields its address. `answer` takes each request's handler."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = answer

        def send(self, content, *, length=True, status=200):
            self.send_response(status)
            if length:
                self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # clients hang up
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.file, certificate.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
