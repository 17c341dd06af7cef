import numpy as np
import pytest
import soundfile

from earmark import DataError
from earmark.data.annotations import Annotation, read_annotations
from earmark.data.layouts import read_data_set
from tests import sounds

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tAnnotation\n"


@pytest.fixture
def write(tmp_path):
    """Text as a table, and a number as that many seconds of audio."""

    def write_files(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            else:
                soundfile.write(path, np.zeros(int(content * 8_000)), 8_000)
        return path

    return write_files


def events(data):
    recordings = read_data_set(data).recordings
    return {path.name: [(item.onset, item.offset) for item in items] for path, items in recordings.items()}


def clips(data, *fields):
    return [(clip.path.name, *(getattr(clip, name) for name in fields)) for clip in read_data_set(data).clips]


@pytest.mark.parametrize(
    "text",
    [
        "onset_s,offset_s,label\n1,1.5,dog\n9,10,horn\n",
        "name,start_seconds,stop_seconds\ndog,1,1.5\nhorn,9,10\n",
        "Start;Duration;Label\n1;0,5;dog\n9;1;horn\n",
        "1,000000000\t1\t0,500000000\tdog\n9,000000000\t2\t1,000000000\thorn\n",
        "1.000000000\t1\t0.500000000\tdog\n9.000000000\t2\t1.000000000\thorn\n",
        'start,end,label,note\n1,1.5,dog,"far,\nI think"\n9,10,horn,\n',
        '"1"\t"1.5"\t"dog"\n"9"\t"10"\t"horn"\n',
    ],
)
def test_other_programs_label_files(write, text):
    assert read_annotations(write({"a.txt": text})) == [Annotation(1, 1.5, "dog"), Annotation(9, 10, "horn")]


@pytest.mark.parametrize("header", ["", "Begin Time (s)\tEnd Time (s)\tAnnotation\n"])
@pytest.mark.parametrize("labels", [['"dog', "cat", 'owl"'], ['"big" dog', '5" bell', 'a, "b', '"']])
def test_a_quotation_mark_is_part_of_a_label(write, header, labels):
    table = write({"a.txt": header + "".join(f"{at}\t9\t{label}\n" for at, label in enumerate(labels))})
    assert [item.label for item in read_annotations(table)] == labels


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('start,end,label\n1,2,"dog\n3,4,cat\n', "line 2: a quotation mark is not closed"),
        ('start,end,label,note\n1,2,dog,"far\n3,4,cat,near"\n', "line 2: a quotation mark is not closed"),
        ("at,lasts,what\n1,2,dog\n", "'at, lasts, what' are not known"),
        ("1\t2\t0.9\tdog\n", "three numbers"),
        ("file,onset,offset,label\na.wav,,2,dog\n", "line 2: the onset is missing"),
        ("1\t2\t\n3\t4\t\n", "no row has a label"),
    ],
)
def test_label_files_that_could_be_misread_are_refused(write, text, cause):
    with pytest.raises(DataError, match=cause):
        read_annotations(write({"a.txt": text}))


@pytest.mark.parametrize(
    "text",
    [
        "a.wav\t1\t2\tdog\nquiet.wav\n",
        "quiet.wav\t\t\t\na.wav\t1\t2\tdog\n",
        "filename\tonset\toffset\tevent_label\na.wav\t1\t2\tdog\nquiet.wav\t\t\t\n",
        "filename,onset,offset,event_label\nquiet.wav,NaN,NaN,NaN\na.wav,1,2,dog\n",
    ],
)
def test_a_recording_with_no_events_counts(write, text):
    table = write({"a.wav": 3, "quiet.wav": 3, "all.tsv": text})
    assert events(table) == {"a.wav": [(1, 2)], "quiet.wav": []}
    assert ("quiet.wav", "other") in clips(table, "label")


@pytest.mark.parametrize(
    ("times", "cause"),
    [("1000\t1700", "lasts 3.0 s; if the times are milliseconds"), ("1\t900000000", "line 1"), ("3.5\t3.6", "past")],
)
def test_labels_past_the_end_are_refused(write, tmp_path, times, cause):
    write({"a.wav": 3, "a.txt": f"{times}\tdog\n"})
    with pytest.raises(DataError, match=cause):
        read_data_set(tmp_path)


@pytest.mark.parametrize("offset", [11.75, 12.5])
def test_a_gap_counts_in_the_length_of_the_audio(write, tmp_path, offset):
    path = sounds.encode(tmp_path / "a.opus", sounds.siren(12), "libopus")
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1  # which loses a page of one second
    path.write_bytes(damaged)
    [span] = events(write({"a.txt": f"11.5\t{offset}\tdog\n"}))["a.opus"]
    assert span == pytest.approx((11.5, min(offset, 12)), abs=0.03)


def test_an_end_that_was_rounded_up_is_the_end_of_the_audio(write):
    assert events(write({"a.wav": 2.5, "a.txt": "1\t3\tdog\n"})) == {"a.wav": [(1, 2.5)]}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(1, "a"), (13, "b")], {"a.wav": [(1, 2)], "b.wav": [(3, 4)]}),
        ([(1, "a"), (23, "c")], {"a.wav": [(1, 2)], "c.wav": [(3, 4)]}),  # b has no selection
        ([(1, "a"), (13, "c")], {"a.wav": [(1, 2)], "c.wav": [(3, 4)]}),  # b was not open
        ([(23, "c")], {"c.wav": [(3, 4)]}),
        ([(1, "a"), (3, "b")], {"a.wav": [(1, 2)], "b.wav": [(3, 4)]}),  # two tables were joined
        ([(9.5, "a"), (13, "b")], {"a.wav": [(9.5, 10)], "b.wav": [(3, 4)]}),
    ],
)
@pytest.mark.parametrize("name", ["all.txt", "a.Table.1.selections.txt"])
def test_ravens_times_run_on_from_file_to_file(write, rows, expected, name):
    text = "".join(f"{onset}\tSpectrogram 1\t{onset}\t{onset + 1}\t{file}.wav\tdog\n" for onset, file in rows)
    assert events(write({"a.wav": 10, "b.wav": 10, "c.wav": 10, name: RAVEN + text})) == expected


def test_raven_times_with_two_meanings_are_refused(write):
    text = f"{RAVEN}1\tS\t1\t2\ta.wav\tdog\n2\tS\t13\t14\tb.wav\tdog\n"
    with pytest.raises(DataError, match="File Offset"):
        read_data_set(write({"a.wav": 10, "b.wav": 20, "all.txt": text}))


def test_kaggles_urbansound8k(write, tmp_path):
    text = "slice_file_name,fsID,start,end,salience,fold,classID,class\n344-3-0-0.wav,344,9,10,1,1,3,dog_bark\n"
    text += "518-1-0-0.wav,518,0,1,1,10,1,car_horn\n"
    table = write({"data/fold1/344-3-0-0.wav": 1, "data/fold10/518-1-0-0.wav": 1, "data/UrbanSound8K.csv": text})
    expected = [("344-3-0-0.wav", "dog_bark", "1", "fs344", None), ("518-1-0-0.wav", "car_horn", "10", "fs518", None)]
    for data in (tmp_path, table.parent, table, write({"data/subset.csv": text})):
        assert clips(data, "label", "fold", "group", "span_s") == expected
        assert all(clip.path.is_file() for clip in read_data_set(data).clips)


def test_a_published_table_that_a_spreadsheet_saved_keeps_its_recordings(write):
    text = 'filename,fold,category,src_file\n1-17367-A-10.wav,{},rain,"17,367"\n'
    assert clips(write({"esc50.csv": text.format(1)}), "group") == [("1-17367-A-10.wav", "fs17367")]
    with pytest.raises(DataError, match="line 2: the fold is missing"):
        read_data_set(write({"esc50.csv": text.format("n/a")}))


def test_kaggles_esc50_gives_each_clip_once(write, tmp_path):
    write({f"audio/audio/{copy}1-137-A-32.wav": 1 for copy in ("", "16000/", "44100/")})
    write({"esc50.csv": "filename,fold,target,category,esc10,src_file,take\n1-137-A-32.wav,1,32,typing,False,137,A\n"})
    [clip] = read_data_set(tmp_path).clips
    assert (clip.path, clip.label) == (tmp_path / "audio/audio/1-137-A-32.wav", "typing")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,start,end,label\na.wav,30,34,dog\nb.wav,2,6,cat\n", [("a.wav", None, None), ("b.wav", None, None)]),
        ("file,start,end,label,fold\na,30,34,dog,1\nb,2,6,cat,2\n", [("a.wav", None, "1"), ("b.wav", None, "2")]),
        ("file,start,end,label,fold\na,2,3,dog,1\nb,,,cat,2\n", [("a.wav", (2, 3), "1"), ("b.wav", None, "2")]),
    ],
)
def test_a_clip_table_with_times(write, text, expected):
    table = write({"a.wav": 4, "b.wav": 4, "list.csv": text})
    assert clips(table, "span_s", "fold") == expected
    assert read_data_set(table).recordings is None


@pytest.mark.parametrize(
    "text",
    [
        'fname,labels\n1,"dog,child"\n2,dog\n',
        'file,label\n1,"dog,child"\n2,dog\n',
        'file,label\n1,"dog, child"\n2,dog\n2,dog\n',
        "file,label\n1,dog;child;other\n2,dog|dog\n",
        "file,label\n1,dog\n2,dog\n1,child\n",
        """file,label\n1,"['dog', 'child']"\n2,['dog']\n""",
    ],
)
def test_a_clip_may_have_several_labels(write, text):
    table = write({"audio/1.wav": 1, "audio/2.wav": 1, "dev.csv": text})
    assert clips(table, "labels") == [("1.wav", ("dog", "child")), ("2.wav", ("dog",))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end,label,fold\na,1,2,dog,1\nb,1,2,,2\n", "line 3: the label is missing"),
        ("file,start,end,label,fold\na,1,2,dog,1\nb,,2,cat,2\n", "line 3: the onset is missing"),
        ("file,fold,group\na,1,7\n", "the columns file, label"),
    ],
)
def test_a_clip_table_with_a_cell_missing_is_not_read_as_something_else(write, text, cause):
    with pytest.raises(DataError, match=cause):
        read_data_set(write({"a.wav": 4, "b.wav": 4, "list.csv": text}))


def test_names_that_macos_stored_are_found(write):
    audio = write({"Sa\u0308ge.wav": 3})
    assert read_data_set(write({"list.csv": "file,label\nS\xe4ge.wav,saw\n"})).clips[0].path == audio
    assert events(write({"S\xe4ge.txt": "1\t2\tsaw\n"})) == {audio.name: [(1, 2)]}


def test_a_class_may_have_a_comma_in_its_name(write):
    table = write({"1.wav": 1, "2.wav": 1, "dev.csv": 'file,label\n1,"Chirp, tweet"\n2,dog\n'})
    assert clips(table, "labels") == [("1.wav", ("Chirp, tweet",)), ("2.wav", ("dog",))]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"audio/a.wav": 1}, "'audio' names no sound"),
        ({"a.wav": 1}, "'my recordings' names no sound"),
        ({"fold1/a.wav": 1, "fold2/b.wav": 1}, "'fold1' names no sound"),
        ({"train/a.wav": 1, "test/b.wav": 1}, "'test' names no sound"),
        ({"clips/dog/a.wav": 1, "clips/cat/b.wav": 1}, "give .*clips"),
        ({"FSD/a.wav": 1, "dev.csv": "fname,labels\na,dog\n"}, r"in a table.*dev\.csv"),
        ({"audio_train/a.wav": 1, "audio_test/b.wav": 1, "dev.csv": "fname,labels\na,dog\n"}, "in a table"),
        ({"a.wav": 1, "all.txt": "a.wav\t0\t1\tdog\n"}, "in a table"),
    ],
)
def test_folders_that_are_no_classes_are_refused(write, tmp_path, files, cause):
    write({f"my recordings/{name}": content for name, content in files.items()})
    with pytest.raises(DataError, match=cause):
        read_data_set(tmp_path / "my recordings")


def test_one_example_one_class_and_one_recording(write, tmp_path):
    assert clips(write({"kettle.wav": 1}), "label") == [("kettle.wav", "kettle")]
    assert clips(write({"train/a.wav": 1, "train/b.wav": 1}).parent, "label") == [
        ("a.wav", "train"),
        ("b.wav", "train"),
    ]
    write({"night.wav": 5, "night.txt": "3\t4\towl\n"})
    assert clips(tmp_path / "night.wav", "label", "span_s") == [
        ("night.wav", "other", (0, 2.75)),
        ("night.wav", "owl", (3, 4)),
    ]
