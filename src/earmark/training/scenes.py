"""How `compact` is taught: clips are mixed into small scenes, so it is known what sounds when, and how clearly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.audio.blocks import Floats, from_array
from earmark.audio.frontend import FLOOR_POWER, band_edges_hz, log_mel
from earmark.data.clips import slice_weights
from earmark.data.features import Features, Indices
from earmark.model.spec import OTHER
from earmark.training import effects
from earmark.training.compact import WINDOWING
from earmark.training.effects import chance, to_power, uniform
from earmark.training.loop import Batch, Lesson
from earmark.training.network import Network

_FRAMES = WINDOWING.window_frames
_STEP_CENTRES = slice(WINDOWING.embedding_frames // 2, _FRAMES - WINDOWING.embedding_frames // 2, WINDOWING.step_frames)
_ACTIVE_RANGE_DB = 22  # a clip's sound is on while it is this close to the clip's loudest frame


@dataclass(frozen=True)
class Mixing:
    """Each field is a probability per patch unless it names a unit."""

    steps_per_epoch: int = 100
    other_share: float | None = None
    """By default, the share that `other` has among the clips, up to a quarter."""
    second_sound: float = 0.5
    background: float = 0.5
    partial_sound: float = 0.3
    """The sound starts or ends inside the patch."""
    noise_floor: float = 0.5
    reverberation: float = 0.15
    low_pass: float = 0.12
    stretch_ratio: float = 0.15
    shift_bands: float = 1.4
    equaliser_db: float = 11.0
    equaliser_knots: int = 14
    gain_db: float = 22.0
    clear_share: float = 0.2
    """A sound with this share of the scene counts as fully present."""
    presence_weight: float = 1.0
    """Of judging each class alone, against ranking the classes."""


@dataclass(frozen=True)
class _Sounds:
    power: Tensor
    active: Tensor
    classes: Tensor
    gain: Tensor
    """What `power` must be multiplied by to be as loud as recorded."""


class Scenes(Lesson):
    def __init__(
        self,
        features: Features,
        indices: Indices,
        labels: Sequence[str],
        batch_size: int,
        mixing: Mixing,
    ) -> None:
        super().__init__()
        self.steps_per_epoch = mixing.steps_per_epoch
        self._features, self._indices, self._batch_size, self._mixing = features, indices, batch_size, mixing
        self._class_count = len(labels)
        clips = [features.clips[index] for index in indices]
        numbers = {label: number for number, label in enumerate([*labels, OTHER])}
        self._classes = np.array([numbers[clip.label] for clip in clips])
        self._peaks = np.array([(10 ** (features.of(index) / 10)).sum(axis=1).max() for index in indices], np.float32)

        weights = slice_weights(clips) * [clip.weight for clip in clips]
        weights *= np.sqrt(np.maximum(1, features.lengths[indices] / (2 * _FRAMES)))  # long clips are drawn more
        is_other = self._classes == len(labels)
        other_weights, class_weights = weights * is_other, weights * ~is_other
        class_weights /= np.sqrt(np.bincount(self._classes, weights)[self._classes])
        other_share = mixing.other_share or min(0.25, float(is_other.mean()))
        self._background_odds = np.cumsum(other_weights / other_weights.sum())
        self._foreground_odds = (
            other_share * self._background_odds + (1 - other_share) * np.cumsum(class_weights) / class_weights.sum()
        )

        front_end = features.front_end
        hiss = np.random.default_rng(0).standard_normal(front_end.hop_samples * 2000)
        hiss_power = to_power(torch.from_numpy(log_mel(front_end, from_array(hiss, front_end.sample_rate))))
        self._hiss = hiss_power / hiss_power.mean()
        self._centres_hz = torch.from_numpy(band_edges_hz(front_end)[1:-1])

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(self.steps_per_epoch):
            yield self.batch(rng)

    def batch(self, rng: np.random.Generator) -> Batch:
        count, mixing = self._batch_size, self._mixing
        first = self._draw(rng, self._foreground_odds, count, mixing.partial_sound)
        layers = [(torch.arange(count), first, torch.ones(count, 1, 1))]
        for odds, share, partial, (low_db, high_db) in (
            (self._foreground_odds, mixing.second_sound, mixing.partial_sound, (-12, 12)),
            (self._background_odds, mixing.background, 0, (-30, -6)),
        ):
            if chosen_count := round(share * count):
                patches = torch.from_numpy(rng.permutation(count)[:chosen_count])
                gain = to_power(uniform(rng, low_db, high_db, chosen_count))
                layers.append((patches, self._draw(rng, odds, chosen_count, partial), gain))
        scene = torch.zeros_like(first.power)
        for patches, sounds, gain in layers:
            scene.index_add_(0, patches, sounds.power * gain)

        heard = torch.zeros(count, self._class_count + 1, _FRAMES)
        shares = torch.zeros(count, self._class_count + 1)
        for patches, sounds, gain in layers:
            own, whole = sounds.power * gain, scene[patches] + 1e-20
            # A tone stands out by its power and a hiss by the bands that it fills.
            share_by_frame = ((own.sum(2) / whole.sum(2)) + (own / whole).mean(2)) / 2
            active_share = share_by_frame * sounds.active
            heard[patches, sounds.classes] += active_share
            shares[patches, sounds.classes] += active_share.sum(1) / sounds.active.sum(1).clamp(min=4)
        moments = functional.max_pool1d(heard[:, :-1], WINDOWING.step_frames + 1, 1, WINDOWING.step_frames // 2)
        moment_targets = (moments[:, :, _STEP_CENTRES] / mixing.clear_share).clamp(max=1)

        # Rebuilt and heavily compressed clips have a flat floor. If `other` had one less often, it would be a cue.
        is_other = (first.classes == self._class_count)[:, None, None]
        floored = chance(rng, torch.where(is_other, mixing.noise_floor**0.5, mixing.noise_floor), count)
        hiss = self._hiss[
            torch.from_numpy(rng.integers(len(self._hiss) - _FRAMES, size=(count, 1))) + torch.arange(_FRAMES)
        ]
        scene += hiss * (scene.amax((1, 2), keepdim=True) * to_power(uniform(rng, -50, -36, count)) * floored)
        scene = effects.reverberate(scene, rng, mixing.reverberation, self._features.front_end.hop_s)
        scene = effects.low_pass(scene, rng, mixing.low_pass, self._centres_hz)
        scene *= first.gain * to_power(uniform(rng, -mixing.gain_db, mixing.gain_db, count))
        frames_db = scene.clamp_(min=FLOOR_POWER).log_().mul_(4.3429448)
        return frames_db[:, None], shares[:, :-1], moment_targets

    def loss(self, network: Network, batch: Batch) -> Tensor:
        frames_db, shares, moment_targets = batch
        window, moment = network(frames_db)
        window, presence = window[:, :, 0, 0], functional.binary_cross_entropy_with_logits
        # Ranking the classes against each other learns faster than judging each alone, and does not hinder that.
        loss, weight = functional.cross_entropy(window, shares, reduction="sum"), self._mixing.presence_weight
        loss = loss + weight * presence(window, (shares / self._mixing.clear_share).clamp(max=1), reduction="sum")
        loss = loss + 0.6 * weight * presence(moment[..., 0], moment_targets, reduction="sum") / moment.shape[2]
        return torch.div(loss, len(window))

    def _draw(self, rng: np.random.Generator, cumulative_odds: Floats, count: int, partial_share: float) -> _Sounds:
        """Cut a patch from each of `count` clips, scaled so that each clip's loudest frame has a power of 1."""
        mixing = self._mixing
        picks = np.searchsorted(cumulative_odds, rng.random(count) * cumulative_odds[-1], side="right")
        indices = self._indices[picks]
        lengths = self._features.lengths[indices][:, None]
        speed = (1 + mixing.stretch_ratio) ** rng.uniform(-1, 1, (count, 1))
        spare = lengths - _FRAMES * speed
        start = rng.random((count, 1)) * np.where(spare > 0, spare, lengths)
        # A partial sound sticks out of the patch, or lies inside it once if it is short. Others repeat to fill it.
        partial = rng.random((count, 1)) < np.where(spare > 0, partial_share, 2 * partial_share)
        overlap = np.minimum(lengths, 24)
        earliest = overlap - _FRAMES * speed
        start = np.where(partial, earliest + rng.random((count, 1)) * (lengths - overlap - earliest), start)
        positions = np.floor(start + speed * np.arange(_FRAMES)).astype(np.int64)
        sounding = torch.from_numpy(~partial | ((positions >= 0) & (positions < lengths)))
        positions %= lengths

        frames_db = torch.from_numpy(self._features.rows()[self._features.offsets[indices][:, None] + positions])
        peaks = torch.from_numpy(self._peaks[picks])[:, None, None]
        power = to_power(frames_db.float()) * (sounding[:, :, None] / peaks)
        active = power.sum(2) > 10 ** (-_ACTIVE_RANGE_DB / 10)
        power = effects.equalise(
            effects.shift_bands(power, rng, mixing.shift_bands), rng, mixing.equaliser_db, mixing.equaliser_knots
        )
        return _Sounds(power, active, torch.from_numpy(self._classes[picks]), peaks)
