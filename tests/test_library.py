"""`Model` and `Stream`, as a program uses them."""

import doctest
import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import soundfile

import earmark
from earmark.audio.blocks import Audio, MissingAudio
from tests import sounds
from tests.sounds import RATE_HZ


def test_the_docstrings_examples_run():
    from earmark.api import models
    from earmark.model import model

    for module in (earmark, model, models):
        failed, attempted = doctest.testmod(module)
        assert (failed, attempted > 0) == (0, True)


def test_embeddings_are_what_the_head_scores(model, scene_file):
    embeddings, timeline = model.embed(scene_file), model.timeline(scene_file)
    head = model.file.head
    logits = embeddings.vectors @ head.window_weights.T + head.window_bias
    loud = timeline.scores.max(axis=1) > 1e-4
    np.testing.assert_allclose(1 / (1 + np.exp(-logits[loud])), timeline.scores[loud], atol=1e-4)
    np.testing.assert_allclose(embeddings.starts_s, np.arange(len(logits)) * 0.186)
    frame = pd.DataFrame(timeline.rows()).set_index("start_s")
    assert list(frame) == model.labels
    assert frame.loc[4:7].idxmax(axis=1).unique().tolist() == ["siren"]


def test_open_files_and_bytes_are_sources(model, siren_file):
    with siren_file.open("rb") as file:
        for source in (file, io.BytesIO(siren_file.read_bytes()), siren_file.read_bytes()):
            assert model.classify(source) == model.classify(siren_file)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 50}, "threshold"),
        ({"threshold": "high"}, "threshold"),
        ({"labels": ["cat"]}, "no class 'cat'"),
        ({"channel": 2}, "no channel 2"),
        ({"channel": "left"}, "no channel 'left'"),
        ({"track": 2}, "no track 2"),
        ({"sample_rate": 8000}, "its own sample rate"),
        ({"calibration_db": None}, "calibration"),
        ({"start": "noon"}, "datetime"),
    ],
)
def test_a_wrong_argument_raises_at_the_call(model, siren_file, options, cause):
    with pytest.raises(earmark.EarmarkError, match=cause):
        model.detect(siren_file, **options)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (["a.wav", "b.wav"], "list of paths"),
        (np.zeros((100, 16_000)), "batch"),
        (np.zeros((4, 1, 16_000)), "batch"),
        ([np.zeros(9), np.zeros(10)], "one clip at a time"),
        (bytes(32_000), "frombuffer"),
        (None, "NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_source_of_the_wrong_kind_is_named(model, source, cause):
    for call in (model.classify, model.detect, model.embed):
        with pytest.raises(earmark.AudioError, match=cause):
            call(source, sample_rate=16_000)


def test_a_small_batch_is_not_silently_taken_for_channels(model):
    with pytest.warns(earmark.EarmarkWarning, match="8 channels"):
        model.classify(np.zeros((8, 16_000)), sample_rate=16_000)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_are_not_taken_for_8_bit_samples(model, kind):
    with pytest.raises(earmark.AudioError, match="frombuffer"):
        model.stream(sample_rate=16_000).feed(kind(bytes(2048)))


def test_a_model_goes_to_a_worker(model, siren_file):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(model.classify, siren_file).result() == model.classify(siren_file)


def test_events_have_clock_times(model, siren_file):
    assert next(model.detect(siren_file)).onset_time is None
    event = next(model.detect(named := siren_file.rename(siren_file.with_name("20260903_193130.wav"))))
    assert event.offset_time == datetime(2026, 9, 3, 19, 31, 30) + timedelta(seconds=event.offset)
    assert next(model.detect(named, start=datetime(2020, 1, 1, tzinfo=UTC))).onset_time.year == 2020


def streamed(model, pieces, **options):
    """A number among the pieces is that many seconds of missing audio."""
    stream = model.stream(sample_rate=RATE_HZ, **options)
    events = [event for piece in pieces for event in (stream.feed if np.ndim(piece) else stream.skip)(piece)]
    return events + stream.finish(), stream.duration_s


def test_a_stream_takes_any_mix_of_sample_types_and_mends_nan(model, scene):
    blocks = np.array_split(scene, 999)
    blocks = [sounds.pcm(block) if number % 3 else block.copy() for number, block in enumerate(blocks)]
    blocks[150][7] = np.nan
    with pytest.warns(earmark.EarmarkWarning, match="NaN"):
        events, _ = streamed(model, blocks)
    assert [astuple(event)[:3] for event in events] == [astuple(event)[:3] for event in streamed(model, [scene])[0]]


@pytest.mark.parametrize("gap_s", [0.3, 600])
def test_events_keep_their_times_after_missing_audio(model, scene, gap_s):
    whole, _ = streamed(model, [scene])
    cut = round(86 * model.spec.step_s * RATE_HZ)  # on a step, so that both runs score the same windows
    events, duration_s = streamed(model, [5, scene[:cut], gap_s / 2, gap_s / 2, scene[cut:], 2])
    assert duration_s == pytest.approx(37 + gap_s)
    assert [event.label for event in events] == [event.label for event in whole]
    expected = [event.onset + 5 + gap_s * (event.onset > 16) for event in whole]
    assert [event.onset for event in events] == pytest.approx(expected, abs=0.2)


def test_a_short_gap_is_bridged_and_a_long_one_ends_the_event(model):
    first, second = np.split(sounds.siren(10), 2)
    (event,), _ = streamed(model, [first, 0.9, second], labels="siren")
    assert (event.onset, event.offset) == pytest.approx((0, 10.9), abs=0.2)
    assert event.leq_db == streamed(model, [first, second], labels="siren")[0][0].leq_db
    events, _ = streamed(model, [first, 60, second], labels="siren")
    assert np.array([astuple(event)[:2] for event in events]) == pytest.approx(np.array([[0, 5], [65, 70]]), abs=0.2)


def test_a_seam_in_a_rumble_is_no_bang(model):
    rumble = 0.5 * np.sin(np.arange(8 * RATE_HZ) * 2 * np.pi * 30 / RATE_HZ)
    rumble += np.random.default_rng(0).normal(0, 1e-4, len(rumble))
    peak = 4 * RATE_HZ + RATE_HZ // 120

    def loudest_treble_db(*pieces):
        frames = []
        stream = earmark.Stream(model.scorer, RATE_HZ, earmark.model.options.DetectOptions(), frames.append)
        list(stream.run(np.float32(piece)[:, None] if np.ndim(piece) else MissingAudio(piece) for piece in pieces))
        return np.concatenate(frames)[5:-5, 20:].max()

    first, second = rumble[:peak], rumble[peak + RATE_HZ // 60 :]
    assert loudest_treble_db(first, 1 / 60, second) < loudest_treble_db(rumble) + 3
    assert loudest_treble_db(first, second) > loudest_treble_db(rumble) + 30


def test_windows_start_at_their_true_times_after_missing_audio(model, scene):
    block = scene[: 5 * RATE_HZ, None]
    audio = Audio(RATE_HZ, iter([MissingAudio(2), block, MissingAudio(100), block]))
    starts_s = np.concatenate([times for _, times in model.scorer.timed(audio)])
    heard_s = np.arange(len(starts_s)) * model.spec.step_s
    np.testing.assert_allclose(starts_s, heard_s + np.where(heard_s < 5, 2, 102))


@pytest.mark.parametrize("seconds", [-1, float("nan"), "1"])
def test_only_a_length_of_time_can_be_skipped(model, seconds):
    with pytest.raises(earmark.EarmarkError, match="cannot skip"):
        model.stream(sample_rate=8000).skip(seconds)


@pytest.mark.parametrize("rate_hz", [8000, 16_000, 44_100, 192_000])
def test_plot_draws_a_file_of_one_sample(tmp_path, rate_hz):
    soundfile.write(tmp_path / "one.wav", [0.5], rate_hz)
    assert earmark.plot(tmp_path / "one.wav", tmp_path / "one.png") == [tmp_path / "one.wav"]
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_counts_a_models_own_weights(model):
    head_size = sum(values.size for values in model.file.head.arrays().values())
    fewer = replace(
        model.file, spec=replace(model.spec, labels=model.labels[:5]), head=model.file.head.select(range(5))
    )
    assert earmark.inspect(model).parameters - earmark.inspect(earmark.Model(fewer)).parameters == head_size / 2 + 5
