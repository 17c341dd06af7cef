"""Recordings with known events, to tune and test detection: clips laid over ambience, 6 to 30 dB above it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.blocks import Floats
from earmark.audio.frontend import FrontEnd, resampled_blocks
from earmark.data.annotations import Annotation
from earmark.data.clips import Clip
from earmark.data.generated import RATE_HZ, amplitude, rms

_READING = FrontEnd(RATE_HZ, 512, 372, 64)
_LENGTH_S, _LONGEST_EVENT_S = 30, 10
_EVENT_COUNT, _MOST_AT_ONCE, _MOST_DRAWS = 8, 3, 100
_AMBIENCE_RMS = amplitude(-50)
_CELL_SAMPLES = 160


@dataclass(frozen=True)
class Soundscape:
    samples: Floats
    events: list[Annotation]


def samples_of(clip: Clip) -> Floats:
    """At 16 kHz, in one channel."""
    with clip.open_span() as audio:
        return np.asarray(np.concatenate(list(resampled_blocks(_READING, audio)), axis=1).mean(axis=0))


def make_soundscapes(clips: Sequence[Clip], ambiences: Sequence[Clip], count: int) -> list[Soundscape]:
    """Each event's class is drawn evenly, then one of its clips. A class never overlaps itself."""
    rng, labels, soundscapes = np.random.default_rng(0), sorted({clip.label for clip in clips}), []
    by_label = {label: [clip for clip in clips if clip.label == label] for label in labels}
    backgrounds = [samples_of(clip) for clip in ambiences[:count]]
    for number in range(count):
        background = backgrounds[number % len(backgrounds)]
        samples = np.resize(np.roll(background, rng.integers(len(background))), _LENGTH_S * RATE_HZ)
        samples *= _AMBIENCE_RMS / rms(samples)
        events: list[Annotation] = []
        for _ in range(_MOST_DRAWS):
            label = labels[rng.integers(len(labels))]
            sound = _trimmed(samples_of(by_label[label][rng.choice(len(by_label[label]))]))
            start = int(rng.integers(len(samples) - len(sound)))
            event = Annotation(start / RATE_HZ, (start + len(sound)) / RATE_HZ, label)
            overlapping = [other.label for other in events if other.onset < event.offset and event.onset < other.offset]
            if len(overlapping) < _MOST_AT_ONCE and label not in overlapping:
                samples[start : start + len(sound)] += (
                    sound * _AMBIENCE_RMS / rms(sound) * amplitude(rng.uniform(6, 30))
                )
                events.append(event)
            if len(events) == _EVENT_COUNT:
                break
        soundscapes.append(Soundscape(samples, events))
    return soundscapes


def _trimmed(samples: Floats) -> Floats:
    """From the first 10 ms within 20 dB of the loudest to the last, so that the label starts where the sound does."""
    cells = np.resize(samples, (max(1, len(samples) // _CELL_SAMPLES), _CELL_SAMPLES))
    power = np.square(cells).sum(axis=1)
    loud = np.flatnonzero(power >= power.max() / 100)
    return np.asarray(cells[loud[0] : loud[-1] + 1].ravel()[: _LONGEST_EVENT_S * RATE_HZ])
