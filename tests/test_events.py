"""The rules, from scores to events."""

from dataclasses import astuple, replace

import numpy as np
import pytest

import earmark
from earmark.model.events import EventFinder, event_steps, find_events
from earmark.model.options import DetectOptions
from earmark.model.recent import RecentAudio
from earmark.model.rules import Rule
from tests.sounds import RATE_HZ


def spans(scores, **rule):
    return np.transpose(event_steps(np.float32(scores), Rule(**rule), 0.2)).tolist()


def test_a_run_holds_above_the_hold_bar_and_bridges_gaps():
    scores = [0, 0.2, 0.6, 0.2, 0, 0, 0.2, 0, 0, 0, 0.4, 0]
    assert spans(scores, gap_s=0.4) == [[1, 6]]
    assert spans(scores, gap_s=0.2) == [[1, 3]]
    assert spans(scores, gap_s=0.6) == [[1, 10]]
    assert spans(scores, hold_ratio=0.5) == [[2, 2]]
    assert spans(scores, min_length_s=0.4) == spans([]) == []


def test_evidence_adds_up_over_a_long_sound():
    rule = {"event_threshold": 0.8, "hold_ratio": 0.5, "evidence_s": 1.0}
    assert spans([0.6] * 24, **rule) == []
    assert spans([0.6] * 26, **rule) == [[0, 25]]
    assert spans([0.39] * 1000, **rule) == []
    assert spans([0.6] * 20 + [0] * 9 + [0.6] * 20, **rule) == []


@pytest.mark.parametrize("seed", range(20))
def test_events_and_levels_do_not_depend_on_how_steps_arrive(seed):
    rng = np.random.default_rng(seed)
    scores, samples = rng.random((200, 3), np.float32) ** 6, rng.standard_normal((1995, 2), np.float32)
    rules = [Rule(gap_s=0.1), Rule(event_threshold=0.9, evidence_s=0.05), Rule(event_threshold=0.3, min_length_s=0.3)]
    finder, found = EventFinder("abc", rules, 0.1, audio := RecentAudio(100, 0.1)), []
    for block in np.split(samples, np.unique(rng.integers(1, 1995, size=60))):
        audio.add(block)
        found += finder.feed(scores[finder.step_count : max(0, audio.step_count - 2)])
    found += finder.feed(scores[finder.step_count :], last=True)
    expected = find_events(scores, "abc", rules, 0.1)
    assert sorted(astuple(event)[:4] for event in found) == sorted(astuple(event)[:4] for event in expected) != []
    for event in found:
        inside = samples[round(event.onset * 100) : round(event.offset * 100)]
        assert event.leq_db == pytest.approx(10 * np.log10(inside.var(axis=0).mean()), abs=1.5)


def test_a_threshold_for_one_class_leaves_the_others(model, scene):
    def labels(**options):
        return [event.label for event in model.detect(scene, sample_rate=RATE_HZ, **options)]

    assert labels(threshold={"Siren": 1}) == ["car_horn", "gun_shot"]
    assert labels(labels=iter(["gun shot"])) == labels(labels="gun_shot") == ["gun_shot"]
    assert labels(labels=[]) == []
    with pytest.raises(earmark.ModelError, match="no class 'cat'"):
        labels(threshold={"cat": 0.5})


def test_no_evidence_gets_round_a_threshold_that_was_asked_for(model):
    file = replace(model.file, rules=tuple(replace(rule, evidence_s=1.0) for rule in model.file.rules))
    rules = DetectOptions({"siren": 0.9}).rules(file)
    assert (rules["siren"].evidence_s, rules["drilling"].evidence_s) == (None, 1.0)
