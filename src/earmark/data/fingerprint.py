"""A 256-bit fingerprint of how a clip sounds, which outlasts a codec, another sample rate and a change of gain.

It is a SimHash of the spectrogram's changes from frame to frame and band to band (the cells of Haitsma and Kalker's
fingerprint). Model files keep these, so no constant here may change.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.audio.frontend import FrontEnd, band_edges_hz, to_power

FINGERPRINT_BYTES = 32
_RANGE_HZ = (100, 3_400)  # what even a copy at 8 kHz holds
_BANDS = 13
_DEPTH_DB = 35  # a codec puts its own noise in what is fainter
_PERIOD_ROWS = 64
_SAME_BITS = 72  # unrelated clips differ in 128 bits, give or take 9
_MIN_CELLS = 60


def fingerprint(front_end: FrontEnd, frames_db: Floats) -> bytes | None:
    """None for a clip too short or too plain to be told from others."""
    power = to_power(frames_db[1:-2]) @ _band_sums(front_end)
    if len(power) < 6:
        return None
    power = (power[:-3] + 2 * (power[1:-2] + power[2:-1]) + power[3:])[::2]
    level = np.log(power + power.max() * np.float32(10 ** (-_DEPTH_DB / 10)))
    cells = np.diff(np.diff(level, axis=0), axis=1).clip(-1, 1)
    if np.count_nonzero(np.abs(cells) > 0.05) < _MIN_CELLS:
        return None
    # A longer clip wraps around, so that all of it counts.
    wrapped = np.bincount(np.arange(cells.size) % _directions().shape[1], cells.ravel()).astype(np.float32)
    return np.packbits(np.einsum("bc,c", _directions()[:, : len(wrapped)], wrapped) > 0).tobytes()


class Fingerprints:
    def __init__(self, joined: bytes) -> None:
        self._words = np.frombuffer(joined, np.uint64).reshape(-1, FINGERPRINT_BYTES // 8).T.copy()

    def __len__(self) -> int:
        return self._words.shape[1]

    def distances(self, one: bytes) -> NDArray[np.uint16]:
        """In how many bits each differs from `one`."""
        bits = np.bitwise_count(self._words ^ np.frombuffer(one, np.uint64)[:, None])
        return np.asarray(bits.sum(axis=0, dtype=np.uint16))

    def __contains__(self, one: bytes | None) -> bool:
        return one is not None and bool((self.distances(one) <= _SAME_BITS).any())


@cache
def _band_sums(front_end: FrontEnd) -> Floats:
    centres_hz = band_edges_hz(front_end)[1:-1]
    used = np.flatnonzero((centres_hz > _RANGE_HZ[0]) & (centres_hz < _RANGE_HZ[1]))
    sums = np.zeros((front_end.mel_bands, _BANDS), np.float32)
    for band, members in enumerate(np.array_split(used, _BANDS)):
        sums[members, band] = 1
    return sums


@cache
def _directions() -> Floats:
    """Random signs that no release of NumPy can change."""
    cells = _PERIOD_ROWS * (_BANDS - 1)
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"earmark").digest(FINGERPRINT_BYTES * cells), np.uint8))
    return np.asarray(bits.reshape(-1, cells) * np.float32(2) - 1, np.float32)
