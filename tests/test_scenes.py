"""What training scenes hold, and what a network is told about them."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from earmark.audio.blocks import from_array
from earmark.audio.frontend import STREAMING_FRONT_END, mean_square
from earmark.data.clips import Clip
from earmark.data.features import load_features
from earmark.training.scenes import losses, transforms
from earmark.training.scenes.mixing import Mixing
from earmark.training.scenes.sampling import Sampler
from earmark.training.scenes.selection import make_scenes
from earmark.training.scenes.targets import Labeller, TeacherClass
from earmark.training.teachers import Teacher

PLAIN = Mixing(**{item.name: 0 for item in fields(Mixing) if item.type is float}, level_dbfs=(-21, -20))
TIME_S = np.arange(64_000) / 16_000
LOW, HIGH = (0.1 * np.sin(2 * np.pi * pitch_hz * TIME_S) for pitch_hz in (300, 3000))


def clip(label, samples, **more):
    return Clip(Path(f"<{label}>"), label, label, generate=lambda: from_array(samples, 16_000), **more)


def scenes_of(clips, folder, mixing=PLAIN, count=32, teacher=None):
    odds = np.ones(len(clips))
    sampler = Sampler(load_features(clips, STREAMING_FRONT_END, waveforms=True), odds, odds)
    return make_scenes(sampler, count, mixing, teacher, 0, folder)


class PitchTeacher(Teacher):
    """Its two classes are the shares of the power below and above 1 kHz."""

    embedding_size = class_count = 2

    def hear(self, samples):
        power = np.abs(np.fft.rfft(samples)) ** 2
        low = power[:, : power.shape[1] // 8].sum(axis=1) / power.sum(axis=1)
        return (np.stack([low, 1 - low], axis=1),) * 2


def test_the_steps_of_a_brief_sound_are_where_its_frames_are(tmp_path):
    burst = clip("burst", HIGH * (np.abs(TIME_S - 2) < 0.05))
    bank = scenes_of([burst], tmp_path).bank
    targets = Labeller([burst], ["burst", "absent"], {}).targets(bank)
    np.testing.assert_array_equal(targets.window, [[1, 0]] * len(bank))
    power = mean_square(STREAMING_FRONT_END, bank["frames"].astype(np.float32))
    step_power = power[:, 18:74].reshape(-1, 7, 8).max(axis=2) / power.max(axis=1, keepdims=True)
    assert (step_power > 0.1).sum() > 15
    assert (targets.steps[:, 0][step_power > 0.1] == 1).all()
    assert (targets.steps[:, 0][step_power < 1e-4] == 0).all()
    assert not targets.steps[:, 1].any()


def test_two_sounds_are_both_present_and_the_teacher_hears_that_very_mix(tmp_path):
    clips = [clip("low", LOW), clip("high", HIGH, more_labels=("whistle",))]
    bank = scenes_of(
        clips, tmp_path, replace(PLAIN, second_sound=0.7, second_sound_db=(-2, 2)), teacher=PitchTeacher(b"")
    ).bank
    window = Labeller(clips, ["low", "high", "whistle"], {}).targets(bank).window
    drawn = np.stack([(bank["clips"] == number).any(axis=1) for number in (0, 1, 1)], axis=1)
    assert 5 < drawn.all(axis=1).sum() < 25
    np.testing.assert_array_equal(window > 0.3, drawn)
    np.testing.assert_array_equal(bank["teacher_scores"] > 0.1, drawn[:, :2])


def test_a_possible_class_is_left_to_the_teacher_or_else_not_taught(tmp_path):
    clips = [clip("other", LOW, possible_labels=("hum", "whistle", "engine")), clip("other", HIGH)]
    bank = scenes_of(clips, tmp_path, teacher=PitchTeacher(b"")).bank
    taught = {"hum": TeacherClass([0], 0.5), "whistle": TeacherClass([1], 0.5)}
    targets = Labeller(clips, ["hum", "whistle", "engine"], taught).targets(bank)
    doubtful = bank["clips"][:, 0] == 0
    for rows, window, known in ((doubtful, [1, 0, 0], [1, 1, 0]), (~doubtful, [0, 0, 0], [1, 1, 1])):
        assert np.unique(targets.window[rows], axis=0).tolist() == [window]
        assert np.unique(targets.known[rows], axis=0).tolist() == [known]


def test_losses_raise_the_present_lower_the_absent_and_leave_the_unknown():
    window, known = torch.tensor([[1.0, 0, 0]]), torch.tensor([[1.0, 1, 0]])
    for loss in (
        lambda logits: losses.ranking_loss(logits, window, window, known),
        lambda logits: losses.window_loss(logits, window, known),
        lambda logits: losses.step_loss(logits[..., None], window[..., None], window, known, known),
    ):
        logits = torch.zeros(1, 3, requires_grad=True)
        loss(logits).backward()
        assert logits.grad.sign().tolist() == [[-1, 1, 0]]


def test_a_training_hears_no_scene_with_a_clip_that_it_may_not(tmp_path):
    mixing = replace(PLAIN, second_sound=0.5, background=0.5)
    scenes = scenes_of([clip("low", LOW), clip("high", HIGH)], tmp_path, mixing, count=64)
    rows = scenes.only_of(np.array([True, False])).rows
    assert rows.tolist() == np.flatnonzero((scenes.bank["clips"] != 1).all(axis=1)).tolist()
    assert 0 < len(rows) < (scenes.bank["clips"][:, 0] == 0).sum()


def test_a_bank_resumes_to_the_same_scenes_and_is_never_reused_for_other_audio(tmp_path):
    clips = [clip("low", LOW), clip("other", HIGH)]
    whole = scenes_of(clips, tmp_path / "whole", Mixing(), 48).bank
    assert np.isfinite(whole["frames"]).all()
    scenes_of(clips, tmp_path / "broken", Mixing(), 32)
    (path,) = (tmp_path / "broken").iterdir()
    path.write_bytes(path.read_bytes()[:-1000])
    assert scenes_of(clips, tmp_path / "broken", Mixing(), 48).bank.tobytes() == whole.tobytes()
    changed = scenes_of([clip("low", HIGH), clips[1]], tmp_path / "broken", Mixing(), 48).bank
    assert changed.tobytes() != whole.tobytes()


@pytest.mark.filterwarnings("ignore:'audioop' is deprecated")
def test_a_law_is_as_noisy_as_the_real_codec():
    audioop, samples = pytest.importorskip("audioop"), LOW.astype(np.float32)
    real = (
        np.frombuffer(audioop.alaw2lin(audioop.lin2alaw(np.int16(samples * 2**15).tobytes(), 2), 2), np.int16) / 2**15
    )
    ours = transforms.a_law(samples, np.random.default_rng(0))
    assert 0.5 < np.std(ours - samples) / np.std(real - samples) < 1.5
