"""Test scenes with known events: clips laid over ambience, 6 to 30 dB above it, up to three at once."""

from dataclasses import dataclass

import numpy as np

from earmark.audio.frontend import resampled_blocks
from earmark.data.annotations import Annotation
from earmark.data.clips import Clip
from earmark.training.architectures import ARCHITECTURES

RATE_HZ = 16_000
_SCENE_S = 30
_EVENTS_PER_SCENE = 8
_MOST_AT_ONCE = 3
_AMBIENCE_RMS = 10 ** (-50 / 20)
_CELL_SAMPLES = 160


@dataclass(frozen=True)
class Scene:
    samples: np.ndarray
    events: list[Annotation]


def samples_of(clip: Clip) -> np.ndarray:
    with clip.open() as audio:
        return np.concatenate(list(resampled_blocks(ARCHITECTURES["compact"].front_end, audio)), axis=1).mean(axis=0)


def rms(samples: np.ndarray) -> float:
    return max(1e-9, float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))))


def in_a_room(samples: np.ndarray, rng: np.random.Generator, decay_s: float, direct_db: float) -> np.ndarray:
    """The echo is noise that falls 60 dB in `decay_s`, and the direct sound is `direct_db` above it."""
    time_s = np.arange(int(decay_s * RATE_HZ)) / RATE_HZ
    response = rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / decay_s)
    response /= np.linalg.norm(response)
    response[0] = 10 ** (direct_db / 20)
    size = 2 ** (len(samples) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]


def trimmed(samples: np.ndarray) -> np.ndarray:
    """From the first 10 ms within 20 dB of the loudest to the last, so that the label starts where the sound does."""
    power = np.square(samples[: len(samples) // _CELL_SAMPLES * _CELL_SAMPLES]).reshape(-1, _CELL_SAMPLES).sum(axis=1)
    loud = np.flatnonzero(power >= power.max() / 100)
    return samples[loud[0] * _CELL_SAMPLES : (loud[-1] + 1) * _CELL_SAMPLES]


def make_scenes(clips: list[Clip], ambiences: list[Clip], count: int) -> list[Scene]:
    """Each event's class is drawn evenly, then one of its clips. A class never overlaps itself."""
    rng, labels, scenes = np.random.default_rng(0), sorted({clip.label for clip in clips}), []
    backgrounds = [samples_of(clip) for clip in ambiences]
    for number in range(count):
        background = backgrounds[number % len(backgrounds)]
        samples = np.resize(np.roll(background, rng.integers(len(background))), _SCENE_S * RATE_HZ)
        samples *= _AMBIENCE_RMS / rms(samples)
        events: list[Annotation] = []
        while len(events) < _EVENTS_PER_SCENE:
            label = labels[rng.integers(len(labels))]
            sound = trimmed(samples_of(rng.choice([clip for clip in clips if clip.label == label])))
            start = int(rng.integers(len(samples) - len(sound)))
            event = Annotation(start / RATE_HZ, (start + len(sound)) / RATE_HZ, label)
            overlapping = [other.label for other in events if other.onset < event.offset and event.onset < other.offset]
            if len(overlapping) < _MOST_AT_ONCE and label not in overlapping:
                samples[start : start + len(sound)] += (
                    sound * _AMBIENCE_RMS / rms(sound) * 10 ** (rng.uniform(6, 30) / 20)
                )
                events.append(event)
        scenes.append(Scene(samples, events))
    return scenes
