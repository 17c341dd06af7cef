"""Publishing, to a real Mosquitto on loopback."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from subprocess import PIPE

import numpy as np
import pytest

import earmark
from earmark.sinks.mqtt import delivery, link, publisher
from earmark.sinks.mqtt.address import parse_broker
from tests import servers, sounds
from tests.conftest import STORED_MODEL, free_port, wait_until
from tests.live import FROM_STDIN, HandFed, next_row, started

HUSH = np.random.default_rng(0).normal(0, 0.002, 3 * sounds.RATE_HZ).astype(np.float32)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(link, "_RETRY_DELAYS_S", (0.05, 0.05))
    monkeypatch.setattr(publisher, "_ROLL_CALL_S", 0.1)


@pytest.fixture
def certificate(tmp_path):
    return servers.self_signed(tmp_path)


@pytest.fixture
def broker(tmp_path, certificate):
    with servers.Broker(tmp_path, certificate) as running:
        yield running


@pytest.fixture
def watcher(broker):
    with closing(servers.Watcher(broker)) as watching:
        yield watching


def states(watcher):
    return [json.loads(text)["state"] for text in watcher.on("yard/event")]


@pytest.mark.parametrize("tls", [False, True])
def test_events_and_states_are_published(broker, watcher, certificate, scene, awkward_model, tls):
    command = [*FROM_STDIN, "--model", awkward_model, "--mqtt", broker.url(tls=tls, password="")]
    command += ["--mqtt-ca-file", certificate.file] * tls
    env = os.environ | {"EARMARK_MQTT_PASSWORD": servers.PASSWORD}
    done = subprocess.run(command, input=sounds.pcm(scene).tobytes(), env=env, capture_output=True, check=True)
    watcher.wait_for("yard/status", "offline")
    assert (watcher.on("yard/event"), done.stderr) == (done.stdout.decode().splitlines(), b"")
    assert watcher.on("yard/sound/a%2F%2B%2F%23") == ["OFF", "ON", "OFF"]
    assert watcher.on("yard/status") == ["online", "offline"]


def test_refusals_name_the_cause_and_no_password(cli, broker):
    for url, cause in [
        (broker.url(password="secret"), "not authorized"),
        (broker.url(tls=True, password="secret"), "certificate is not trusted"),
        (f"mqtt://me:secret@127.0.0.1:{free_port()}", "refused"),
    ]:
        outcome = cli("listen", "-", "--model", STORED_MODEL, "--mqtt", url)
        outcome.refused(cause)
        assert "secret" not in outcome.err


def test_each_source_has_a_true_status_and_sensors_with_off_delays(model, broker, watcher):
    gate, door = HandFed("gate", off_delays_s={"siren": 600}), HandFed("door", off_delays_s={"siren": 0.1})
    with started(model, gate, door, broker=parse_broker(broker.url()), unattended=True):
        watcher.wait_for("yard/sound/siren", "OFF")
        gate.give(sounds.siren(), HUSH), door.give(sounds.siren(), HUSH)
        wait_until(lambda: watcher.on("yard/source/door/sound/siren") == ["OFF", "ON", "OFF"])
        door.give(earmark.AudioError("unplugged"))
        watcher.wait_for("yard/source/door/status", "offline")
        assert watcher.on("yard/source/gate/sound/siren") == watcher.on("yard/sound/siren") == ["OFF", "ON"]
        assert watcher.on("yard/status") == ["online"]
        gate.give(earmark.AudioError("unplugged"))
        watcher.wait_for("yard/status", "offline")
    watcher.wait_for("yard/sound/siren", "OFF")


def test_two_listeners_on_one_topic_keep_each_others_states(model, broker, watcher, spawn):
    with started(model, first := HandFed(), broker=parse_broker(broker.url())):
        first.give(sounds.siren())
        watcher.wait_for("yard/sound/siren", "ON")
        subprocess.run([*FROM_STDIN, "--mqtt", broker.url()], input=sounds.pcm(sounds.siren()).tobytes(), check=True)
        first.give(sounds.siren())
        second = spawn(*FROM_STDIN, "--mqtt", broker.url(), stdin=PIPE, stdout=PIPE, bufsize=0)
        second.stdin.write(sounds.pcm(sounds.siren()).tobytes())
        next_row(second)
        wait_until(lambda: states(watcher).count("start") == 3)
        time.sleep(0.3)  # for the first to hear of it
        first.give(HUSH)
        wait_until(lambda: states(watcher).count("end") == 2)
        assert "OFF" not in watcher.on("yard/sound/siren")[1:]
        assert "offline" not in watcher.on("yard/status")
        second.kill()
        watcher.wait_for("yard/sound/siren", "OFF")
        wait_until(lambda: watcher.on("yard/status")[-2:] == ["offline", "online"])


class Relay:
    """Passes connections on to the broker, and can drop the client's side while the broker's stays open."""

    def __init__(self, broker_port):
        self._server, self.clients, self.upstreams = socket.create_server(("127.0.0.1", 0)), [], []
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, args=(broker_port,), daemon=True).start()

    def _accept(self, broker_port):
        with suppress(OSError):
            while True:
                client, upstream = self._server.accept()[0], socket.create_connection(("127.0.0.1", broker_port))
                self.clients.append(client), self.upstreams.append(upstream)
                for ends in ((client, upstream), (upstream, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(4096):
                target.sendall(data)

    def close(self):
        for end in (self._server, *self.clients, *self.upstreams):
            end.close()


def test_a_half_open_link_leaves_no_will_behind(model, broker, watcher):
    with closing(Relay(broker.port)) as relay:
        address = parse_broker(broker.url().replace(str(broker.port), str(relay.port)))
        with started(model, HandFed().give(HUSH), broker=address) as told:
            watcher.wait_for("yard/status", "online")
            for client in list(relay.clients):
                client.shutdown(socket.SHUT_RDWR)
            told.told("is back")
            # The broker has ended the old connections itself, so their wills are spent.
            wait_until(lambda: "offline" in watcher.on("yard/status"), 5)
            watcher.wait_for("yard/status", "online")


def test_every_outage_and_refusal_is_told_and_events_arrive_after_it(model, broker, watcher):
    with started(model, source := HandFed(), broker=parse_broker(broker.url())) as told:
        for outage in (1, 2):
            broker.stop()
            told.told("connection was lost", outage)
            source.give(sounds.siren(), HUSH)
            told.until(lambda outage=outage: len(told.events) == outage)
            if outage == 2:
                broker.set_password("changed")
                broker.start()
                told.told("not authorized")
                broker.stop()
                broker.set_password(servers.PASSWORD)
            broker.start()
            told.told("is back", outage)
            wait_until(lambda outage=outage: states(watcher).count("end") >= outage)
    assert len(set(watcher.on("yard/event"))) == 4


def test_a_full_queue_and_a_stop_while_the_broker_is_away_are_told(model, broker, watcher, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_WAITING", 2)
    with started(model, source := HandFed(), broker=parse_broker(broker.url())) as told:
        source.give(sounds.siren())
        wait_until(lambda: states(watcher) == ["start"] and watcher.on("yard/sound/siren")[-1:] == ["ON"])
        broker.stop()
        told.told("connection was lost")
        source.give(HUSH, sounds.siren(), HUSH)
        told.told("oldest are now dropped")
        broker.start()
        told.told("dropped while the broker was away: 1")
        watcher.wait_for("yard/sound/siren", "OFF")
        broker.stop()
        told.told("connection was lost", 2)
        source.give(sounds.siren())
        told.until(lambda: len(told.notices) == 5)
        assert "never reached the broker: 2" in told.stop().warnings


def test_with_a_store_events_wait_until_they_are_delivered(model, broker, watcher, tmp_path):
    settings = {"broker": parse_broker(broker.url()), "store": tmp_path / "site.db", "unattended": True}
    broker.stop()
    with started(model, HandFed().give(sounds.siren(), None), **settings) as told:
        assert "wait in the store for the broker, until the next run: 2" in told.to_the_end().warnings
    broker.start()
    with started(model, HandFed(), **settings) as again:
        wait_until(lambda: len(states(watcher)) == 2)
        assert not again.stop().warnings
    assert list(map(json.loads, watcher.on("yard/event"))) == [notice.row() for notice in told.notices]


def test_home_assistant_is_told_of_each_sensor_and_of_those_that_have_gone(model, broker, watcher):
    settings = {"broker": parse_broker(broker.url()), "unattended": True, "discovery_prefix": "homeassistant"}

    def announced():
        latest = {topic: text for topic, text in watcher.messages if topic.startswith("homeassistant/")}
        return {config["state_topic"]: config for config in map(json.loads, filter(None, latest.values()))}

    with started(model, HandFed("a/b", ["siren", "dog_bark"]), HandFed("gate", calibration_db=120), **settings):
        wait_until(lambda: len(announced()) == 5)
    configs = announced()
    assert len({config["unique_id"] for config in configs.values()}) == 5
    assert len({config["device"]["identifiers"][0] for config in configs.values()}) == 2
    assert configs["yard/source/a%2Fb/sound/siren"]["availability_topic"] == "yard/source/a%2Fb/status"
    assert [configs[f"yard/source/{name}/level"]["unit_of_measurement"] for name in ("a%2Fb", "gate")] == [
        "dBFS(A)",
        "dBA",
    ]
    with started(model, HandFed("a/b"), **settings):
        wait_until(lambda: set(configs) - set(announced()) == {"yard/source/a%2Fb/sound/dog_bark"})
