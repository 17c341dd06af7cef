"""Stores with made-up events over real audio files, for the tests of the page."""

import base64
import gzip
import json
import re
from datetime import datetime, timedelta

import numpy as np
import soundfile

from earmark.audio.blocks import from_array
from earmark.audio.frontend import STREAMING_FRONT_END, log_mel
from earmark.audio.intervals import IntervalLevels
from earmark.model.events import Event
from earmark.sinks.overview import Overview
from earmark.store import writing
from earmark.store.clock import to_clock
from earmark.store.database import Store
from earmark.store.identity import identify

RATE_HZ = 8000
MONDAY = datetime(2026, 9, 7, 21, 59)
MONDAY_S = to_clock(MONDAY)[0]
SETTINGS = {"model": "test", "labels": ["dog_bark", "siren", "drilling"], "thresholds": {"siren": 0.75}}
HOSTILE = "</script><img src=x onerror=alert(1)>"


def event(onset, offset, label="dog_bark", score=0.9, peak_db=-20.0):
    return Event(onset, offset, label, score, peak_db, peak_db - 10)


def tones(duration_s, *bursts):
    """Faint hiss, and a tone for each (onset, offset, hz, amplitude)."""
    time_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    samples = np.random.default_rng(0).normal(0, 1e-4, len(time_s))
    for onset, offset, hz, amplitude in bursts:
        samples += amplitude * np.sin(2 * np.pi * hz * time_s) * ((time_s >= onset) & (time_s < offset))
    return samples.astype(np.float32)


def add_recording(store, name, start, samples, events, settings=SETTINGS, warnings=()):
    """Returns the events' IDs."""
    path, duration_s = store.folder / name, len(samples) / RATE_HZ
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE_HZ)
    overview = Overview(STREAMING_FRONT_END)
    overview.feed(log_mel(STREAMING_FRONT_END, from_array(samples, RATE_HZ)))
    with store.transaction():
        warnings = [f"{path}: {text}" for text in warnings]
        file = identify(store, path)
        analysis = writing.begin_analysis(
            store, file, "events", settings, start=start, duration_s=duration_s, warnings=warnings
        )
        writing.add_coverage(store, analysis, 0, duration_s)
        writing.add_array(store, analysis, "overview", np.frombuffer(overview.to_bytes(), np.uint8))
        return writing.add_events(store, analysis, events)


def add_levels(store, name, start, rows):
    """As `earmark levels` stores them, from (onset, offset, level). A file that is not there yet is made."""
    path, duration_s = store.folder / name, rows[-1][1]
    if not path.exists():
        soundfile.write(path, tones(duration_s), RATE_HZ)
    with store.transaction():
        file = identify(store, path)
        analysis = writing.begin_analysis(store, file, "levels", {}, start=start, duration_s=duration_s)
        writing.add_coverage(store, analysis, 0, duration_s)
        writing.add_levels(store, analysis, [level_row(*row) for row in rows])


def level_row(onset, offset, level_db):
    return IntervalLevels(onset, offset, offset - onset, level_db, level_db + 9, None, None, None, False, b"")


def make_site(folder):
    """Two minutes on Monday in two files, a failed Tuesday, a minute on Friday, and a file with no time.

    The events' IDs run from 1 in order of time, and event 3 runs on into the second file as event 4.
    """
    with Store(folder / "site.db", create=True) as store:
        add_recording(
            store,
            "garden/b.wav",
            MONDAY,
            tones(60, (10, 14, 500, 0.1), (30, 32, 2000, 0.02), (56, 60, 1000, 0.1)),
            [event(10, 14), event(30, 32, "siren", 0.986), event(56, 60, score=0.6)],
        )
        later = MONDAY + timedelta(minutes=1)
        add_recording(store, "garden/c.wav", later, tones(60, (0, 3, 1500, 0.1)), [event(0, 3, score=0.6)])
        writing.add_failure(store, folder / "garden/tuesday.wav", "events", "the file is empty", MONDAY + timedelta(1))
        friday = MONDAY + timedelta(days=4)
        samples = tones(60, (5, 55, 300, 0.002), (44, 45, 3000, 0.3))
        add_recording(store, "garden/a.wav", friday, samples, [event(5, 55, "siren", 0.7)], warnings=["truncated"])
        add_recording(store, "garden/undated.wav", None, tones(8, (2, 3, 700, 0.1)), [event(2, 3, HOSTILE)])
    return folder / "site.db"


def saved_data(path):
    """A saved page's tables and its excerpts."""
    packed = re.search(r'id="saved">([^<]*)<', path.read_text("utf-8"))[1]
    return [json.loads(gzip.decompress(base64.b64decode(part))) for part in packed.split()]


def pitch_hz(samples, rate_hz):
    return np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)
