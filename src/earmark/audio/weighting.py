"""IEC 61672-1's frequency weightings A and C, and its time weighting Fast.

A recursive filter works one sample at a time. Here it takes a row of samples and its own state to a row of outputs in
one matrix product, which is several times faster and needs only NumPy.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats

ROW_SAMPLES = 32
FAST_S = 0.125
_LOW_PASS_HZ = (12_194.217, 12_194.217)
_HIGH_PASS_HZ = (20.598997, 20.598997, 107.65265, 737.86223)
_C_SECTIONS = 4  # A is C followed by the last two
_ROWS_PER_PRODUCT = 96  # small enough that BLAS starts no threads of its own
_NEGLIGIBLE = 1e-12
_OFFSET_S = 0.05


class FrequencyWeighting:
    """For one channel."""

    def __init__(self, sample_rate: float) -> None:
        self._outputs, self._next_state = _row_matrices(sample_rate)
        self._offset_samples = math.ceil(_OFFSET_S * sample_rate)
        self._state: Floats | None = None

    def feed(self, samples: Floats) -> tuple[Floats, Floats]:
        """From whole rows of samples to the A-weighted and C-weighted ones."""
        count = len(samples) // ROW_SAMPLES
        from_samples, from_state = self._next_state[:ROW_SAMPLES], self._next_state[ROW_SAMPLES:]
        if self._state is None:  # as if the DC offset had always been there, so that it makes no click
            settled = np.linalg.solve(np.eye(len(from_state)) - from_state.T, from_samples.sum(axis=0))
            self._state = (settled * samples[: self._offset_samples].mean()).astype(np.float32)
        rows = np.zeros((-(-count // _ROWS_PER_PRODUCT) * _ROWS_PER_PRODUCT, len(self._next_state)), np.float32)
        groups = rows.reshape(-1, _ROWS_PER_PRODUCT, rows.shape[1])
        rows[:count, :ROW_SAMPLES] = samples.reshape(count, ROW_SAMPLES)
        pushes = (groups @ self._next_state.astype(np.float32)).reshape(len(rows), -1)
        states = accumulate(np.concatenate([self._state[None], pushes[:count]]), from_state)
        rows[:count, ROW_SAMPLES:], self._state = states[:-1], states[-1]
        a_weighted, c_weighted = ((groups @ matrix).ravel()[: len(samples)] for matrix in self._outputs)
        return a_weighted, c_weighted


def accumulate(pushes: NDArray[Any], decay: NDArray[np.float64]) -> NDArray[Any]:
    """Turn `pushes` in place into x[k] = x[k - 1] @ decay + pushes[k], doubling the reach at each pass."""
    reach = 1
    while reach < len(pushes) and decay.any():
        pushes[reach:] += np.dot(pushes[:-reach], decay.astype(pushes.dtype))
        decay, reach = _without_dust(decay @ decay), 2 * reach
    return pushes


def _without_dust(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """Products of tiny numbers are slow on some processors."""
    return np.where(np.abs(matrix) < _NEGLIGIBLE, 0.0, matrix)


@cache
def _row_matrices(sample_rate: float) -> tuple[list[Floats], NDArray[np.float64]]:
    """From a row and the state before it to each weighting's outputs, and to the state after it."""
    sections = _sections(sample_rate)
    basis = np.eye(ROW_SAMPLES + len(sections))
    states, taps = list(basis[ROW_SAMPLES:]), []
    for value in basis[:ROW_SAMPLES]:
        for index, (now, before, pole) in enumerate(sections):
            output = now * value + states[index]
            states[index], value = before * value + pole * output, output
            taps.append(output)
    by_section = np.reshape(taps, (ROW_SAMPLES, len(sections), -1))
    # Both weightings are 0 dB at 1 kHz.
    gains = np.cumprod([_analogue_gain(index, 1000) for index in range(len(sections))])
    outputs = [_without_dust(by_section[:, last].T / gains[last]) for last in (-1, _C_SECTIONS - 1)]
    return [np.ascontiguousarray(matrix, np.float32) for matrix in outputs], _without_dust(np.array(states).T.copy())


def _analogue_gain(index: int, frequency_hz: float) -> float:
    corner_hz = (_LOW_PASS_HZ + _HIGH_PASS_HZ)[index]
    return (corner_hz if index < len(_LOW_PASS_HZ) else frequency_hz) / math.hypot(corner_hz, frequency_hz)


def _sections(sample_rate: float) -> list[tuple[float, float, float]]:
    """First-order filters, each as the weights of this sample, the one before and the output before.

    The usual bilinear transform falls to nothing at half the sample rate, far outside class 1 at 16 kHz. So each
    keeps the standard's pole, and has the standard's gain at 0 Hz and at one frequency higher up.
    """
    sections = []
    for index, corner_hz in enumerate(_LOW_PASS_HZ + _HIGH_PASS_HZ):
        is_low_pass = index < len(_LOW_PASS_HZ)
        pole = math.exp(-2 * math.pi * corner_hz / sample_rate)
        matched_hz = min(0.37 * sample_rate, 16_000) if is_low_pass else min(sample_rate / 4, 1000)
        half_turn = math.pi * matched_hz / sample_rate
        wanted = _analogue_gain(index, matched_hz) * math.hypot(1 - pole, 2 * math.sqrt(pole) * math.sin(half_turn))
        total = 1 - pole if is_low_pass else 0.0
        difference = math.sqrt(max(0.0, wanted**2 - (total * math.cos(half_turn)) ** 2)) / math.sin(half_turn)
        sections.append(((total + difference) / 2, (total - difference) / 2, pole))
    return sections
