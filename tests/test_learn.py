import subprocess
import sys

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression

import earmark
from earmark.fitting.logistic import fit_logistic, sigmoid
from earmark.fitting.negatives import NegativeBank, negatives_for, negatives_path, read_negatives, write_negatives
from earmark.model.registry import bundled_names
from earmark.model.steps import step_margins
from tests import devices, sounds
from tests.conftest import STORED_MODEL

RATE_HZ = 16_000
KINDS = ("beeps", "knocks", "warble")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return sounds.write_class_folders(tmp_path_factory.mktemp("learn") / "sounds", 5)


@pytest.fixture(scope="module")
def learned(folders):
    return earmark.learn(folders, start="default")


def found_in(model, samples):
    return {event.label for event in model.detect(samples, sample_rate=RATE_HZ)}


def test_new_clips_of_each_class_are_found_and_nothing_else_is(learned):
    rng, model = np.random.default_rng(1), learned.model
    assert model.labels == list(KINDS)
    for kind in KINDS:
        clips = [sounds.example(kind, rng) for _ in range(5)]
        for answers in (
            [label for clip in clips for label in found_in(model, clip)],
            [model.classify(clip, sample_rate=RATE_HZ).label for clip in clips],
        ):
            assert set(answers) <= {kind, "other"}
            assert answers.count(kind) >= (1 if kind == "beeps" else 3)  # some beeps are as high as smoke alarms
    for other in (np.zeros(5 * RATE_HZ), 0.05 * rng.standard_normal(20 * RATE_HZ)):
        assert found_in(model, other) == set()
        assert model.classify(other, sample_rate=RATE_HZ).label == "other"


def test_a_model_from_default_finds_its_sounds_in_c(learned, tmp_path):
    earmark.export(learned.model, to="c", output=tmp_path)
    devices.make(tmp_path, "host")
    clip = sounds.example("warble", np.random.default_rng(1))
    assert {label for *_, label in devices.c_events(tmp_path, sounds.pcm(clip))} == {"warble"}


def test_it_says_what_to_expect(learned):
    assert [(item.label, item.examples) for item in learned.classes] == [(kind, 5) for kind in KINDS]
    assert all(item.found_when_left_out >= 4 and item.false_events_per_hour <= 1.1 for item in learned.classes)
    assert " of 5" in str(learned)


def test_an_example_of_another_sound_is_not_found_when_left_out(tmp_path):
    rng = np.random.default_rng(0)
    for number, kind in enumerate(["warble"] * 4 + ["knocks"]):
        soundfile.write(tmp_path / f"{number}.wav", sounds.example(kind, rng), RATE_HZ)
    assert earmark.learn(tmp_path, start="default").classes[0].found_when_left_out == 4


def test_a_few_labels_in_one_recording_find_the_unlabelled_times_too(tmp_path):
    samples, spans = sounds.recording(["warble", "knocks"] * 5)
    soundfile.write(tmp_path / "night.wav", samples, RATE_HZ)
    (tmp_path / "night.txt").write_text("".join(f"{spans[at][0]}\t{spans[at][1]}\twarble\n" for at in (0, 4, 8)))
    events = list(earmark.learn(tmp_path / "night.wav", start="default").model.detect(tmp_path / "night.wav"))
    assert np.array([(event.onset, event.offset) for event in events]) == pytest.approx(np.array(spans[::2]), abs=0.8)


def test_the_other_folder_silences_a_near_miss(tmp_path):
    time_s = np.arange(3 * RATE_HZ) / RATE_HZ

    def warble(pitch_hz):
        return 0.2 * np.sin(2 * np.pi * pitch_hz * time_s + 40 * np.sin(20 * time_s))

    def add(folder, pitches_hz):
        (tmp_path / folder).mkdir()
        for pitch_hz in pitches_hz:
            soundfile.write(tmp_path / folder / f"{pitch_hz}.wav", warble(pitch_hz), RATE_HZ)
        return earmark.learn(tmp_path, start="default").model

    assert found_in(add("mine", (580, 600, 620)), warble(800))
    model = add("other", (780, 820))
    assert (found_in(model, warble(800)), found_in(model, warble(610))) == (set(), {"mine"})


def test_a_sound_that_the_negatives_hold_can_be_learned(tmp_path):
    soundfile.write(tmp_path / "wail.wav", sounds.siren(6), sounds.RATE_HZ)
    learned = earmark.learn(tmp_path / "wail.wav", start="default")
    assert learned.classes[0].found_when_left_out is None
    assert [event.label for event in learned.model.detect(sounds.siren(9), sample_rate=sounds.RATE_HZ)] == ["wail"]


def test_keep_leaves_the_old_scores_and_a_new_class_replaces_one_of_its_name(cli, folders, scene_file, tmp_path):
    first, second, base = tmp_path / "first.earmark", tmp_path / "second.earmark", earmark.load()
    assert len(cli("learn", folders, "-o", first, "--from", "default", "--keep", "--format", "json").json) == 3
    (folders / "beeps/beeps0.wav").copy(tmp_path / "Car horn.wav")
    assert cli("learn", tmp_path / "Car horn.wav", "-o", second, "--from", first, "--keep").status == 0
    model, kept = earmark.load(second), [label for label in base.labels if label != "car_horn"]
    assert model.labels == [*kept, *KINDS, "Car horn"]
    assert list(model.detect(scene_file, labels=kept)) == list(base.detect(scene_file, labels=kept))
    cli("evaluate", folders, "--model", second).refused("trained on")


def test_it_needs_no_training_framework_and_gives_the_same_file_again(folders, tmp_path):
    code = (
        "import sys, earmark; earmark.learn(sys.argv[1], sys.argv[2], start='default');"
        "assert not {'torch', 'onnx', 'scipy', 'sklearn', 'numba'} & set(sys.modules)"
    )
    for name in "ab":
        subprocess.run([sys.executable, "-c", code, folders / "beeps", tmp_path / name], check=True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_what_cannot_be_learned_is_refused_in_one_line(cli, folders, tmp_path):
    def learn(data, *options):
        return cli("learn", data, "-o", tmp_path / "model.earmark", "--from", "default", *options)

    soundfile.write(tmp_path / "hush.wav", np.zeros(RATE_HZ), RATE_HZ)
    learn(tmp_path / "hush.wav").refused("hush.wav", "silent")
    (tmp_path / "hush.txt").write_text("1.5\t2\tbang\n")
    learn(tmp_path / "hush.wav").refused("hush.wav", "past the end")
    (folders / "beeps").copy(tmp_path / "other")
    learn(tmp_path / "other").refused("no example")
    learn(folders, "--false-events", "nan").refused("false events")
    learn(folders, "--from", STORED_MODEL.with_name("format-1-own.earmark")).refused("bundled model")
    learn(folders, "-o", folders / "beeps/beeps0.wav").refused("is audio")
    assert not (tmp_path / "model.earmark").exists()


def test_every_bundled_model_has_its_negatives_within_4_mb():
    for name in bundled_names():
        file = earmark.load(name).file
        assert negatives_for(file).embeddings.shape[1] == file.head.embedding_size
    assert sum(negatives_path(name).stat().st_size for name in bundled_names()) <= 4e6


def test_stored_negatives_lose_little(model, tmp_path):
    rows, numbers = np.random.default_rng(0).normal(size=(200, 12)).clip(min=0).astype(np.float32), np.arange(200)
    labels = ["hum"], numbers[None] > 5, numbers[None] > 2
    bank = NegativeBank(rows[:, :8], rows[:, 8:], numbers, numbers, *labels, 2.0)
    write_negatives(bank, model.file, tmp_path / "bank.npz")
    bank = read_negatives(tmp_path / "bank.npz")
    assert np.std(np.hstack([bank.vectors, bank.embeddings]) - rows) < 0.15 * rows.std()


def test_the_fit_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(300, 20)).astype(np.float32), rng.uniform(0, 0.01, (2, 300)).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    truths = (rows[:, 0] + rng.normal(size=300) > 0).astype(np.float32)
    for found, own in zip(fit_logistic(rows, truths, weights, 0.02), weights, strict=True):
        oracle = LogisticRegression(alpha=0.02, fit_intercept=False, tol=1e-8).fit(rows, truths, own)
        assert found == pytest.approx(oracle.coef_[0], abs=2e-3)


def test_a_margin_is_the_way_down_to_a_score_of_a_half():
    window, frame = np.random.default_rng(0).uniform(-30, 30, (2, 500)).astype(np.float32)
    margins = step_margins(window, frame)
    assert np.sqrt(sigmoid(window - margins) * sigmoid(frame - margins)) == pytest.approx(0.5, abs=1e-4)
