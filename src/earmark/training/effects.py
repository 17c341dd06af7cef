"""Changes to batches of mel power, as (batch, frames, bands). Each imitates something that happens to real sound."""

import numpy as np
import torch
from torch import Tensor


def uniform(rng: np.random.Generator, low: float, high: float, count: int) -> Tensor:
    """One number per patch, shaped to multiply a batch."""
    return torch.from_numpy(rng.uniform(low, high, (count, 1, 1)).astype(np.float32))


def chance(rng: np.random.Generator, probability: float | Tensor, count: int) -> Tensor:
    return uniform(rng, 0, 1, count) < probability


def to_power(decibels: Tensor) -> Tensor:
    return torch.exp(decibels * 0.23025851)


def shift_bands(power: Tensor, rng: np.random.Generator, most_bands: float) -> Tensor:
    """A higher or lower pitch, by whole bands."""
    count, _, bands = power.shape
    source = (torch.arange(bands) + uniform(rng, -most_bands, most_bands, count).round().long()).clamp(0, bands - 1)
    return power.gather(2, source.expand_as(power))


def equalise(power: Tensor, rng: np.random.Generator, most_db: float, knots: int) -> Tensor:
    """Another microphone or distance."""
    count, _, bands = power.shape
    knots_db = torch.from_numpy(rng.uniform(-most_db, most_db, (count, 1, knots)).astype(np.float32))
    return power * to_power(torch.nn.functional.interpolate(knots_db, bands, mode="linear", align_corners=True))


def reverberate(power: Tensor, rng: np.random.Generator, probability: float, hop_s: float) -> Tensor:
    """A room: each frame leaves a tail that falls 60 dB in 0.2 to 1.2 s."""
    count, frames, _ = power.shape
    chosen = chance(rng, probability, count).flatten().nonzero().flatten()
    lag = torch.arange(frames)[:, None] - torch.arange(frames)
    tail = to_power((-60 * hop_s * lag.clamp(min=0) / uniform(rng, 0.2, 1.2, len(chosen))).clamp(min=-120)) * (lag >= 0)
    wet = to_power(uniform(rng, -10, 10, len(chosen)))
    reverberant = tail @ power[chosen] / tail[:, -1:].sum(2, keepdim=True)
    return power.index_copy(0, chosen, (power[chosen] + wet * reverberant) / (1 + wet))


def low_pass(power: Tensor, rng: np.random.Generator, probability: float, centres_hz: Tensor) -> Tensor:
    """A low sample rate or bit rate. Half of the cuts are those of 8 kHz audio, the commonest case."""
    count = len(power)
    cut_hz = torch.where(chance(rng, 0.5, count), uniform(rng, 3700, 3900, count), uniform(rng, 3400, 7500, count))
    loss_db = ((centres_hz / cut_hz - 1.02) / 0.06).clamp(0, 1) * uniform(rng, 40, 140, count)
    return power * to_power(-loss_db * chance(rng, probability, count))
