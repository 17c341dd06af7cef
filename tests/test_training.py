import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import earmark
from earmark.api import experiment
from earmark.data.features import load_features
from earmark.data.layouts import read_data_set
from earmark.data.seen import seen_marks
from earmark.model.file import write_model_file
from earmark.training import loop
from earmark.training.architectures import ARCHITECTURES
from tests import sounds
from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def short_epochs(monkeypatch):
    compact = ARCHITECTURES["compact"]
    monkeypatch.setitem(ARCHITECTURES, "compact", replace(compact, mixing=replace(compact.mixing, steps_per_epoch=20)))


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
    start = ROOT / "tests/stored/format-1.earmark"  # trained on these same sounds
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
    experiment.Experiment(data, experiment.Settings(), class_folders / "run/cache")
    assert read_data_set(class_folders) == data


def test_a_long_list_of_small_classes_is_cut_short(cli, siren_file, tmp_path):
    (tmp_path / "list.csv").write_text("file,label\n" + "".join(f"siren.wav,c{number:02}\n" for number in range(25)))
    cli("train", tmp_path / "list.csv", "-o", tmp_path / "model").refused("'c09' has 1 and 15 more")


def test_a_random_split_ignores_recordings_in_validation_too(class_folders):
    data = read_data_set(write_manifest(class_folders, three_folds, lambda path: path.parent.name))
    prepared = experiment.Experiment(data, experiment.Settings("sbcnn"))
    with pytest.warns(match="among the validation clips"):
        plan = prepared.plan(test := np.arange(0, 30, 3), guarded=False)
    assert len(plan.validation) == 2
    assert sorted([*plan.training, *plan.validation, *test]) == list(range(30))


def test_no_test_clip_reaches_the_plan(class_folders):
    shutil.copy(class_folders / "beeps/beeps0.wav", class_folders / "beeps/copy1.wav")
    data = read_data_set(write_manifest(class_folders, three_folds))
    prepared = experiment.Experiment(data, experiment.Settings())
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
    save = loop._save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_save", save_and_stop)
        assert [cli(*command, tmp_path / "broken").status for _ in range(2)] == [130, 130]
    assert (cli(*command, tmp_path / "broken").out, whole.status) == (whole.out, 0)
    for part in ("fold-2/model.earmark", "fold-2/predictions.csv", "summary.json", "confusion.png", "curves.png"):
        assert (tmp_path / "broken" / part).read_bytes() == (tmp_path / "whole" / part).read_bytes()
    assert len(json.loads((tmp_path / "whole/summary.json").read_text())["curves"]["2"]) == 3

    cli(*command, tmp_path / "whole", "--seed", 1).refused("other seed")
    soundfile.write(class_folders / "beeps/beeps3.wav", np.ones(9000) / 9, 16_000)
    cli(*command, tmp_path / "whole").refused("other data")
    cli(*command, class_folders).refused("is not a run")
