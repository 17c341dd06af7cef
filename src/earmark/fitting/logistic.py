"""Logistic regression in NumPy. Several fits that weigh the same rows differently share each pass over them."""

import numpy as np

from earmark.audio.blocks import Floats

_ITERATIONS = 25


def fit_logistic(rows: Floats, truths: Floats, weights: Floats, penalty: float) -> Floats:
    """From (rows, values), truths of 0 or 1, and weights as (fits, rows) to coefficients as (fits, values).

    It minimises the weighted loss plus `penalty` / 2 times the squared coefficients, by conjugate gradients.
    """
    coefficients = np.zeros((len(weights), rows.shape[1]), np.float32)
    direction, earlier, logits = np.zeros_like(coefficients), np.ones_like(coefficients), np.zeros_like(weights)
    for _ in range(_ITERATIONS):
        scores = sigmoid(logits)
        slope = (weights * (scores - truths)) @ rows + penalty * coefficients
        carried = (_dot(slope, slope - earlier) / (_dot(earlier, earlier) + 1e-20)).clip(min=0)  # Polak and Ribière
        direction, earlier = carried * direction - slope, slope
        change = direction @ rows.T
        curvature = _dot(weights * scores * (1 - scores), change**2) + penalty * _dot(direction, direction)
        length = -_dot(slope, direction) / (curvature + 1e-20)
        # Newton's step overshoots where the loss is flat, so no logit may move far at once.
        length /= np.maximum(1, np.abs(length * change).max(axis=1, keepdims=True) / 8)
        coefficients += length * direction
        logits += length * change
    return coefficients


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
