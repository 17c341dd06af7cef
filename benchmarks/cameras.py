"""The CPU and memory of `earmark monitor` with many RTSP cameras, a store, the page and MQTT.

python -m benchmarks.cameras [SECONDS]     needs mediamtx, mosquitto and ffmpeg

Each camera plays the demo's scene over and over, and the page is asked for its live cards each second. Memory levels
off after 70 s. On a busy computer audio queues up and is analysed in batches, which costs less, so the load is saved.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.request import urlopen

import psutil
import soundfile

from benchmarks.timing import run, save
from scripts import make_scene
from tests import servers
from tests.conftest import free_port, wait_until

CODECS = {
    "AAC, 16 kHz": "-c:a aac -ar 16000",
    "G.711, 8 kHz": "-c:a pcm_mulaw -ar 8000",
    "AAC, 48 kHz": "-c:a aac -ar 48000",
}


def started(stack: ExitStack, command: list, **options) -> subprocess.Popen:
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.terminate)
    return process


def measure(folder: Path, server: servers.RtspServer, broker: servers.Broker, count: int, seconds: float) -> dict:
    names = [f"camera{number}" for number in range(count)]
    sources = "".join(f"sources.{name}.url = '{server.url(name)}'\n" for name in names)
    port = free_port()
    (folder / "site.toml").write_text(f"page.port = {port}\nmqtt.url = '{broker.url()}'\n{sources}")
    with ExitStack() as stack:
        watcher = stack.enter_context(closing(servers.Watcher(broker)))
        started(stack, server.camera(folder / "camera.mkv", *names))
        server.wait_for(names[-1])
        command = [sys.executable, "-m", "earmark", "monitor", folder / "site.toml"]
        monitor = psutil.Process(started(stack, command, stdout=subprocess.DEVNULL).pid)

        def all_heard() -> bool:
            return all(watcher.on(f"yard/source/{name}/status")[-1:] == ["online"] for name in names)

        wait_until(all_heard)
        time.sleep(1)
        start_s, before_s = time.monotonic(), sum(monitor.cpu_times()[:2])
        peak_bytes = 0
        while time.monotonic() < start_s + seconds:
            with urlopen(f"http://127.0.0.1:{port}/api/live") as answer:
                answer.read()
            peak_bytes = max(peak_bytes, monitor.memory_info().rss)
            time.sleep(1)
        share = (sum(monitor.cpu_times()[:2]) - before_s) / (time.monotonic() - start_s)
        assert all_heard()
        return {
            "share of a core": f"{share:.1%}",
            "peak_memory_mb": round(peak_bytes / 1e6),
            "load average": round(os.getloadavg()[0], 1),
            "sources with events": len({json.loads(text)["file"] for text in watcher.on("yard/event")}),
        }


if __name__ == "__main__":
    seconds = float(sys.argv[1]) if sys.argv[1:] else 80
    figures: dict = {"seconds": seconds}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        certificate = servers.self_signed(folder)
        soundfile.write(folder / "scene.wav", make_scene.scene(), make_scene.RATE_HZ)
        with servers.RtspServer(folder, certificate) as server, servers.Broker(folder, certificate) as broker:
            for number, (codec, options) in enumerate(CODECS.items()):
                run("ffmpeg", "-y", "-i", folder / "scene.wav", *options.split(), folder / "camera.mkv")
                for count in (16,) if number else (1, 16):
                    figures[f"{count} x {codec}"] = measure(folder, server, broker, count, seconds)
    save("cameras", figures)
