"""Memory and open files of `earmark monitor` while a stream feeds it at full speed, with a store, clips and MQTT.

python -m benchmarks.endurance [--days 30]     needs mosquitto

The stream is the demo's scene and four and a half minutes of hush, over and over, as 16 kHz WAV over HTTP. For the
first half it is cut off after every three hours of audio, and the second half is one connection, since either may leak.
"""

import argparse
import io
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr

from benchmarks.timing import save
from earmark.store.database import Store
from scripts import make_scene
from tests import servers, sounds

RATE_HZ = 16_000
LOOP_S = 300
LOOPS_A_CONNECTION = 36
READINGS = 10


def endure(folder: Path, broker: servers.Broker, days: float) -> dict:
    samples = np.random.default_rng(0).normal(0, 0.002, LOOP_S * RATE_HZ)
    scene = soxr.resample(make_scene.scene(), make_scene.RATE_HZ, RATE_HZ)
    samples[: len(scene)] = scene
    soundfile.write(header := io.BytesIO(), samples[:1], RATE_HZ, format="WAV")
    loop, sent = sounds.pcm(samples).tobytes(), []

    def camera(request) -> None:
        request.send(header.getvalue()[:40] + b"\xff" * 4, length=False)
        for _ in range(LOOPS_A_CONNECTION) if len(sent) * LOOP_S < days * 86_400 / 2 else itertools.count():
            request.wfile.write(loop)
            sent.append(None)

    with servers.web_server(camera) as address:
        settings = (
            f"page.port = 0\nclips.max_mb = 20\nmqtt.url = '{broker.url()}'\nsources.yard.url = '{address}/a.wav'"
        )
        (folder / "site.toml").write_text(settings)
        command, readings = [sys.executable, "-m", "earmark", "monitor", folder / "site.toml"], []
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            monitor = psutil.Process(process.pid)
            try:
                for number in range(1, READINGS + 1):
                    while len(sent) * LOOP_S < number / READINGS * days * 86_400:
                        assert process.poll() is None
                        time.sleep(0.1)
                    readings.append(
                        (round(monitor.memory_info().rss / 1e6, 1), monitor.num_fds(), monitor.num_threads())
                    )
                cpu_s = sum(monitor.cpu_times()[:2])
            finally:
                process.terminate()
    with Store(folder / "site.db") as store:
        [(connections, heard_s)] = store.query("SELECT count(*), sum(duration_s) FROM recordings")
        [(events,)] = store.query("SELECT count(*) FROM events")
    return {
        "days heard": round(heard_s / 86_400, 2),
        "connections": connections,
        "events": events,
        "cpu_s": round(cpu_s),
        "clips_mb": round(sum(path.stat().st_size for path in (folder / "site-clips").iterdir()) / 1e6, 1),
        "at each tenth": dict(zip(("memory_mb", "open files", "threads"), zip(*readings, strict=True), strict=True)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--days", type=float, default=0.25, help="of audio")
    days = parser.parse_args().days
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.Broker(Path(scratch), servers.self_signed(Path(scratch))) as broker,
    ):
        save("endurance", endure(Path(scratch), broker, days))
