import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
import soundfile

import earmark
from earmark.data.layouts import read_data_set
from earmark.model.hits import best_peaks
from earmark.sinks.events import EVENT_FORMATS
from tests import sounds

RATE_HZ = 16_000
KINDS = ["warble", "knocks", "beeps", "warble", "beeps", "knocks"]


@pytest.fixture
def spans(tmp_path, monkeypatch):
    """Where the warbles are in two recordings, of which the second has a clock time."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site").mkdir()
    found = []
    for seed, name in enumerate(["site/night.wav", "site/20260907_220000.wav"]):
        samples, spans = sounds.recording(KINDS, seed)
        soundfile.write(name, samples, RATE_HZ)
        found += [(name, *span) for span, kind in zip(spans, KINDS, strict=True) if kind == "warble"]
    return found


def stretch(span):
    return f"{span[0]}@{span[1]}-{span[2]}"


def search(cli, spans, *options):
    return cli("search", stretch(spans[0]), "--in", "site", "--model", "default", "--top", 4, *options)


def test_the_first_hits_are_the_sound_with_its_times_and_levels(spans):
    hits = earmark.load().search(stretch(spans[0]), "site", top=6)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit, span in zip(sorted(hits[:4], key=lambda hit: (hit.file, hit.onset)), sorted(spans), strict=True):
        assert str(hit.file) == span[0]
        assert span[1] - 1 < hit.onset < hit.offset < span[2] + 1.5
        samples = soundfile.read(hit.file, start=int(hit.onset * RATE_HZ), stop=int(hit.offset * RATE_HZ))[0]
        assert hit.leq_db == pytest.approx(20 * np.log10(samples.std()), abs=0.1)
        assert (hit.onset_time is None) == ("night" in span[0])


@pytest.mark.parametrize("format_name", EVENT_FORMATS)
def test_every_format_holds_the_hits(cli, spans, format_name, tmp_path):
    assert search(cli, spans, "--format", format_name, "--label", "warble", "-o", "hits/").status == 0
    assert [path.read_text().count("warble") for path in (tmp_path / "hits").glob("[!.]*")] == [2, 2]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("hits.csv", ["-o", "hits.csv"]),
        ("site", ["-o", "site/", "--format", "audacity"]),
        ("r.txt", ["-o", "r.txt", "--format", "raven"]),
    ],
)
def test_hits_are_data_for_learn(cli, spans, data, options):
    assert search(cli, spans, "--label", "warble", *options).status == 0
    clips = sorted((clip.path.name, *clip.span_s) for clip in read_data_set(data).clips if clip.label == "warble")
    hits = earmark.search(stretch(spans[0]), "site", model="default", top=4)
    assert clips == sorted((hit.file.name, hit.onset, hit.offset) for hit in hits)


def test_a_store_keeps_each_label_apart_from_detect_and_from_the_others(cli, spans):
    def counts():
        with closing(sqlite3.connect("site.db")) as store:
            return dict(store.execute("SELECT label, count(*) FROM events GROUP BY label"))

    assert cli("detect", "site", "--store", "site.db", "--threshold", 0.05).status == 0
    before = counts()
    for label, top in (("a", 4), ("b", 3), ("a", 1)):
        assert search(cli, spans, "--store", "site.db", "--label", label, "--top", top).status == 0
    assert before
    assert counts() == before | {"a": 1, "b": 3}


def test_hits_follow_the_clock_that_the_store_was_given(cli, spans):
    assert cli("detect", "site/night.wav", "--store", "site.db", "--start", "2026-09-03T19:00:00+02:00").status == 0
    rows = [row for row in search(cli, spans, "--store", "site.db").rows if "night" in row["file"]]
    assert [(row["onset_time"][:16], row["offset_time"][-6:]) for row in rows] == [("2026-09-03T19:00", "+02:00")] * 2


def test_a_bad_file_is_named_and_the_rest_are_searched(cli, spans, tmp_path):
    (tmp_path / "site/broken.wav").write_text("no audio")
    outcome = search(cli, spans)
    outcome.refused("broken.wav")
    assert len(outcome.rows) == 4


def test_a_bad_example_or_option_is_refused_in_one_line(cli, spans):
    for example, cause in {
        "site/night.wav@9-2": "ends before",
        "site/night.wav@900-902": "past the end",
        "site/night.wav@1:00:00-1:00:02": "3600 s",
        "site/night.wav@two": "stretch",
        "gone.wav@1-2": "gone.wav",
    }.items():
        cli("search", example, "--in", "site", "--model", "default").refused(cause)
    search(cli, spans, "--label", "Other").refused("cannot be called")
    search(cli, spans, "--format", "audacity").refused("FOLDER")
    search(cli, spans, "-o", "site/night.wav").refused("input")


def test_a_name_with_an_at_sign_is_a_file(spans, tmp_path):
    soundfile.write("take@1-2", sounds.example("warble", np.random.default_rng(5)), RATE_HZ, format="WAV")
    assert len(earmark.search("take@1-2", "site", model="default", top=2)) == 2


def test_peaks_never_touch_and_come_highest_first():
    for seed in range(50):
        logits = np.convolve(np.random.default_rng(seed).normal(size=400), np.ones(1 + seed % 9), "same")
        peaks = best_peaks(logits.astype(np.float32), 12)
        assert peaks[0].logit == pytest.approx(logits.max())
        assert all(one.logit >= two.logit for one, two in pairwise(peaks))
        assert all(one.last_step < two.first_step for one, two in pairwise(sorted(peaks, key=lambda peak: peak[1])))
        assert all(logits[first : last + 1].max() == pytest.approx(logit) for logit, first, last in peaks)
