"""Write a made-up night of a recorder by a street, for `make demo`: python -m scripts.make_street FOLDER"""

import shutil
import sys
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

from scripts.make_scene import RATE_HZ, coloured, horn, shot, siren

TAKE_S = 120
FIRST_DAY = datetime(2026, 9, 7)

Sound = Callable[[np.random.Generator], np.ndarray]
MADE_UP: list[Sound] = [
    lambda rng: siren(rng.uniform(6, 14), rng, period_s=rng.choice([0.35, 3.5])),
    lambda rng: horn(rng.uniform(0.8, 2), rng),
    shot,
]


def take(sounds: Sequence[Sound], rng: np.random.Generator) -> np.ndarray:
    """The hum of a street, and these sounds one after another."""
    samples = coloured(rng.standard_normal(TAKE_S * RATE_HZ), 20, 0.5) * 0.01
    for slot, sound in zip(np.array_split(samples, max(1, len(sounds))), sounds, strict=False):
        made = sound(rng)[: len(slot)]
        slot[rng.integers(len(slot) - len(made) + 1) :][: len(made)] += rng.uniform(0.15, 0.5) * made
    return samples


def write_street(folder: Path, days: int, hours: range, scenes: Sequence[Sequence[Sound]]) -> None:
    """Each file is a link to one of a few takes, so that hours of audio need little of the disk."""
    rng = np.random.default_rng(0)
    shutil.rmtree(takes := folder.with_name(f".{folder.name}-takes"), ignore_errors=True)
    for made in (takes, folder):
        made.mkdir(parents=True, exist_ok=True)
    for number, sounds in enumerate([[], *scenes]):
        soundfile.write(takes / f"{number}.wav", take(sounds, rng), RATE_HZ)
    for day in range(days):
        for hour in hours:
            busy, usual = rng.uniform() ** 4, rng.integers(1, len(scenes) + 1)
            for second in range(0, 3600, TAKE_S):
                number = rng.choice([usual, usual, rng.integers(1, len(scenes) + 1)]) if rng.uniform() < busy else 0
                path = folder / f"{FIRST_DAY + timedelta(days=day, hours=hour, seconds=second):%Y%m%d_%H%M%S}.wav"
                path.unlink(missing_ok=True)
                path.hardlink_to(takes / f"{number}.wav")
    shutil.rmtree(takes)


if __name__ == "__main__":
    sirens, horns, shots = MADE_UP
    write_street(Path(sys.argv[1]), 1, range(20, 28), [[sirens, horns], [horns, horns], [sirens], [shots, sirens]])
