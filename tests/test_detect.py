import csv
import shutil
import tracemalloc
from datetime import datetime

import crowsetta
import numpy as np
import pytest
import sed_eval

import earmark
from tests import sounds
from tests.conftest import STORED_MODEL
from tests.sounds import RATE_HZ


@pytest.fixture(scope="module")
def events(model, scene):
    return list(model.detect(sounds.pcm(scene), sample_rate=RATE_HZ))


@pytest.fixture
def detect(cli):
    return lambda *arguments: cli("detect", *arguments, "--model", STORED_MODEL)


def test_the_scenes_events_are_found_in_their_places(events):
    assert [event.label for event in events] == ["siren", "car_horn", "gun_shot", "siren"]
    assert [event.onset for event in events] == pytest.approx([3, 13, 18, 23], abs=0.45)
    assert [event.offset for event in events] == pytest.approx([10, 14.2, 19, 28], abs=0.7)


def test_levels_are_those_of_the_samples(model, scene, events):
    for event in events:
        inside = scene[round(event.onset * RATE_HZ) : round(event.offset * RATE_HZ)]
        assert event.peak_db == pytest.approx(20 * np.log10(np.abs(inside).max()), abs=0.1)
        assert event.leq_db == pytest.approx(10 * np.log10(np.mean(inside**2)), abs=0.1)
    shifted = next(model.detect(sounds.pcm(scene), sample_rate=RATE_HZ, calibration_db=94))
    assert (shifted.peak_db, shifted.leq_db) == pytest.approx((events[0].peak_db + 94, events[0].leq_db + 94))


def test_two_classes_at_once(model, scene):
    mixed = scene.copy()
    mixed[6 * RATE_HZ : 8 * RATE_HZ] += 2 * scene[13 * RATE_HZ : 15 * RATE_HZ]
    found = list(model.detect(mixed[: 12 * RATE_HZ], sample_rate=RATE_HZ))
    horn = next(event for event in found if event.label == "car_horn")
    assert any(event.label == "siren" and event.onset < horn.offset and horn.onset < event.offset for event in found)


@pytest.mark.parametrize("size", [128, 1000, 16_384, 10**7])
def test_blocks_give_the_files_events(model, scene, scene_file, size):
    stream, found, samples, buffer = (
        model.stream(sample_rate=RATE_HZ),
        [],
        sounds.pcm(scene),
        np.zeros(size, np.float32),
    )
    for at in range(0, len(samples), size):
        count = len(samples[at : at + size])
        buffer[:count] = samples[at : at + size] / 32768
        found += stream.feed(buffer[:count])
    assert found + stream.finish() == list(model.detect(scene_file))


def test_a_start_is_known_within_a_second_of_audio(model, scene):
    stream = model.stream(sample_rate=RATE_HZ)
    for block in np.array_split(scene[: 19 * RATE_HZ], 1000):
        stream.feed(block)
    assert [event.label for event in stream.open_events] == ["gun_shot"]


@pytest.mark.parametrize("duration_s", [0.001, 0.3, 0.6, 1.5, 3.37])
def test_events_stay_inside_short_audio(model, duration_s):
    found = list(model.detect(sounds.siren()[: int(duration_s * RATE_HZ)], sample_rate=RATE_HZ, threshold=0.001))
    assert all(0 <= event.onset < event.offset <= duration_s + 0.001 for event in found)
    assert duration_s < 3 or any(event.offset == pytest.approx(duration_s, abs=0.002) for event in found)


def test_memory_does_not_grow_with_length(model, scene):
    def peak_bytes(repeats):
        stream = model.stream(sample_rate=RATE_HZ)
        tracemalloc.start()
        for _ in range(repeats):
            stream.feed(scene)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(30) < 1.1 * peak_bytes(3)


def test_options(detect, scene_file):
    assert {row["label"] for row in detect(scene_file, "--labels", "Car Horn, gun_shot").rows} == {
        "car_horn",
        "gun_shot",
    }
    assert detect(scene_file, "--threshold", 1).rows == []
    detect(scene_file, "--labels", "cat").refused("cat", "dog_bark")
    detect(scene_file, "--threshold", 50).refused("threshold")
    detect(scene_file, "--start", "3/9/26").refused("2026-09-03")


def test_a_finished_stream_takes_no_more(model):
    stream = model.stream(sample_rate=8000)
    assert stream.finish() == []
    with pytest.raises(earmark.EarmarkError, match="finished"):
        stream.feed(np.zeros(10))


def test_raven_times_run_on_over_files(detect, scene_file, tmp_path, events):
    second = shutil.copy(scene_file, tmp_path / "second.wav")
    detect(scene_file, second, "--format", "raven", "-o", tmp_path / "table.txt")
    boxes = crowsetta.formats.bbox.Raven.from_file(tmp_path / "table.txt").to_bbox()
    expected = [(event.label, pytest.approx(event.onset + shift_s)) for shift_s in (0, 30) for event in events]
    assert [(box.label, box.onset) for box in boxes] == expected
    last = list(csv.DictReader((tmp_path / "table.txt").read_text().splitlines(), delimiter="\t"))[-1]
    assert (last["Begin Path"], float(last["File Offset (s)"])) == (str(second), events[-1].onset)


def test_audacity_and_dcase_are_read_by_others(detect, scene_file, tmp_path, events):
    for name in ("audacity", "dcase"):
        detect(scene_file, "--format", name, "-o", tmp_path / f"{name}.txt")
    expected = [(event.onset, event.offset, event.label) for event in events]
    labels = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "audacity.txt")
    assert list(zip(labels.start_times, labels.end_times, labels.labels, strict=True)) == expected
    listed = sed_eval.io.load_event_list(str(tmp_path / "dcase.txt"))
    assert [(item.onset, item.offset, item.event_label) for item in listed] == expected


@pytest.mark.parametrize("format_name", ["raven", "audacity", "dcase", "csv"])
def test_evaluate_reads_what_detect_writes(cli, detect, scene_file, format_name):
    detect(scene_file, "--format", format_name, "-o", scene_file.with_suffix(".txt"))
    assert cli("evaluate", scene_file.parent, "--format", "json", "--model", STORED_MODEL).json["onsets"]["f1"] == 1


def test_clock_times(detect, scene_file, events):
    start = "2026-09-03T23:59:59+02:00"
    clock = detect(scene_file, "--start", start).rows[0]["onset_time"]
    assert clock.endswith("+02:00")
    assert (datetime.fromisoformat(clock) - datetime.fromisoformat(start)).total_seconds() == events[0].onset
