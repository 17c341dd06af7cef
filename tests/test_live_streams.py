"""Network streams, from real servers on loopback."""

import itertools
import re
import socket
import socketserver
import struct
import subprocess
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import earmark
from earmark.audio.blocks import to_block, to_samples
from earmark.audio.live import network, sources
from earmark.audio.live.arrivals import Chunk
from earmark.audio.live.packets import DropoutFinder
from tests import servers, sounds
from tests.conftest import STORED_MODEL, free_port, need
from tests.live import following
from tests.servers import web_server
from tests.sounds import RATE_HZ


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(sources, "_RETRY_DELAYS_S", (0.05,))


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    """A siren as AAC, as HLS, and as videos with no sound and with sound that stops."""
    folder = tmp_path_factory.mktemp("media")
    sounds.encode(folder / "siren.aac", sounds.siren(), "aac")
    picture = "-f lavfi -i testsrc=size=32x32:rate=10:duration="
    for options in (
        "-i siren.aac -c copy siren.m4a",
        "-i siren.aac -c copy -hls_time 2 siren.m3u8",
        f"{picture}1 -c:v flv mute.flv",
        f"{picture}200 -i siren.aac -c:v flv -c:a copy stall.flv",
    ):
        subprocess.run([need("ffmpeg"), "-v", "error", *options.split()], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def certificates(media):
    return servers.self_signed(media), servers.self_signed(media, "camera", "DNS:camera")


def files_of(folder, **options):
    return lambda request: request.send((folder / request.path[1:]).read_bytes(), **options)


def labels_heard(model, url, **options):
    with following(earmark.listen(url, model=model, labels="siren", **options)) as told:
        return [event.label for event in told.to_the_end().events]


def test_a_camera_on_a_real_rtsp_server(model, media, certificates, spawn):
    with servers.RtspServer(media, certificates[1]) as server:
        with pytest.raises(earmark.AudioError, match="404"):
            labels_heard(model, server.url("yard"))
        camera = spawn(*server.camera(media / "siren.m4a", "yard"))
        server.wait_for("yard")
        for url, cause in [
            (server.url("yard", password="wrong"), "401"),
            (server.url("yard", tls=True), "certificate"),
        ]:
            with pytest.raises(earmark.AudioError, match=cause):
                labels_heard(model, url)
        with (
            following(earmark.listen(server.url("yard"), model=model)) as plain,
            earmark.listen(server.url("yard", tls=True), model=model, ca_file=certificates[1].file) as secure,
        ):
            assert next(secure).event.label == "siren"
            plain.until(lambda: plain.notices)
            camera.kill()
            plain.told("404")
            assert [source.status for source in plain.listener.sources] == ["offline"]
            spawn(*server.camera(media / "siren.m4a", "yard"))
            plain.until(lambda: len(plain.notices) == 3)
            assert [source.status for source in plain.listener.sources] == ["online"]
    assert [(notice.state, notice.source) for notice in plain.notices] == [
        (state, f"rtsp://127.0.0.1:{server.port}") for state in ("start", "end", "start")
    ]
    assert plain.notices[2].event.onset > plain.notices[1].event.offset
    assert re.search("lost audio.*audio is back", plain.warnings, re.DOTALL)
    assert servers.PASSWORD not in plain.warnings


@pytest.mark.parametrize("name", ["siren.aac", "siren.m3u8"])
def test_https_trusts_the_system_or_the_named_file_and_nothing_else(model, media, certificates, monkeypatch, name):
    own, other = certificates
    with web_server(files_of(media), own) as address:
        url = f"{address}/{name}"
        for options in ({}, {"ca_file": other.file}):
            with pytest.raises(earmark.AudioError, match=r"certificate is not trusted \(self.signed"):
                labels_heard(model, url, **options)
        assert labels_heard(model, url, ca_file=own.file) == ["siren"]
        monkeypatch.setenv("SSL_CERT_FILE", str(own.file))
        assert labels_heard(model, url) == ["siren"]
    monkeypatch.setenv("SSL_CERT_FILE", str(other.file))
    with web_server(files_of(media), other) as address, pytest.raises(earmark.AudioError, match="mismatch"):
        labels_heard(model, f"{address}/{name}")


def test_a_python_that_knows_only_the_folder_of_certificates(model, media, certificates, monkeypatch, tmp_path):
    (tmp_path / "ca-certificates.crt").write_bytes(certificates[0].file.read_bytes())
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with web_server(files_of(media), certificates[0]) as address:
        assert labels_heard(model, f"{address}/siren.aac") == ["siren"]


def test_a_redirect_to_https_is_verified_too(model, media, certificates, monkeypatch):
    def redirect(request):
        request.wfile.write(f"HTTP/1.0 302 Found\r\nLocation: {secure}/siren.aac\r\n\r\n".encode())

    with web_server(files_of(media), certificates[0]) as secure, web_server(redirect) as plain:
        with pytest.raises(earmark.AudioError):
            labels_heard(model, plain)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates[0].file))
        assert labels_heard(model, plain) == ["siren"]


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s64le", "pcm_f64le", "alac"])
def test_every_sample_format_gives_the_same_samples(siren_file, codec):
    expected = soundfile.read(siren_file, always_2d=True)[0]
    encoded = siren_file.with_suffix(".mka")
    subprocess.run([need("ffmpeg"), "-v", "error", "-i", siren_file, "-c:a", codec, encoded], check=True)
    with web_server(files_of(encoded.parent)) as address:
        chunks = list(network.NetworkStream(f"{address}/{encoded.name}", None).connect())
    assert np.abs(np.concatenate([to_block(to_samples(chunk.samples)) for chunk in chunks]) - expected).max() < 2**-7


def test_each_failure_says_what_it_is_and_no_secret(cli, media, monkeypatch):
    monkeypatch.setattr(network, "STALL_S", 0.5)
    with (
        web_server(files_of(media)) as files,
        web_server(lambda request: request.send(b"", status=401)) as locked,
        web_server(lambda request: request.send(b"<html>" * 100)) as page,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        for url, cause in [
            (f"{files}/mute.flv", "no sound track"),
            (f"{locked}/secret", "password was refused (401)"),
            (f"{page}/secret", "not audio or video"),
            (f"http://127.0.0.1:{mute.getsockname()[1]}/secret", "no answer"),
            (f"rtsp://127.0.0.1:{free_port()}/secret", "refused"),
        ]:
            outcome = cli("listen", url.replace("//", "//me:secret@"), "--model", STORED_MODEL)
            outcome.refused(cause)
            assert "secret" not in outcome.err


def test_audio_that_stops_while_video_goes_on_is_an_outage(model, media, monkeypatch):
    monkeypatch.setattr(network, "STALL_S", 1.0)
    content, ended = (media / "stall.flv").read_bytes(), []

    def camera(request):
        request.send(content[:100_000], length=False)
        for at in range(100_000, len(content), 200):
            request.wfile.write(content[at : at + 200])
            time.sleep(0.05)
        ended.append(True)

    with web_server(camera) as address, following(earmark.listen(address, model=model, labels="siren")) as told:
        told.until(lambda: len(told.notices) == 3)
    assert [notice.state for notice in told.notices] == ["start", "end", "start"]
    assert "it sent no audio for 1 s" in told.warnings
    assert not ended


def test_a_damaged_file_on_a_server_is_read_once(model, media):
    content, requests = (media / "siren.aac").read_bytes(), []

    def cut_off(request):
        requests.append(request.path)
        request.send(content + content[:3] + bytes(3000))

    with web_server(cut_off) as address, following(earmark.listen(f"{address}/a.aac", model=model)) as told:
        with pytest.raises(earmark.AudioError, match="damaged"):
            told.to_the_end()
        assert [event.label for event in told.events] == ["siren"]
    assert len(requests) == 1


def test_a_camera_that_states_a_length_is_not_taken_for_a_file(media, monkeypatch):
    with web_server(files_of(media)) as address, pytest.raises(earmark.AudioError, match="the stream ended"):
        clock = SimpleNamespace(monotonic=lambda: heard_s)
        monkeypatch.setattr(network, "time", clock)
        monkeypatch.setattr(network, "_LIVE_PROOF_S", 3)
        heard_s = 0.0
        for chunk in network.NetworkStream(f"{address}/siren.aac", None).connect():
            heard_s += chunk.duration_s


def test_hls_waits_for_its_segments_and_repeats_none(media, monkeypatch):
    monkeypatch.setattr(network, "STALL_S", 0.5)
    segments = ["siren0.ts"]

    def playlist_or_segment(request):
        entries = "".join(f"#EXTINF:1,\n{name}\n" for name in segments)
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}"
        request.send(playlist.encode()) if request.path.endswith("m3u8") else files_of(media)(request)

    with web_server(playlist_or_segment) as address:
        stream = network.NetworkStream(f"{address}/live.m3u8", None)
        first = stream.connect()
        heard_s = sum(chunk.duration_s for chunk in itertools.islice(first, 8))
        first.close()
        threading.Timer(1, segments.append, ["siren1.ts"]).start()
        for arrival in stream.connect():
            assert isinstance(arrival, Chunk)
            if len(segments) == 2:
                break
            heard_s += arrival.duration_s
    assert 1.5 < heard_s < 2.1


class LossyCamera(socketserver.StreamRequestHandler):
    """Just enough of RFC 2326 to send 4 s of hush and a siren as 16-bit RTP, less the packets of the second second."""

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
                samples = np.concatenate([np.random.default_rng(0).normal(0, 0.002, 4 * RATE_HZ), sounds.siren()])
                for number, block in enumerate(sounds.pcm(samples).astype(">i2").reshape(-1, 441)):
                    header = struct.pack(">cBHBBHII", b"$", 0, 12 + block.nbytes, 0x80, 96, number, 441 * number, 1)
                    self.wfile.write(b"" if 441 * number // RATE_HZ == 1 else header + block.tobytes())
                return


def test_lost_packets_are_told_and_move_no_onset(model):
    with socketserver.TCPServer(("127.0.0.1", 0), LossyCamera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with following(earmark.listen(f"rtsp://127.0.0.1:{server.server_address[1]}/a", model=model)) as told:
            told.told("lost audio")
    assert [(event.label, event.onset) for event in told.events] == [("siren", pytest.approx(4, abs=0.4))]
    assert float(re.search("lost (.*) s of audio by .*: packets were lost", told.warnings)[1]) == pytest.approx(
        1, abs=0.03
    )


def test_uneven_timestamps_and_resets_are_no_losses():
    rng, finder = np.random.default_rng(0), DropoutFinder()
    starts_s = np.arange(20_000) * 0.02 * 1.0005 + rng.uniform(0, 0.03, 20_000)
    starts_s[5000:] -= 90
    starts_s[10_000:] += 3600
    starts_s[15_000:] += 0.3
    missing_s = np.array([finder.missing_s(start_s, 0.02, 8) for start_s in starts_s])
    assert np.flatnonzero(missing_s[20:]).tolist() == [15_000 - 20]
    assert missing_s[15_000] == pytest.approx(0.3, abs=0.03)
