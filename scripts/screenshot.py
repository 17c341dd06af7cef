"""Take the README's picture: python -m scripts.screenshot UrbanSound8K/ docs/report.png

It lays clips of UrbanSound8K over a made-up week, lets the bundled model find them, and photographs `earmark review`.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from playwright.sync_api import sync_playwright

import earmark
from scripts.make_street import RATE_HZ, Sound, write_street

SCENES = [
    ["dog_bark"] * 7,
    ["dog_bark"] * 3,
    ["dog_bark", "dog_bark", "siren", "car_horn", "dog_bark", "siren"],
    ["street_music"] * 3,
    ["drilling"] * 4,
    ["siren", "car_horn"],
    ["children_playing"] * 3,
]


def clip_sound(data: Path, label: str) -> Sound:
    with (data / "metadata/UrbanSound8K.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if (row["class"], row["salience"]) == (label, "1")]

    def sound(rng: np.random.Generator) -> np.ndarray:
        row = rows[rng.integers(len(rows))]
        samples, rate_hz = soundfile.read(data / f"audio/fold{row['fold']}/{row['slice_file_name']}", always_2d=True)
        return soxr.resample(samples[:, 0] / np.abs(samples).max(), rate_hz, RATE_HZ)

    return sound


def make_store(data: Path, folder: Path) -> Path:
    street = folder / "Back garden"
    write_street(street, 7, range(18, 23), [[clip_sound(data, label) for label in scene] for scene in SCENES])
    detect = [sys.executable, "-m", "earmark", "detect", street, "--store", folder / "site.db"]
    subprocess.run([*detect, "--calibration-db", "90"], check=True, stdout=subprocess.DEVNULL)
    return folder / "site.db"


def photograph(store: Path, picture: Path) -> None:
    with earmark.review(store, port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1380, "height": 860}, device_scale_factor=1.5)
        page.set_default_timeout(120_000)
        events = page.request.get(f"{server.url}api/events").json()["events"]
        # The two minutes with the most classes in them.
        files: dict[int, list[dict]] = {}
        for event in events:
            files.setdefault(event["recording_id"], []).append(event)
        first = max(files.values(), key=lambda own: len({event["label"] for event in own}))[0]
        since = first["clock_s"] - first["onset"]
        page.goto(f"{server.url}#since={since}&until={since + 120}")
        page.click("#events tbody tr .sound")
        page.evaluate("document.getElementById('player').loop = true")
        page.keyboard.press("c")
        page.wait_for_selector("#events .confirmed")
        # The next event has begun to play. Holding it there gives the same picture on a busy machine.
        page.wait_for_function("() => document.getElementById('player').currentTime > 0")
        page.evaluate("Object.assign(document.getElementById('player'), {playbackRate: 0, currentTime: 1.2})")
        page.wait_for_selector("body[aria-busy=false]")
        page.mouse.move(0, 0)
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": 1380, "height": 860})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        photograph(make_store(Path(sys.argv[1]), Path(temporary)), Path(sys.argv[2]))
