"""The sound level meter, against IEC 61672-1's tables and the package phonometry."""

import numpy as np
import pytest

from earmark.audio.intervals import merge
from earmark.audio.meter import SoundLevelMeter
from tests import sounds

# Nominal frequency in Hz: the weightings A and C, and class 1's limits above and below, in dB (the standard's table 3).
CLASS_1 = {
    10: (-70.4, -14.3, 3.0, np.inf),
    16: (-56.7, -8.5, 2.0, 4.0),
    20: (-50.5, -6.2, 2.0, 2.0),
    31.5: (-39.4, -3.0, 1.5, 1.5),
    63: (-26.2, -0.8, 1.0, 1.0),
    125: (-16.1, -0.2, 1.0, 1.0),
    250: (-8.6, 0.0, 1.0, 1.0),
    500: (-3.2, 0.0, 1.0, 1.0),
    1000: (0.0, 0.0, 0.7, 0.7),
    2000: (1.2, -0.2, 1.0, 1.0),
    3150: (1.2, -0.5, 1.0, 1.0),
    4000: (1.0, -0.8, 1.0, 1.0),
    5000: (0.5, -1.3, 1.5, 1.5),
    6300: (-0.1, -2.0, 1.5, 2.0),
    8000: (-1.1, -3.0, 1.5, 2.5),
    10_000: (-2.5, -4.4, 2.0, 3.0),
    12_500: (-4.3, -6.2, 2.0, 5.0),
    16_000: (-6.6, -8.5, 2.5, 16.0),
    20_000: (-9.3, -11.2, 3.0, np.inf),
}


def measure(samples, rate_hz, every_s=60):
    meter = SoundLevelMeter(rate_hz, every_s=every_s)
    return meter.feed(samples) + meter.finish()


def sine(frequency_hz, duration_s, rate_hz):
    return np.sin(2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz)


def changing_noise(rate_hz, seed=0):
    rng = np.random.default_rng(seed)
    time_s = np.arange(8 * rate_hz) / rate_hz
    rumble = np.convolve(rng.standard_normal(len(time_s)), np.hanning(rate_hz // 1500), "same")
    return (0.002 * rumble * 10 ** np.sin(2 * time_s)).astype(np.float32)


@pytest.mark.parametrize("rate_hz", [8000, 16_000, 22_050, 44_100, 48_000, 96_000, 384_000])
def test_the_weightings_are_within_class_1(rate_hz):
    for nominal_hz, (a_db, c_db, above_db, below_db) in CLASS_1.items():
        exact_hz = 10 ** (round(10 * np.log10(nominal_hz)) / 10)
        if exact_hz < rate_hz / 2:
            steady = measure(sine(exact_hz + 0.01, 2, rate_hz) / 2, rate_hz, every_s=1)[1]
            assert -below_db <= steady.laeq_db + 9.03 - a_db <= above_db, nominal_hz
            assert -below_db <= steady.lcpeak_db + 6.02 - c_db <= above_db, nominal_hz


@pytest.mark.parametrize(("burst_s", "expected_db"), [(1, 0), (0.2, -1), (0.05, -4.8), (0.002, -18), (0.00025, -27)])
def test_fast_answers_a_tone_burst_as_the_standard_says(burst_s, expected_db):
    [levels] = measure(np.pad(sine(4000, burst_s, 48_000) / 2, 24_011), 48_000)
    assert levels.lafmax_db + 9.03 - 0.96 == pytest.approx(expected_db, abs=0.3)


@pytest.mark.parametrize(("frequency_hz", "cycles", "expected_db"), [(31.5, 1, 2.5), (500, 1, 3.5), (8000, 1, 3.4)])
def test_the_peak_of_one_cycle_is_within_class_1(frequency_hz, cycles, expected_db):
    [levels] = measure(np.pad(sine(frequency_hz, cycles / frequency_hz, 48_000) / 2, 24_000), 48_000)
    assert levels.lcpeak_db + 9.03 - CLASS_1[frequency_hz][1] == pytest.approx(expected_db, abs=1.0)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 48_000])
def test_levels_match_phonometry(rate_hz):
    from benchmarks.levels import phonometry_levels

    samples = changing_noise(rate_hz)
    [levels] = measure(samples, rate_hz)
    expected = phonometry_levels(samples, rate_hz)
    assert {name: getattr(levels, name) for name in expected} == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_the_size_of_the_blocks_changes_nothing(seed):
    samples, meter = changing_noise(16_000, seed), SoundLevelMeter(16_000, every_s=2)
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=40))
    found = [row for block in np.split(samples, cuts) for row in meter.feed(block)] + meter.finish()
    np.testing.assert_allclose([row[:8] for row in found], [row[:8] for row in measure(samples, 16_000, 2)], atol=0.02)


def test_merged_intervals_are_as_if_measured_whole():
    samples = changing_noise(16_000)
    np.testing.assert_allclose(merge(measure(samples, 16_000, 1))[:8], measure(samples, 16_000)[0][:8], atol=0.1)


@pytest.mark.parametrize(
    "change",
    [lambda sound: sound + 0.2, lambda sound: np.column_stack([0 * sound, sound]), sounds.pcm],
    ids=["a DC offset", "a dead channel", "16 bits"],
)
def test_what_changes_no_level(change):
    samples = changing_noise(16_000)
    np.testing.assert_allclose(measure(change(samples), 16_000)[0][:8], measure(samples, 16_000)[0][:8], atol=0.1)
