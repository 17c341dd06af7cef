"""A coarse spectrogram of a recording, kept in the store so that the page can draw days without reading them."""

import struct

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

    def to_bytes(self) -> bytes:
        return bytes(self._columns) + self._reduced(self._held, len(self._held))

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
