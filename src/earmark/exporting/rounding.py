"""Rounding an encoder's weights for the C library, so that its events stay those of the float model.

Rounding each weight to the nearest 8-bit value moves about 3 events in 100. Here each weight's error is made up for by
the weights that are not yet rounded, as far as their inputs move together (GPTQ, Frantar et al., 2022). How the inputs
move together is measured on synthetic sounds, so that export needs no data.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.blocks import Floats, from_array
from earmark.audio.frontend import FrontEnd, log_mel
from earmark.exporting.graph import set_weights, weights_of

Doubles = NDArray[np.float64]

_SOUNDS, _SOUND_S, _SOURCES_PER_SOUND = 60, 2, 3
_DAMPING = 0.01  # without it, inputs that the synthetic sounds leave idle would take on any error
_THIN_LIMIT = 2047


@dataclass(frozen=True)
class Rounded:
    integers: NDArray[np.int8] | NDArray[np.int16]
    """Outputs, inputs, time, bands."""
    scales: Doubles
    """One for each output."""


def round_weights(model: onnx.ModelProto, front_end: FrontEnd) -> dict[str, Rounded]:
    """Round each convolution's weights in place, and return them by name.

    A filter that hears a single channel has too few weights to share an error, and keeps 12 bits.
    """
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    inputs = _tensors(model, {node.input[0] for node in convolutions}, _synthetic_frames(front_end))
    found = {}
    for source, name, *bias_name in (node.input for node in convolutions):
        weights = weights_of(model.graph, name)
        filters, is_thin = weights.reshape(len(weights), -1).astype(np.float64), weights.shape[1] == 1
        scales = np.abs(filters).max(axis=1).clip(min=1e-12) / (_THIN_LIMIT if is_thin else 127)
        exact = filters / scales[:, None]
        if is_thin:
            found[name] = Rounded(_round_keeping_sums(exact).reshape(weights.shape), scales)
        else:
            patches = sliding_window_view(inputs[source][0], weights.shape[2:], (1, 2)).transpose(1, 2, 0, 3, 4)
            patches = patches.reshape(-1, filters.shape[1])
            # A bias is not rounded, so it takes the mean error, and the weights need only cancel the rest.
            mean = patches.mean(axis=0) * bool(bias_name)
            integers = _round_sharing_errors(exact, patches - mean)
            for bias in bias_name:
                set_weights(model.graph, bias, weights_of(model.graph, bias) + (exact - integers) @ mean * scales)
            found[name] = Rounded(integers.reshape(weights.shape), scales)
        set_weights(model.graph, name, found[name].integers * scales[:, None, None, None])
    return found


def _round_keeping_sums(exact: Doubles) -> NDArray[np.int16]:
    """The first filters sum to zero, which makes the encoder deaf to gain. They must go on doing so."""
    return np.diff(exact.cumsum(axis=1).round(), prepend=0).astype(np.int16)


def _round_sharing_errors(exact: Doubles, patches: Floats) -> NDArray[np.int8]:
    moments = (patches.T @ patches).astype(np.float64)
    moments += np.eye(len(moments)) * (_DAMPING * np.diag(moments).mean() or 1.0)
    order = np.argsort(-np.diag(moments))  # the busiest inputs first, while most others can still make up for them
    shares = np.linalg.cholesky(np.linalg.inv(moments[np.ix_(order, order)])).T
    wanted, integers = exact[:, order], np.empty(exact.shape, np.int8)
    for at, column in enumerate(order):
        integers[:, column] = wanted[:, at].round().clip(-127, 127)
        wanted[:, at:] -= np.outer((wanted[:, at] - integers[:, column]) / shares[at, at], shares[at, at:])
    return integers


def _tensors(model: onnx.ModelProto, names: set[str], frames: Floats) -> dict[str, Floats]:
    probe, inner, batch = onnx.ModelProto(), sorted(names - {"frames"}), {"frames": frames[None, None]}
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    return batch | dict(zip(inner, session.run(inner, batch), strict=True))


@cache
def _synthetic_frames(front_end: FrontEnd) -> Floats:
    """Noises and gliding buzzes of random colours and envelopes, a few at a time."""
    rng, rate_hz = np.random.default_rng(0), front_end.sample_rate
    size = _SOUND_S * rate_hz

    def curve(knots: float, length: int = size) -> Doubles:
        return np.interp(np.linspace(0, int(knots) - 1, length), np.arange(int(knots)), rng.standard_normal(int(knots)))

    def source() -> Doubles:
        if rng.random() < 0.6:
            samples = rng.standard_normal(size)
        else:
            pitch_hz = np.exp(rng.uniform(4.5, 7.5) + rng.uniform(0, 0.3) * curve(rng.uniform(2, 12)))
            samples = pitch_hz.cumsum() / rate_hz % 1 - 0.5
        colour_db = 8 * curve(rng.uniform(3, 20), size // 2 + 1) - np.linspace(0, rng.uniform(0, 40), size // 2 + 1)
        envelope_db = rng.uniform(0, 15) * curve(2 ** rng.uniform(1, 6))
        samples = np.fft.irfft(np.fft.rfft(samples) * 10 ** (colour_db / 20)) * 10 ** (envelope_db / 20)
        return np.asarray(samples / samples.std() * 10 ** (rng.uniform(-60, -25) / 20))

    sounds = [np.sum([source() for _ in range(_SOURCES_PER_SOUND)], axis=0) for _ in range(_SOUNDS)]
    return log_mel(front_end, from_array(np.concatenate(sounds).astype(np.float32), rate_hz))
