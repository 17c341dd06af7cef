import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark import DataError, EarmarkWarning, limits
from earmark.audio.frontend import PAPER_FRONT_END
from earmark.data.annotations import Annotation, read_annotations
from earmark.data.clips import Clip, class_names
from earmark.data.features import Features, load_features
from earmark.data.layouts import read_data_set
from earmark.data.splits import apart_from, hold_out, split_evenly

AUDACITY = "1.5\t2.25\tdog bark\n3\t1004.5\tsirène\n"
RAVEN_HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSpecies\n"
RAVEN_ROWS = "1\t{0} 1\t1\t1.5\t2.25\t0\t99\tdog bark\n2\t{0} 1\t1\t3\t1004.5\t0\t99\tsirène\n"
RAVEN = RAVEN_HEADER + RAVEN_ROWS.format("Spectrogram")
MANIFEST = "file,label,fold\nbeeps/beeps0.wav,beeps,1\nknocks/knocks0.wav,forêt,2\nbeeps/beeps1.wav,beeps,2\n"
WAYS_TO_SAVE = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "ansi": lambda text: text.encode("cp1252"),
    "title": lambda text: f"Survey of 2026, north gate\n\n{text}".encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n \t\n").encode(),
    "semicolons": lambda text: (
        text.replace(",", ";").replace("\t", ";").replace(".5", ",5").replace(".2", ",2").encode()
    ),
    "commas": lambda text: text.replace("\t", ", ").encode(),
    "decimal commas": lambda text: text.replace("1004.5", "1.004,5").replace(".5", ",5").encode(),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize(
    "text",
    [
        AUDACITY,
        AUDACITY.replace("\n", "\n\\\t100.5\t8000.5\n"),
        RAVEN,
        RAVEN + RAVEN_ROWS.format("Waveform"),
        RAVEN_HEADER.upper() + RAVEN_ROWS.format("Spectrogram"),
        "onset\toffset\tevent_label\n" + AUDACITY,
    ],
)
def test_label_files_as_people_save_them(tmp_path, text, way):
    (tmp_path / "labels.txt").write_bytes(WAYS_TO_SAVE[way](text))
    assert read_annotations(tmp_path / "labels.txt") == [
        Annotation(1.5, 2.25, "dog bark"),
        Annotation(3, 1004.5, "sirène"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2\t1\tdog\n", "line 1: the label ends"),
        ("1\t2\tdog\n3\tsoon\tdog\n", "line 2"),
        ("1\tsoon\tdog\n3\t4\tdog\n", "line 1"),
        ("a.wav\tn/a\t2\tdog\nb.wav\t3\t4\tdog\n", "line 1"),
        ("0:01\t0:02\tdog\n", "no rows"),
        ("1,5,2,25,dog\n", "commas mark both"),
        ("-1\t2\tdog\n", "not a time"),
        (RAVEN.replace("Species", "Remarks"), "no column of labels"),
        ("\0\1\2", "not text"),
    ],
)
def test_unclear_label_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_annotations(tmp_path / "labels.txt")


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        MANIFEST.replace("file,label,fold", " File Name ,CLASS,Fold").replace("/", "\\"),
        MANIFEST.replace("beeps/", "").replace(".wav", "").replace(",2", ",2.0").replace("beeps,2", "Beeps,2"),
        MANIFEST.replace("beeps/", "C:\\Users\\me\\beeps\\").replace(".wav", ".WAV").replace(",1", ",1E+00"),
    ],
)
def test_manifests_as_people_save_them(class_folders, text, way):
    (class_folders / "list.csv").write_bytes(WAYS_TO_SAVE[way](text))
    clips = read_data_set(class_folders / "list.csv").clips
    expected = [("beeps0.wav", "beeps", "1"), ("knocks0.wav", "forêt", "2"), ("beeps1.wav", "beeps", "2")]
    assert [(clip.path.name, clip.label, clip.fold) for clip in clips] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,kind\na,b\n", "columns file, label"),
        (MANIFEST + "beeps/beeps2.wav,,1\n", "line 5: the label is missing"),
        (MANIFEST + "beeps/beeps2.wav,beeps\n", "line 5: the fold is missing"),
        (MANIFEST + "beeps/beeps2.wav,beeps,#DIV/0!\n", "line 5: the fold is missing"),
        (MANIFEST + "knocks/beeps2.wav,beeps,1\n", "line 5: 'knocks/beeps2.wav' is not in"),
        (MANIFEST + "beeps/beeps2.wav,dog, big,1\n", "line 5: more cells"),
    ],
)
def test_unclear_manifests_name_the_cause(class_folders, text, cause):
    (class_folders / "list.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_data_set(class_folders / "list.csv")


@pytest.mark.filterwarnings("ignore::earmark.EarmarkWarning")
@pytest.mark.parametrize("text", [AUDACITY, RAVEN, MANIFEST])
def test_mangled_tables_give_clips_or_a_data_error(class_folders, siren_file, text):
    rng, table, outcomes = np.random.default_rng(0), class_folders / "night.txt", set()
    shutil.copy(siren_file, table.with_suffix(".wav"))
    pieces = [*'\t\n\r,;."\\/ -e09\0é', "nan", "inf", "1e999", "..", "x" * 300, ""]
    for _ in range(250):
        mangled = list(text)
        for at in rng.integers(len(text), size=rng.integers(1, 5)):
            mangled[at] = pieces[rng.integers(len(pieces))]
        table.write_text("".join(mangled))
        try:
            outcomes.add(all(clip.label and clip.path.is_file() for clip in read_data_set(table).clips))
        except DataError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_published_layouts(tmp_path):
    for table, text in [
        (
            "a/metadata/UrbanSound8K.csv",
            "slice_file_name,fsID,start,end,salience,fold,classID,class\nx.wav,7,0,4,1,5,3,dog",
        ),
        ("b/meta/esc50.csv", "filename,fold,target,category,esc10,src_file,take\nx.wav,5,0,dog,True,7,A"),
    ]:
        (tmp_path / table).parent.mkdir(parents=True)
        (tmp_path / table).write_text(text)
    assert read_data_set(tmp_path / "a").clips == [Clip(tmp_path / "a/audio/fold5/x.wav", "dog", "fs7", "5")]
    assert read_data_set(tmp_path / "b/meta/esc50.csv").clips == [Clip(tmp_path / "b/audio/x.wav", "dog", "fs7", "5")]


def test_labelled_recordings_give_clips_and_their_gaps(scene_file, siren_file, tmp_path):
    (tmp_path / "scene.Table.1.selections.txt").write_text(RAVEN.replace("1004.5", "9"))
    with pytest.warns(EarmarkWarning, match="siren.wav: no label file"):
        clips = read_data_set(tmp_path).clips
    assert [(clip.label, clip.span_s) for clip in clips] == [
        ("other", (0, 1.25)),
        ("dog bark", (1.5, 2.25)),
        ("sirène", (3, 9)),
    ]
    features = load_features(clips, PAPER_FRONT_END)
    assert features.lengths * PAPER_FRONT_END.hop_s == pytest.approx([1.25, 0.75, 6], abs=0.05)


def test_a_table_of_several_recordings_uses_each_files_own_time(scene_file, siren_file, tmp_path):
    header = "Begin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation\n"
    (tmp_path / "all.txt").write_text(f"{header}0\t2\tD:\\scene.wav\t0\ta\n30.5\t32\tD:\\siren.wav\t0.5\tb\n")
    assert [(clip.path, clip.span_s) for clip in read_data_set(tmp_path / "all.txt").clips] == [
        (scene_file, (0, 2)),
        (siren_file, (0.5, 2)),
    ]


def test_split_folders_are_not_taken_for_classes(class_folders, tmp_path):
    (tmp_path / "data").mkdir()
    class_folders.rename(tmp_path / "data/train")
    with pytest.raises(DataError, match="splits, not classes"):
        read_data_set(tmp_path / "data")


def test_too_many_classes():
    with pytest.raises(DataError, match="1,001 classes"):
        class_names(Clip(Path("a"), str(number), "") for number in range(limits.MAX_CLASSES + 1))


def test_a_copy_in_another_container_is_a_duplicate(siren_file, scene_file, tmp_path):
    soundfile.write(tmp_path / "copy.flac", *soundfile.read(siren_file, dtype="int16"))
    clips = [Clip(path, "siren", path.name) for path in (siren_file, tmp_path / "copy.flac", scene_file)]
    features = load_features(clips, PAPER_FRONT_END)
    assert apart_from(features, np.array([1, 2]), np.array([0])).tolist() == [2]


@pytest.mark.parametrize("seed", range(15))
def test_splits_keep_recordings_and_duplicates_together(seed):
    rng, indices = np.random.default_rng(seed), np.arange(300)
    groups = rng.integers(150, size=300)
    clips = [Clip(Path("a"), str(group % 4), str(group)) for group in groups]
    digests = np.where(rng.random(300) < 0.05, rng.integers(300, size=300), indices)
    features = Features(clips, PAPER_FRONT_END, io.BytesIO(), indices, indices, digests)
    assert sorted(np.concatenate(split_evenly(features, indices, 5, seed))) == list(indices)
    rest, held = hold_out(features, indices, 5, seed)
    assert not set(groups[rest]) & set(groups[held])
    assert not set(digests[rest]) & set(digests[held])
    assert np.bincount(groups[held] % 4) / np.bincount(groups % 4) == pytest.approx([0.2] * 4, abs=0.1)
