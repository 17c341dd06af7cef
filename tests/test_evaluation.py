import numpy as np
import pytest
import sed_eval
from sklearn import metrics

from earmark.data.annotations import Annotation
from earmark.fitting.clip_scores import Prediction, accuracy_interval, score_clips
from earmark.fitting.event_scores import score_events


@pytest.mark.parametrize("seed", range(6))
def test_events_are_scored_as_sed_eval_does(seed):
    rng, labels = np.random.default_rng(seed), ["a", "b", "c"]

    def events():
        onsets = rng.uniform(0, 30, 25).round(rng.choice([0, 3]))
        return [
            Annotation(onset, onset + rng.choice([1, rng.uniform(0.1, 3)]), str(rng.choice(labels))) for onset in onsets
        ]

    recordings = [(events(), events()) for _ in range(3)]
    segments = sed_eval.sound_event.SegmentBasedMetrics(labels, time_resolution=1.0)
    onsets = sed_eval.sound_event.EventBasedMetrics(labels, t_collar=0.25, evaluate_offset=False)
    for pair in recordings:
        lists = [[{"onset": e.onset, "offset": e.offset, "event_label": e.label} for e in side] for side in pair]
        segments.evaluate(*lists)
        onsets.evaluate(*lists)
    scores = score_events(recordings)
    for ours, theirs in [
        (scores.segments, segments.overall_f_measure()),
        (scores.onsets, onsets.overall_f_measure()),
        (scores.classes["b"], segments.class_wise_f_measure("b")),
    ]:
        assert (ours.precision, ours.recall, ours.f1) == pytest.approx(
            (theirs["precision"], theirs["recall"], theirs["f_measure"])
        )
    assert scores.segment_error_rate == pytest.approx(segments.overall_error_rate()["error_rate"])


def test_clips_are_scored_as_scikit_learn_does():
    truths, answers = np.random.default_rng(0).choice(["a", "b", "c"], (2, 200)).tolist()
    scores = score_clips(
        [Prediction("", "", truth, answer, 0.9, answer) for truth, answer in zip(truths, answers, strict=True)]
    )
    precision, recall, _, _ = metrics.precision_recall_fscore_support(truths, answers, average=None)
    assert [(item.precision, item.recall) for item in scores.classes.values()] == list(
        zip(precision, recall, strict=True)
    )
    assert [list(row.values()) for row in scores.confusion.values()] == metrics.confusion_matrix(
        truths, answers
    ).tolist()
    assert scores.calibration_error == pytest.approx(0.9 - metrics.accuracy_score(truths, answers))


def test_other_is_scored_apart():
    cases = [("a", "a"), ("a", "other"), ("other", "other"), ("other", "a"), ("other", "a"), ("other", "a")]
    scores = score_clips([Prediction("", "", truth, "a", 0.5, label) for truth, label in cases])
    assert (scores.accuracy, scores.accuracy_with_other, scores.other_recall) == (1, 0.5, 0.25)


def test_slices_of_few_recordings_give_a_wide_interval():
    def width(slices):
        fold = [Prediction("", str(at // slices), "a", "ab"[at // slices % 2], 1, "a") for at in range(400)]
        low, high = accuracy_interval([fold])
        return high - low

    assert width(1) == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    assert width(25) > 4 * width(1)
