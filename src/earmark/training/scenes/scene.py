"""Mixing one scene, and measuring how clearly each of its sounds is heard."""

from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.audio.frontend import Framer, FrontEnd, band_power_weights, mel_bank, to_power
from earmark.data.features import Indices
from earmark.data.generated import amplitude, rms
from earmark.training.compact import WINDOWING
from earmark.training.scenes import transforms
from earmark.training.scenes.mixing import Mixing
from earmark.training.scenes.sampling import ACTIVE_SHARE, Sampler

MOST_SOUNDS = 3
STEPS = 7
_SCENE_SAMPLES = 36_864
_SOURCE_SAMPLES = (32_768, 33_792, 34_560, 35_840, 36_864, 36_864, 38_400, 39_424, 40_960, 41_472)
"""Speeds from -11% to +12%, at sizes whose FFT is quick."""
_WINDOW = slice(3, 3 + WINDOWING.window_frames)
_FIRST_STEP_FRAME = 18
_LEAST_ACTIVE_FRAMES = 4


@dataclass(frozen=True)
class Scene:
    frames: Floats
    """One window in decibels, with the faults of the recording."""
    samples: Floats
    """The mix without those faults, for a teacher."""
    clips: Indices
    """The clip behind each sound, and -1 for a sound that the scene lacks."""
    window_shares: Floats
    """Each sound's share of the scene while it sounds."""
    step_shares: Floats
    """(sounds, steps)"""


def make_scene(sampler: Sampler, mixing: Mixing, rng: np.random.Generator) -> Scene:
    front_end = sampler.waveforms.front_end
    clips = np.full(MOST_SOUNDS, -1)
    powers = np.zeros((MOST_SOUNDS, WINDOWING.window_frames, front_end.mel_bands), np.float32)
    active = np.zeros(powers.shape[:2], bool)
    samples = np.zeros(_SCENE_SAMPLES, np.float32)
    layers = (
        (1.0, (0.0, 0.0)),
        (mixing.second_sound, mixing.second_sound_db),
        (mixing.background, mixing.background_db),
    )
    for layer, (probability, gains_db) in enumerate(layers):
        if rng.random() < probability:
            is_background = layer == MOST_SOUNDS - 1
            clips[layer] = sampler.pick(rng, background=is_background)
            partial = not is_background and rng.random() < mixing.partial_sound
            sound, gain = _sound(sampler, int(clips[layer]), mixing, rng, partial), amplitude(rng.uniform(*gains_db))
            power = to_power(_frames(front_end, sound))
            frame_power = power @ band_power_weights(front_end)
            active[layer] = frame_power > ACTIVE_SHARE * np.clip(frame_power.max(), 0.05, 2)
            powers[layer] = power * gain**2
            samples += sound * gain
    recorded = _record(samples, float(powers.sum(axis=0).max()), front_end, mixing, rng)
    return Scene(_frames(front_end, recorded), samples, clips, *_shares(powers, active))


def _sound(sampler: Sampler, clip: int, mixing: Mixing, rng: np.random.Generator, partial: bool) -> Floats:
    sound = sampler.cut(clip, rng, int(rng.choice(_SOURCE_SAMPLES)), mixing, partial=partial)
    sound = transforms.stretch_and_equalise(sound, rng, _SCENE_SAMPLES, mixing.equaliser_db)
    for probability, transform in ((mixing.room, transforms.room), (mixing.smear, transforms.smear)):
        if rng.random() < probability:
            sound = transform(sound, rng)
    return sound


def _record(samples: Floats, peak: float, front_end: FrontEnd, mixing: Mixing, rng: np.random.Generator) -> Floats:
    """What a microphone, a codec and a network do to a scene whose strongest cell has the power `peak`."""
    if rng.random() < mixing.noise_floor:
        # Rebuilt and heavily compressed clips have a flat floor. If only some classes had one, it would be a cue.
        white_cell_power = 0.375 * front_end.fft_size * float(mel_bank(front_end).sum(axis=1).mean())
        floor = amplitude(rng.uniform(-50, -36)) * (peak / white_cell_power) ** 0.5
        samples = samples + (rng.random(len(samples), np.float32) - 0.5) * (floor * 12**0.5)

    def at_a_level(samples: Floats, rng: np.random.Generator) -> Floats:
        # Few recordings are faint, so high levels are drawn more.
        gain = amplitude(rng.triangular(*mixing.level_dbfs, mixing.level_dbfs[1])) / rms(samples)
        return samples * min(gain, 1 / (float(np.abs(samples).max()) + 1e-9))

    for probability, transform in (
        (mixing.hiss_or_hum, transforms.hiss_or_hum),
        (mixing.automatic_gain, transforms.automatic_gain),
        (mixing.clipping, transforms.clipping),
        (mixing.low_pass, transforms.low_pass),
        (mixing.noise_gate, transforms.noise_gate),
        (1.0, at_a_level),
        (mixing.a_law, transforms.a_law),
        (mixing.dropouts, transforms.dropouts),
        (mixing.rounding, transforms.round_to_16_bits),
    ):
        if rng.random() < probability:
            samples = transform(samples, rng)
    return samples


def _frames(front_end: FrontEnd, samples: Floats) -> Floats:
    return Framer(front_end).feed(samples[None])[_WINDOW]


def _shares(powers: Floats, active: np.ndarray) -> tuple[Floats, Floats]:
    whole = powers.sum(axis=0) + np.float32(1e-20)
    # A tone stands out by its power and a hiss by the bands that it fills.
    by_frame = active * (powers.sum(axis=2) / whole.sum(axis=1) + (powers / whole).mean(axis=2)) / 2
    by_window = by_frame.sum(axis=1) / active.sum(axis=1).clip(min=_LEAST_ACTIVE_FRAMES)
    stepped = by_frame[:, _FIRST_STEP_FRAME:][:, : STEPS * WINDOWING.step_frames]
    return by_window.astype(np.float32), stepped.reshape(MOST_SOUNDS, STEPS, -1).max(axis=2)
