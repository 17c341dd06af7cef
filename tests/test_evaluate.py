import numpy as np
import pandas
import pytest
import sed_eval
import soundfile

import earmark
from earmark.data.annotations import Annotation
from earmark.data.layouts import read_data_set
from earmark.fitting.clip_scores import Prediction, prediction_rows, score_clips
from earmark.fitting.event_scores import score_events
from earmark.model.events import Event
from earmark.sinks.scores import clip_text
from earmark.store import writing
from earmark.store.corrections import correct
from earmark.store.database import Store
from earmark.store.identity import identify
from tests import sounds
from tests.conftest import STORED_MODEL


def test_every_score_is_the_one_that_classify_gives(cli, model, siren_file, scene_file, tmp_path):
    (table := tmp_path / "list.csv").write_text('file,labels,fold\nsiren,"dog bark,siren",1\nscene,other,2\n')
    result = earmark.evaluate(table, model=model)
    frame = pandas.DataFrame(result.rows())
    assert list(frame.truth) == ["dog_bark,siren", "other"]
    for at, path in enumerate((siren_file, scene_file)):
        assert dict(frame.loc[at, model.labels]) == pytest.approx(model.classify(path).scores, abs=0.005)
    assert (result.scores.accuracy, result.scores.confusion["siren"]["siren"]) == (1, 1)
    assert len(earmark.evaluate(table, model=model, folds=2).predictions) == 1

    assert cli("evaluate", table, "-o", tmp_path / "predictions.csv", "--model", STORED_MODEL).out == str(result)
    saved = pandas.read_csv(tmp_path / "predictions.csv")
    pandas.testing.assert_frame_equal(saved, frame, check_dtype=False)


def test_every_unreadable_file_is_named(class_folders):
    for name in ("bad.wav", "worse.wav"):
        (class_folders / "beeps" / name).write_text("junk")
    with pytest.raises(earmark.DataError, match=r"(?s)bad\.wav.*worse\.wav"):
        earmark.evaluate((class_folders / "beeps").rename(class_folders / "siren"))


def test_false_events_in_a_recording_with_no_labels_count_as_in_sed_eval(cli, model, scene_file, siren_file, tmp_path):
    (table := tmp_path / "truth.ann").write_text("scene.wav\t5.0\t11.0\tsiren\nsiren.wav\n")
    assert cli("detect", scene_file, siren_file, "--format", "dcase", "-o", tmp_path / "found.ann").status == 0
    truth, found = (sed_eval.io.load_event_list(str(path)) for path in (table, tmp_path / "found.ann"))
    assert found.filter(filename=str(siren_file))
    oracle = sed_eval.sound_event.SegmentBasedMetrics(model.labels, time_resolution=1.0)
    for path in (scene_file, siren_file):
        oracle.evaluate(truth.filter(filename=path.name), found.filter(filename=str(path)))
    ours, theirs = earmark.evaluate(table).scores.segments, oracle.overall_f_measure()
    assert (ours.precision, ours.recall) == pytest.approx((theirs["precision"], theirs["recall"]))
    assert 0 < ours.precision < 1


@pytest.mark.parametrize("second", [2.0, 2.5])
def test_a_point_label_lies_in_one_segment(second):
    scores = score_events([([Annotation(second, second, "a")], [Annotation(2.1, 2.9, "a")])])
    assert (scores.segments.labelled, scores.segments.f1) == (1, 1)


def test_one_class_has_no_accuracy():
    scores = score_clips([Prediction("", "", "a", "a", 0.5, label, {"a": 0.5}) for label in ("a", "other")])
    assert scores.accuracy is None
    assert "50.0% of 2 clips" in clip_text(scores)
    assert "100" not in clip_text(scores)
    assert "says nothing of false alarms" in clip_text(scores)


def test_a_class_may_have_a_columns_name():
    [row] = prediction_rows([Prediction("a.wav", "", "file", "file", 0.5, "file", {"file": 0.5})])
    assert (row["file"], row["file_score"]) == ("a.wav", 0.5)


@pytest.fixture
def corrected(tmp_path):
    """A siren, then silence, and what a person said of five events in them."""
    samples = np.concatenate([sounds.siren(8), np.zeros(8 * sounds.RATE_HZ)])
    soundfile.write(path := tmp_path / "night.wav", samples, sounds.RATE_HZ)
    events = [(0, 3, "siren"), (3, 6, "siren"), (5, 8, "drilling"), (10, 12, "dog_bark"), (13, 15, "siren")]
    with Store(tmp_path / "site.db", create=True) as store:
        with store.transaction():
            analysis = writing.begin_analysis(store, identify(store, path), "events", {}, start=None, duration_s=16)
            ids = writing.add_events(store, analysis, [Event(*event, 0.9, -10, -20) for event in events])
        with pytest.raises(earmark.DataError, match="no event has been confirmed"):
            read_data_set(store.path)
        for event_id, verdict in zip(ids, ["confirmed", "rejected", "relabelled", "rejected", None], strict=True):
            correct(store, event_id, verdict, "siren")
    return tmp_path / "site.db"


def test_a_rejected_event_is_an_example_of_not_that_class_alone(corrected):
    clips = read_data_set(corrected).clips
    assert [(clip.span_s, clip.label, clip.rules_out("siren"), clip.rules_out("dog_bark")) for clip in clips] == [
        ((0, 3), "siren", False, True),
        ((3, 6), "other", True, False),
        ((5, 8), "siren", False, True),
        ((10, 12), "other", False, True),
    ]


def test_a_store_is_evaluated_on_its_corrections(cli, corrected):
    scores = cli("evaluate", corrected, "--format", "json").json
    assert (scores["clips"], scores["accuracy"], scores["other_clips"]) == (2, 1, 0)
    assert (scores["rejected_clips"], scores["rejected_recall"]) == (2, 0.5)
    (corrected.parent / "night.wav").unlink()
    cli("evaluate", corrected).refused("audio of its corrected events is gone")
