import json
import shutil
from dataclasses import replace

import numpy as np
import pandas
import pytest
import soundfile
import torch
from torch import nn

import earmark
from earmark.data.features import load_features
from earmark.data.layouts import read_data_set
from earmark.data.seen import seen_marks
from earmark.model.file import write_model_file
from earmark.training.checkpoint import Checkpoint
from earmark.training.experiment import Experiment
from earmark.training.scenes.task import SceneTask
from earmark.training.settings import Settings
from tests import sounds
from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def short_epochs(monkeypatch):
    monkeypatch.setattr(SceneTask, "steps_per_epoch", 20)


def prepare(data, architecture="compact", cache=None):
    settings = Settings(architecture)
    return Experiment(data, settings, settings.resolve(), cache)


def stop_after_each_epoch(patch):
    save = Checkpoint.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    patch.setattr(Checkpoint, "save", save_and_stop)


def write_manifest(folder, fold_of, group_of=lambda path: ""):
    rows = [f"{path},{path.parent.name},{fold_of(path)},{group_of(path)}\n" for path in sorted(folder.rglob("*.wav"))]
    (folder / "list.csv").write_text("file,label,fold,group\n" + "".join(rows))
    return folder / "list.csv"


def three_folds(path):
    return int(path.stem[-1]) % 3 + 1


def test_a_users_sounds_are_learned_and_exported(cli, class_folders, tmp_path, request):
    path = tmp_path / "mine.earmark"
    scores = cli("train", class_folders, "--from", "default", "--epochs", 6, "-o", path, "--format", "json").json
    assert (scores["clips"], scores["accuracy"]) == (6, 1)
    model, rng = earmark.load(path), np.random.default_rng(5)
    assert [
        model.classify(sounds.example(kind, rng), sample_rate=16_000).label for kind in model.labels
    ] == model.labels
    assert model.classify(rng.normal(0, 0.01, 50_000), sample_rate=16_000).label == "other"
    recording = rng.normal(0, 0.002, 20 * 16_000)
    for onset_s, kind in ((3, "warble"), (12, "beeps")):
        recording[onset_s * 16_000 :][:48_000] += np.resize(sounds.example(kind, rng), 48_000)
    assert [(event.label, event.onset, event.offset) for event in model.detect(recording, sample_rate=16_000)] == [
        (kind, pytest.approx(onset_s, abs=0.5), pytest.approx(onset_s + 3, abs=0.5))
        for onset_s, kind in ((3, "warble"), (12, "beeps"))
    ]
    assert "non-commercial" in model.spec.licence

    evaluate = ["evaluate", class_folders, "--model", path, "--format", "json"]
    again = cli(*evaluate)
    assert again.json == scores
    assert "24 of the 30 clips were in the model's training" in again.err
    request.getfixturevalue("other_rounding")
    elsewhere = cli(*evaluate)
    assert elsewhere.json["confusion"] == scores["confusion"]
    assert "24 of the 30 clips were in the model's training" in elsewhere.err
    assert cli("export", path, "--to", "c", "-o", tmp_path / "c").status == 0


def test_faults_are_named_before_training_and_the_old_model_stays(cli, class_folders, tmp_path):
    (path := tmp_path / "old.earmark").write_text("precious")
    cli("train", class_folders, "-o", path, "--arch", "resnet").refused("googlenet")
    cli("train", class_folders, "-o", path, "--arch", "paper", "--from", "default").refused("compact")
    cli("train", class_folders, "-o", path, "--test-folds", 3).refused("no folds")
    cli("train", write_manifest(class_folders, lambda path: path.parent.name), "-o", path).refused(
        "no clips are left", "warble"
    )
    for name in ("beeps/bad.wav", "knocks/worse.wav"):
        (class_folders / name).write_text("junk")
    assert [name in cli("train", class_folders, "-o", path).err for name in ("bad.wav", "worse.wav")] == [True, True]
    (class_folders / "rare").mkdir()
    shutil.copy(class_folders / "beeps/beeps0.wav", class_folders / "rare")
    cli("train", class_folders, "-o", path).refused("'rare' has 1")
    assert path.read_text() == "precious"


def test_a_recording_on_both_sides_is_an_error_unless_asked_for(cli, class_folders, tmp_path):
    leaky = write_manifest(
        class_folders, three_folds, lambda path: path.stem if path.stem[-1] > "1" else path.stem[:-1]
    )
    common = [leaky, "--arch", "sbcnn", "--epochs", 1, "--folds", 1, "-o", tmp_path / "run"]
    cli("crossval", *common).refused("both sides", "beeps0.wav")
    assert cli("crossval", *common, "--split", "random").out.startswith("RANDOM SPLIT")
    assert "RANDOM SPLIT" in (tmp_path / "run/summary.json").read_text()


def test_a_model_is_not_tested_on_what_its_start_was_taught(cli, class_folders, tmp_path):
    start = ROOT / "tests/stored/format-1-own.earmark"  # trained on these same sounds
    cli("crossval", class_folders, "--from", start, "-o", tmp_path / "run").refused("starting model was trained on")


def as_if_trained_on(data, model, folder):
    clips = read_data_set(data).clips
    seen = seen_marks(load_features(clips, model.spec.front_end), np.arange(len(clips)), "")
    write_model_file(replace(model.file, spec=replace(model.spec, seen=seen)), folder / "model")
    return folder / "model"


def test_events_are_not_scored_on_recordings_that_were_trained_on(cli, model, scene_file, tmp_path):
    cli("detect", scene_file, "--format", "audacity", "-o", scene_file.with_suffix(".txt"))
    command = ["evaluate", tmp_path, "--format", "json", "--model", as_if_trained_on(tmp_path, model, tmp_path)]
    cli(*command).refused("trained on all of these recordings")
    soundfile.write(tmp_path / "new.wav", np.zeros(32_000), 16_000)
    (tmp_path / "new.txt").write_text("0\t1\tsiren\n")
    outcome = cli(*command)
    assert (outcome.json["segments"]["recall"], "1 of the 2 recordings" in outcome.err) == (0, True)


def test_a_start_that_knows_every_clip_is_named_as_the_cause(cli, class_folders, tmp_path, model):
    start = as_if_trained_on(class_folders, model, tmp_path)
    cli("train", class_folders, "--from", start, "-o", tmp_path / "new").refused("starting model was trained on all")


def test_a_run_folder_inside_the_data_adds_no_class(class_folders):
    data = read_data_set(class_folders)
    prepare(data, cache=class_folders / "run/cache")
    assert read_data_set(class_folders) == data


def test_a_long_list_of_small_classes_is_cut_short(cli, siren_file, tmp_path):
    (tmp_path / "list.csv").write_text("file,label\n" + "".join(f"siren.wav,c{number:02}\n" for number in range(25)))
    cli("train", tmp_path / "list.csv", "-o", tmp_path / "model").refused("'c09' has 1 and 15 more")


def test_a_random_split_ignores_recordings_in_validation_too(class_folders):
    data = read_data_set(write_manifest(class_folders, three_folds, lambda path: path.parent.name))
    prepared = prepare(data, "sbcnn")
    with pytest.warns(match="among the validation clips"):
        plan = prepared.plan(test := np.arange(0, 30, 3), guarded=False)
    assert len(plan.validation) == 2
    assert sorted([*plan.training, *plan.validation, *test]) == list(range(30))


def test_no_test_clip_reaches_the_plan(class_folders):
    shutil.copy(class_folders / "beeps/beeps0.wav", class_folders / "beeps/copy1.wav")
    data = read_data_set(write_manifest(class_folders, three_folds))
    prepared = prepare(data)
    test = np.array([at for at, clip in enumerate(data.clips) if clip.fold == "1"])
    plan = prepared.plan(test)
    used = prepared.features.digests[np.concatenate([plan.training, plan.validation])]
    assert not set(used) & set(prepared.features.digests[test])
    assert not set(plan.training) & set(plan.validation)


@pytest.mark.parametrize("name", ["compact", "paper"])
def test_a_stopped_run_resumes_to_the_same_result(cli, class_folders, tmp_path, monkeypatch, name):
    command = [
        "crossval",
        write_manifest(class_folders, three_folds),
        "--arch",
        name,
        "--epochs",
        3,
        "--folds",
        2,
        "-o",
    ]
    whole = cli(*command, tmp_path / "whole")
    with monkeypatch.context() as patch:
        stop_after_each_epoch(patch)
        assert [cli(*command, tmp_path / "broken").status for _ in range(2)] == [130, 130]
    assert (cli(*command, tmp_path / "broken").out, whole.status) == (whole.out, 0)
    for part in ("fold-2/model.earmark", "fold-2/predictions.csv", "summary.json", "confusion.png", "curves.png"):
        assert (tmp_path / "broken" / part).read_bytes() == (tmp_path / "whole" / part).read_bytes()
    assert len(json.loads((tmp_path / "whole/summary.json").read_text())["curves"]["2"]) == 3

    cli(*command, tmp_path / "whole", "--seed", 1).refused("other seed")
    soundfile.write(class_folders / "beeps/beeps3.wav", np.ones(9000) / 9, 16_000)
    cli(*command, tmp_path / "whole").refused("other data")
    cli(*command, class_folders).refused("is not a run")


def test_train_resumes_but_never_from_a_training_on_other_audio(class_folders, tmp_path, monkeypatch):
    def train(name):
        earmark.train(class_folders, tmp_path / name, architecture="sbcnn", epochs=2)
        return (tmp_path / name).read_bytes()

    def stop(name):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            stop_after_each_epoch(patch)
            train(name)

    for name in ("resumed", "resumed", "stale", "stale"):
        stop(name)
    with monkeypatch.context() as patch:
        stop_after_each_epoch(patch)  # both epochs are done, so none is trained again
        resumed = train("resumed")
    assert resumed == train("whole")
    for path in (class_folders / "beeps").iterdir():
        soundfile.write(path, soundfile.read(path)[0][::2], 16_000)
    assert train("stale") == train("fresh") != resumed
    assert list(tmp_path.glob(".*")) == []


def test_all_data_trains_on_the_held_out_clips_after_scoring_them(class_folders, tmp_path):
    result = earmark.train(class_folders, tmp_path / "all", architecture="sbcnn", epochs=1, all_data=True)
    assert result.scores.clips == 6
    with pytest.raises(earmark.DataError, match="trained on all"):
        earmark.evaluate(class_folders, model=tmp_path / "all")


def test_a_researcher_passes_a_network_and_a_learning_rate(class_folders, tmp_path):
    def network(class_count, bands=128):
        return nn.Sequential(nn.AdaptiveMaxPool2d((1, bands)), nn.Flatten(), nn.Linear(bands, class_count))

    options = {"architecture": "paper", "epochs": 40, "folds": 1, "network": network}
    fast = earmark.crossval(class_folders, tmp_path / "fast", learning_rate=0.03, **options)
    slow = earmark.crossval(class_folders, tmp_path / "slow", learning_rate=1e-6, **options)
    assert fast.summary.curves["1"][-1]["loss"] < slow.summary.curves["1"][-1]["loss"] / 3
    frame = pandas.DataFrame(fast.rows())
    assert frame[["beeps", "knocks", "warble"]].idxmax(axis=1).tolist() == frame["truth"].tolist()
    assert pandas.read_csv(tmp_path / "fast/fold-1/predictions.csv")["warble"].tolist() == frame["warble"].tolist()
    with pytest.raises(earmark.DataError, match="other network"):
        earmark.crossval(class_folders, tmp_path / "fast", learning_rate=0.03, **options | {"network": network(3, 64)})
    with pytest.raises(earmark.ModelError, match=r"into \(batch, 3\)"):
        earmark.train(class_folders, tmp_path / "wrong", network=network(5))


def test_a_teacher_and_a_sites_background_reach_the_training(cli, class_folders, tmp_path, monkeypatch):
    teacher = nn.Sequential(nn.AdaptiveAvgPool2d((128, 1)), nn.Flatten(), nn.Linear(128, 8), nn.ReLU(), nn.Linear(8, 5))
    shapes = ({3: "frames"},)
    torch.onnx.export(
        teacher.eval(), (torch.zeros(1, 1, 128, 200),), tmp_path / "t.onnx", dynamic_shapes=shapes, external_data=False
    )
    (site := tmp_path / "site").mkdir()
    soundfile.write(site / "night.flac", np.random.default_rng(0).normal(0, 0.01, 8000 * 300), 8000)
    tasks = []
    monkeypatch.setattr(SceneTask, "steps_per_epoch", 3)
    monkeypatch.setattr(SceneTask, "__init__", spy_on(SceneTask.__init__, tasks))
    command = ["train", class_folders, "-o", tmp_path / "model", "--epochs", 1, "--background", site, "--teacher"]
    cli(*command, site / "night.flac").refused("night.flac", "EfficientAT")
    assert cli(*command, tmp_path / "t.onnx").status == 0
    ((task, scenes, *_),) = tasks
    assert task.distillation.to_embedding.weight.abs().sum() > 0
    assert sum(clip.path.name == "night.flac" for clip in scenes.clips) == 4  # the fifth minute sets the thresholds


def spy_on(function, calls):
    def spy(*arguments):
        calls.append(arguments)
        function(*arguments)

    return spy
