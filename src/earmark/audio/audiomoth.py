"""An AudioMoth that records only when triggered writes a marker in place of each stretch that it skips.

A marker is 256 samples. The first 32 are the bits of a count as 1 and -1, lowest first, and the rest are 0. It stands
for that many times its own length.
"""

import re
from collections.abc import Iterator

import numpy as np

from earmark.audio.blocks import MissingAudio, Piece, Samples

_MARKER_SAMPLES = 256
_COUNT_BITS = 32
_MARKER_END = np.array([-1] + [0] * (_MARKER_SAMPLES - _COUNT_BITS), np.int16).tobytes()


def is_triggered(name: str, comment: str) -> bool:
    return bool(re.search(r"\d{6}T\.\w+$", name) or re.search(r"AudioMoth.*(threshold|trigger)", comment))


def expand_markers(pieces: Iterator[Piece], sample_rate: float) -> Iterator[Piece]:
    held: Samples = np.empty((0, 1), np.int16)  # a marker may straddle two blocks
    for piece in pieces:
        if isinstance(piece, MissingAudio) or piece.dtype != np.int16 or piece.shape[1] != 1:
            yield from (held, piece)
            held = held[:0]
            continue
        samples, done = np.concatenate([held, piece]), 0
        for first, count in _markers(samples[:, 0]):
            yield from (samples[done:first], MissingAudio(count * _MARKER_SAMPLES / sample_rate))
            done = first + _MARKER_SAMPLES
        held_from = max(done, len(samples) - _MARKER_SAMPLES)
        yield samples[done:held_from]
        held = samples[held_from:]
    yield held


def _markers(samples: Samples) -> Iterator[tuple[int, int]]:
    """The first sample and the count of each."""
    data, at = samples.tobytes(), 0
    while (at := data.find(_MARKER_END, at + 1)) > 0:
        first = at // 2 + 1 - _COUNT_BITS
        bits = samples[max(0, first) : first + _COUNT_BITS]
        if at % 2 == 0 and first >= 0 and (np.abs(bits) == 1).all() and bits.max() == 1:
            yield first, int.from_bytes(np.packbits(bits == 1, bitorder="little").tobytes(), "little")
