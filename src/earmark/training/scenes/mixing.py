"""How scenes are mixed. Each field is a probability unless it names a unit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mixing:
    # What a scene holds
    second_sound: float = 0.4
    second_sound_db: tuple[float, float] = (-12, 12)
    background: float = 0.5
    background_db: tuple[float, float] = (-30, -6)
    partial_sound: float = 0.3
    """The sound starts or ends inside the scene."""
    excerpt: float = 0.1
    """Only a second or so of the clip is used, as if the file were that short."""

    # What happens to each sound
    equaliser_db: float = 9.0
    room: float = 0.25
    smear: float = 0.15

    # What happens to the whole scene on its way to a file
    noise_floor: float = 0.35
    hiss_or_hum: float = 0.25
    low_pass: float = 0.15
    automatic_gain: float = 0.05
    noise_gate: float = 0.04
    dropouts: float = 0.06
    clipping: float = 0.04
    a_law: float = 0.05
    level_dbfs: tuple[float, float] = (-75, -12)
    rounding: float = 0.6
    """To 16 bits."""
