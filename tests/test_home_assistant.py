"""Discovery, as the real Home Assistant takes it. Set HOME_ASSISTANT_PYTHON to run it; see home_assistant.py."""

import io
import json
import os
import threading
import time
from subprocess import PIPE

import numpy as np
import pytest
import soundfile

from tests import servers, sounds
from tests.conftest import EARMARK, ROOT, STORED_MODEL, wait_until

PYTHON = os.environ.get("HOME_ASSISTANT_PYTHON")


@pytest.mark.skipif(not PYTHON, reason="Home Assistant needs a Python of its own")
def test_home_assistant_shows_each_source_and_follows_it(tmp_path, spawn):
    soundfile.write(header := io.BytesIO(), np.zeros(1), sounds.RATE_HZ, format="WAV")
    hush = np.random.default_rng(0).normal(0, 0.002, sounds.RATE_HZ)
    playing, shown = {"/gate": hush, "/door": hush}, {}

    def camera(request):
        request.send(header.getvalue()[:40] + b"\xff" * 4, length=False)
        while (samples := playing[request.path]) is not None:
            request.wfile.write(sounds.pcm(samples).tobytes())
            time.sleep(len(samples) / sounds.RATE_HZ)

    def shows(**states):
        wait_until(lambda: all(shown.get(name, {}).get("state", "") == state for name, state in states.items()))

    def monitor(labels):
        (tmp_path / "site.toml").write_text(
            f"model = '{STORED_MODEL}'\nlabels = {labels}\npage.enabled = false\nmqtt.url = '{broker.url()}'\n"
            f"sources.gate = {{ url = '{address}/gate', calibration_db = 120 }}\n"
            f"sources.'Back door'.url = '{address}/door'"
        )
        return spawn(*EARMARK, "monitor", tmp_path / "site.toml")

    def follow(lines):
        for row in map(json.loads, lines):
            shown[row["entity"].partition(".")[2]] = row

    (tmp_path / "configuration.yaml").touch()
    with (
        servers.Broker(tmp_path, servers.self_signed(tmp_path)) as broker,
        servers.web_server(camera) as address,
        (tmp_path / "log.txt").open("w") as log,
    ):
        process = monitor(["siren", "dog_bark"])
        arguments = tmp_path, broker.port, "watcher", servers.PASSWORD
        hass = spawn(PYTHON, "-I", ROOT / "tests/home_assistant.py", *arguments, stdout=PIPE, stderr=log)
        threading.Thread(target=follow, args=(hass.stdout,), daemon=True).start()
        shows(gate_siren="off", gate_dog_bark="off", back_door_siren="off", back_door_dog_bark="off")
        assert [shown[name]["device"] for name in ("gate_siren", "back_door_siren")] == ["gate", "Back door"]

        wait_until(lambda: shown["gate_sound_level"]["state"][-1].isdigit())
        level = shown["gate_sound_level"]
        assert (level["device_class"], level["unit_of_measurement"]) == ("sound_pressure", "dBA")
        assert float(level["state"]) == pytest.approx(120 + 20 * np.log10(0.002), abs=3)

        playing["/gate"] = sounds.siren()
        shows(gate_siren="on", back_door_siren="off")
        playing["/door"] = None
        shows(gate_siren="on", back_door_siren="unavailable", back_door_sound_level="unavailable")
        process.kill()
        shows(gate_siren="unavailable", gate_sound_level="unavailable")
        playing["/gate"] = hush
        monitor(["siren"])
        shows(gate_siren="off", gate_dog_bark=None)
        assert (tmp_path / "log.txt").read_text() == ""
