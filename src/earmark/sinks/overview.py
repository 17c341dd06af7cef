"""A coarse spectrogram of a recording, kept in the store so that the page can draw days without reading them."""

import math
import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.audio.frontend import STREAMING_FRONT_END, FrontEnd, band_edges_hz, band_power_weights

OVERVIEW_BANDS = 32
_COLUMN_S = 3.0
_HEADER = struct.Struct("<d")  # a column's exact length in seconds

Shades = NDArray[np.uint8]
"""(columns, bands). 255 is a band at 0 dBFS, and each step down is half a decibel."""


def to_shades(front_end: FrontEnd, frames_db: Floats) -> Shades:
    bands_dbfs = frames_db + 10 * np.log10(band_power_weights(front_end))
    return np.asarray((2 * bands_dbfs + 255).round().clip(0, 255), np.uint8)


class Overview:
    """Keeps the loudest value of each band in each column, so that no short sound is lost."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._frames_per_column = round(_COLUMN_S / front_end.hop_s)
        # Whatever the model's front end, the bands are those that the page's scale names.
        centres_hz, edges_hz = band_edges_hz(front_end)[1:-1], band_edges_hz(STREAMING_FRONT_END)
        self._bands = int(np.searchsorted(centres_hz, edges_hz[-1]))
        lowest_hz = ((edges_hz[:-2] + edges_hz[1:-1]) / 2)[:: STREAMING_FRONT_END.mel_bands // OVERVIEW_BANDS]
        self._first_bands = np.searchsorted(centres_hz, lowest_hz).clip(max=self._bands - 1)
        self._held = np.empty((0, front_end.mel_bands), np.float32)
        self._columns = bytearray(_HEADER.pack(self._frames_per_column * front_end.hop_s))

    def feed(self, frames_db: Floats) -> None:
        frames_db = np.concatenate([self._held, frames_db])
        whole = len(frames_db) - len(frames_db) % self._frames_per_column
        self._columns += self._reduced(frames_db[:whole], self._frames_per_column)
        self._held = frames_db[whole:]

    def to_bytes(self, heard: Sequence[tuple[float, float]] = ()) -> bytes:
        """If audio was missing, `heard` gives the spans that the frames came from, and the columns between are 0."""
        joined = bytes(self._columns) + self._reduced(self._held, len(self._held))
        if not heard or (len(heard) == 1 and heard[0][0] == 0):
            return joined
        column_s, columns = read_overview(joined)
        placed, earlier_s = np.zeros((math.ceil(heard[-1][1] / column_s), OVERVIEW_BANDS), np.uint8), 0.0
        for onset, offset in heard if len(columns) else ():
            for column in range(int(onset / column_s), math.ceil(offset / column_s)):
                edges_s = max(column * column_s, onset), min((column + 1) * column_s, offset)
                first, last = (min(int((at - onset + earlier_s) / column_s), len(columns) - 1) for at in edges_s)
                np.maximum(placed[column], columns[first : last + 1].max(axis=0), out=placed[column])
            earlier_s += offset - onset
        return joined[: _HEADER.size] + placed.tobytes()

    def _reduced(self, frames_db: Floats, frames_per_column: int) -> bytes:
        if len(frames_db) == 0:
            return b""
        bands = self._front_end.mel_bands
        shades = to_shades(self._front_end, frames_db.reshape(-1, frames_per_column, bands).max(axis=1))
        return np.maximum.reduceat(shades[:, : self._bands], self._first_bands, axis=1).tobytes()


def read_overview(stored: bytes) -> tuple[float, Shades]:
    """The length of a column in seconds, and the columns."""
    return _HEADER.unpack_from(stored)[0], np.frombuffer(stored, np.uint8, offset=_HEADER.size).reshape(
        -1, OVERVIEW_BANDS
    )
