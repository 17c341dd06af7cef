"""Which clips are drawn for a scene, and which of their samples."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.data.clips import Clip, slice_weights
from earmark.data.features import Features, Indices
from earmark.model.spec import OTHER
from earmark.training.scenes.mixing import Mixing

Odds = NDArray[np.float64]

ACTIVE_SHARE = 10 ** (-22 / 10)
"""A clip's sound is on while its power is at least this share of the clip's highest."""
_USUAL_HOPS = 172  # 4 s
_EXCERPT_HOPS = (22, 70)
_LEAST_OVERLAP_HOPS = 24


def clip_odds(clips: Sequence[Clip], lengths: Indices) -> Odds:
    """Long clips are drawn more and the slices of one recording less, each by a square root."""
    odds = slice_weights(clips) * [clip.weight for clip in clips] * np.sqrt(np.maximum(1, lengths / _USUAL_HOPS))
    return np.asarray(odds / odds.sum())


def balanced(odds: Odds, clips: Sequence[Clip], other_share: float) -> Odds:
    """`other` gets its share, and small classes make up half of what they lack, on a logarithmic scale."""
    names, classes = np.unique([clip.label for clip in clips], return_inverse=True)
    is_other = names[classes] == OTHER
    odds = odds / np.sqrt(np.bincount(classes, odds)[classes])
    odds *= np.where(is_other, other_share, 1 - other_share) / np.bincount(is_other, odds)[is_other.astype(int)]
    return np.asarray(odds / odds.sum())


class Sampler:
    """Draws from the clips of `waveforms`. A clip whose odds are 0 is never read."""

    def __init__(self, waveforms: Features, odds: Odds, background_odds: Odds) -> None:
        self.waveforms, self.odds, self.background_odds = waveforms, odds, background_odds
        self._cumulative = {False: np.cumsum(odds), True: np.cumsum(background_odds)}
        self._rows = waveforms.rows()
        self._loudness: dict[int, tuple[float, Indices]] = {}

    def pick(self, rng: np.random.Generator, *, background: bool) -> int:
        cumulative = self._cumulative[background]
        return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right"))

    def cut(self, index: int, rng: np.random.Generator, sample_count: int, mixing: Mixing, *, partial: bool) -> Floats:
        """A piece around a moment at which the clip sounds, scaled so that the clip's loudest hop has a power of 1."""
        hops = self._rows[self.waveforms.offsets[index] :][: self.waveforms.lengths[index]]
        peak_power, active_hops = self._measure(index, hops)
        hop_samples, centre = hops.shape[1], int(rng.choice(active_hops))
        if rng.random() < mixing.excerpt:
            length = int(rng.integers(*_EXCERPT_HOPS))
            first = max(0, centre - int(rng.integers(length)))
            hops, centre = hops[first : first + length], centre - first
        samples = hops.ravel()
        spare = len(samples) - sample_count
        start = centre * hop_samples - int(sample_count * rng.uniform(0.1, 0.85))
        if spare > 0:
            start = min(max(start, 0), spare)
        first, end = max(start, 0), min(start + sample_count, len(samples))
        # A short clip is repeated or mirrored to fill the piece, as a model does it, or else sounds once.
        filling: Literal["wrap", "symmetric", "constant"] = "wrap" if rng.random() < 0.65 else "symmetric"
        if partial or (spare < 0 and rng.random() < mixing.partial_sound):
            filling = "constant"
            if spare > 0:
                first, end = self._entering_or_leaving(rng, first, end, centre * hop_samples, hop_samples)
        piece = samples[first:end].astype(np.float32) / np.float32(np.sqrt(peak_power))
        return np.pad(piece, (first - start, start + sample_count - end), filling)

    @staticmethod
    def _entering_or_leaving(rng: np.random.Generator, first: int, end: int, centre: int, hop: int) -> tuple[int, int]:
        least = _LEAST_OVERLAP_HOPS * hop
        if rng.random() < 0.5:
            return int(rng.integers(first, max(first, min(centre, end - least)) + 1)), end
        return first, int(rng.integers(min(end, max(centre + hop, first + least)), end + 1))

    def _measure(self, index: int, hops: NDArray[np.float16]) -> tuple[float, Indices]:
        if index not in self._loudness:
            power = hops.astype(np.float32).var(axis=1) + 1e-14
            self._loudness[index] = float(power.max()), np.flatnonzero(power >= power.max() * ACTIVE_SHARE)
        return self._loudness[index]
