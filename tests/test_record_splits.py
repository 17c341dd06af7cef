"""The bundled models' splits, on tables in which every trap is set. No audio is read."""

import pytest

from recipes.classes import URBAN
from recipes.corpus import SPLITS, Corpus

HELD_GROUP, VALIDATION_GROUP = SPLITS["background_held_out_groups"][0], SPLITS["validation_groups"][0]
ESC50 = {
    "trained": (1, "dog", 501),
    "in a test fold of UrbanSound8K": (1, "dog", 110),
    "held out": (4, "cat", 502),
    "from a held-out recording": (2, "cow", 502),
    "reserved": (1, "rooster", 503),
    "from a reserved class's recording": (1, "hen", 503),
}


def write(path, *rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    urban = [(f"{100 + fold}-0-0-0.wav", 100 + fold, fold, label) for fold, label in enumerate(URBAN, 1)]
    write(data / "UrbanSound8K/metadata/UrbanSound8K.csv", ("slice_file_name", "fsID", "fold", "class"), *urban)
    write(data / "UrbanSound8K/rebuilt.txt", [urban[3][0]])
    esc50 = [(f"{name}.wav", *row) for name, row in ESC50.items()]
    write(data / "ESC-50/meta/esc50.csv", ("filename", "fold", "category", "src_file"), *esc50)
    for path in [f"UrbanSound8K/audio/fold{row[2]}/{row[0]}" for row in urban] + [
        f"ESC-50/audio/{row[0]}" for row in esc50
    ]:
        write(data / path)
    speech = [("speech/heard", "new"), ("speech/unheard", HELD_GROUP), ("speech/checked", VALIDATION_GROUP)]
    write(data / "background/sources.tsv", ("file", "group"), *speech, separator="\t")
    places = [(f"street/{role}", role, role, "car", "siren", "") for role in ("train", "tune", "test")]
    write(data / "places/places.tsv", ("file", "role", "group", "label", "possible", "blob"), *places, separator="\t")
    return Corpus(data)


def names(corpus, indices):
    return {corpus.clips[index].path.stem.split("-0-")[0] for index in indices if not corpus.clips[index].generate}


def test_the_bundled_model_hears_no_test_clip_and_is_tuned_on_clips_that_it_never_heard(corpus):
    urban = {str(100 + fold) for fold in (1, 2, 4, 6, 7, 8, 9)}
    assert names(corpus, corpus.training(["10"], calibrated=True)) == {*urban, "trained", "heard", "train"}
    assert names(corpus, corpus.validation()) == {"103", "105", "checked", "tune"}
    assert names(corpus, corpus.beside_urbansound("test")) >= {"held out", "unheard", "test"}


def test_a_model_hears_none_of_its_test_folds(corpus):
    assert not names(corpus, corpus.training(SPLITS["test_folds"], calibrated=True)) & {"101", "102", "110"}
    assert SPLITS["test_folds"] == ["1", "2", "10"]


def test_a_place_teaches_nothing_about_what_may_sound_in_it(corpus):
    assert (corpus.clips[-1].rules_out("siren"), corpus.clips[-1].rules_out("drilling")) == (False, True)
