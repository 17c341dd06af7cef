"""Calibration, thresholds and event rules, on scores whose right answers are known."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from earmark.data.annotations import Annotation
from earmark.data.clips import Clip
from earmark.data.features import load_features
from earmark.data.layouts import read_data_set
from earmark.fitting import event_tuning
from earmark.fitting.calibration import clip_thresholds, fit_scale_and_shift
from earmark.fitting.event_scores import score_events
from earmark.fitting.finishing import Finishing, Validation, choose_finishing, with_caution
from earmark.model.events import event_steps, find_events
from earmark.model.file import read_model_file
from earmark.model.rules import Rule
from earmark.model.scorer import Scorer
from tests.conftest import ROOT

STEP_S = 0.186


def clips_of(labels, **more):
    return [Clip(Path(str(number)), label, str(number), **more) for number, label in enumerate(labels)]


def bumps(*parts):
    """Scores with a bump of each (height, steps), well apart."""
    return np.concatenate([np.r_[np.zeros(40), np.full(steps, height), np.zeros(40)] for height, steps in parts])


def test_platt_scaling_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true_logits = rng.normal(0, 2, 6000)
    is_first = rng.random(6000) < 1 / (1 + np.exp(-true_logits))
    logits = 3 * np.stack([true_logits, -true_logits], axis=1) + 3
    fitted = fit_scale_and_shift(logits, clips_of(np.where(is_first, "a", "b")), ["a", "b"])
    assert fitted == pytest.approx((1 / 3, -1), abs=0.06)


def test_a_clip_threshold_lies_between_a_class_and_what_is_mistaken_for_it():
    scores = np.array([[0.9, 0]] * 10 + [[0, 0.9]] * 10 + [[0.55, 0]] * 10)
    classes = clips_of(["a"] * 10 + ["b"] * 10)
    first, second = clip_thresholds(scores, classes + clips_of(["other"] * 10), ["a", "b"], 0.3)
    assert (0.6 < first < 0.85, second) == (True, 0.3)
    doubtful = clips_of(["other"] * 10, possible_labels=("a",))
    assert clip_thresholds(scores, classes + doubtful, ["a", "b"], 0.3) == [0.3, 0.3]


def test_tuning_keeps_the_real_events_and_drops_the_false_ones():
    scores, blips, drone = bumps((0.9, 15)), bumps(*[(0.97, 1)] * 5), bumps((0.45, 60))
    truth = [Annotation(39.5 * STEP_S, 54.5 * STEP_S, "a")]
    negatives = [(part[:, None], *clips_of(["other"])) for part in (blips, drone, np.zeros(20_000))]
    (rule,) = event_tuning.tune_rules(
        {"a": Rule()}, [(scores[:, None], truth)], negatives, STEP_S, event_tuning.Tuning()
    )
    longer_drone = bumps((0.45, 6000))
    counts = [len(event_steps(part, rule, STEP_S)[0]) for part in (scores, blips, drone, longer_drone)]
    assert counts == [1, 0, 0, 1]


def test_clips_without_times_count_towards_recall():
    labelled = [(bumps((0.9, 15)), [Annotation(39.5 * STEP_S, 54.5 * STEP_S, "a")])]
    clips = [np.array([0.9, 0.1])] * 5 + [bumps((0.9, 1), (0.9, 1))] * 5 + [np.array([0.4])] * 30
    positives = event_tuning.Positives(labelled, STEP_S, clips)
    assert [positives.recall_and_excess(Rule(event_threshold=bar))[0] for bar in (0.3, 0.5)] == [1, (1 + 10 / 40) / 2]


def test_a_class_without_labelled_events_gets_the_lowest_threshold_that_is_quiet_enough():
    negatives = event_tuning.Negatives([bumps(*[(0.7, 3)] * 10, (0.99, 3)), np.zeros(19_000)], STEP_S)
    rule = event_tuning.rule_for_rate(Rule(), negatives, 1.5)
    assert 0.7 < rule.event_threshold < 0.86


@pytest.mark.parametrize("seed", range(5))
def test_the_tuner_counts_segments_as_evaluation_does(seed):
    rng, rule = np.random.default_rng(seed), Rule(event_threshold=0.9, hold_ratio=0.9)
    recordings = [
        (np.r_[0, rng.random(rng.integers(60, 200))], [Annotation(*np.sort(rng.uniform(0, 10, 2)), "a")])
        for _ in range(4)
    ]
    recall, excess = event_tuning.Positives(recordings, STEP_S).recall_and_excess(rule)
    pairs = [(truth, find_events(scores[:, None], ["a"], [rule], STEP_S)) for scores, truth in recordings]
    segments = score_events(pairs).segments
    assert (recall, recall / (recall + excess)) == pytest.approx((segments.recall, segments.precision))


def test_finishing_mends_a_model_that_is_far_too_eager(class_folders):
    stored = read_model_file(ROOT / "tests/stored/format-1-own.earmark")
    eager = replace(stored, head=stored.head.calibrated(1, 6), rules=(Rule(0.01, 0.01),) * 3)
    features = load_features(read_data_set(class_folders).clips, stored.spec.front_end)
    finished = choose_finishing(eager, Validation(features, np.arange(30)), event_tuning.Tuning()).apply(eager)

    def wrong_scores(file):
        scores = file.head.scores(np.array([Scorer(file).clip_logits(features.of(index)) for index in range(30)]))
        return np.sort(scores, axis=1)[:, :-1].mean()

    assert wrong_scores(finished) < wrong_scores(eager) / 2
    assert min(min(rule.clip_threshold, rule.event_threshold) for rule in finished.rules) > 0.25


def test_a_model_is_made_cautious_unless_real_other_sounds_set_its_thresholds(class_folders):
    stored = read_model_file(ROOT / "tests/stored/format-1-own.earmark")
    features = load_features(read_data_set(class_folders).clips, stored.spec.front_end)
    plain, every = Finishing(1, 0, (Rule(),) * 3), np.arange(30)
    cautious = with_caution(plain, stored, Validation(features, every), every)
    usual = np.median([Scorer(stored).clip_logits(features.of(index)).max() for index in every])
    assert (usual > 1, cautious.shift) == (True, pytest.approx(-usual / 3, rel=0.1))
    assert min(rule.event_threshold for rule in cautious.rules) > 0.8
    site = replace(features, clips=[replace(clip, label="other") for clip in features.clips])
    assert with_caution(plain, stored, Validation(site, every.repeat(60)), every) == plain


def test_finishing_needs_no_pytorch():
    program = "import sys, earmark.fitting.finishing; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
