"""The first half of a stream: resampling, and what becomes of missing audio. It may run on another thread."""

from typing import NamedTuple

import numpy as np

from earmark.audio.blocks import Floats, MissingAudio, Piece, Samples, to_block
from earmark.audio.frontend import FrontEnd, Resampler

LONGEST_BRIDGED_GAP_S = 1.0
"""The audio on both sides of a shorter gap is joined, so that a few lost packets do not split an event in two."""
_SEAM_S = 0.02


class Resampled(NamedTuple):
    block: Samples | None
    """As it came. None ends a stretch of unbroken audio."""
    samples: Floats
    gap_s: float = 0.0
    """The time that is missing before the block."""


class Intake:
    def __init__(self, front_end: FrontEnd, sample_rate: float) -> None:
        self._front_end, self._sample_rate = front_end, sample_rate
        self._resampler = Resampler(front_end, sample_rate)
        self._latest: Samples | None = None
        self._gap_s = 0.0

    def take(self, piece: Piece) -> list[Resampled]:
        if isinstance(piece, MissingAudio):
            self._gap_s += piece.duration_s
            return self.finish() if self._gap_s > LONGEST_BRIDGED_GAP_S else []
        heard = self._joined(piece, self._latest) if self._gap_s and self._latest is not None else piece
        resampled = Resampled(piece, self._resampler.feed(heard), self._gap_s)
        self._latest, self._gap_s = heard[-1:], 0.0
        return [resampled]

    def finish(self) -> list[Resampled]:
        if self._latest is None:
            return []
        rest = self._resampler.finish()
        self._resampler, self._latest = Resampler(self._front_end, self._sample_rate), None
        return [Resampled(None, rest)]

    def _joined(self, block: Samples, latest: Samples) -> Samples:
        """A jump at the seam would sound like a bang, so the block starts where the last one ended and eases back."""
        if block.shape[1] != latest.shape[1]:
            return block  # the resampler refuses it
        count = min(len(block), round(_SEAM_S * self._sample_rate))
        easing = np.cos(np.linspace(0, np.pi / 2, count))[:, None] ** 2
        opening = to_block(block[:count]) + (to_block(latest) - to_block(block[:1])) * easing
        if block.dtype == np.int16:
            opening = (opening * 2**15).round().clip(-(2**15), 2**15 - 1)
        return np.concatenate([opening.astype(block.dtype), block[count:]])
