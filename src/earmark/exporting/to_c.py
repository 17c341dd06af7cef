"""The C library: the fixed sources in the folder `c`, and headers with one model's settings, weights and rules."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import ModelError
from earmark.exporting.c_front_end import front_end_files, front_end_tables
from earmark.exporting.c_layers import GAIN_BITS, UNITS_PER_DB, CLayer, fill_numbers, read_layers
from earmark.exporting.c_text import c_arrays, c_float, c_list, c_struct, fixed_source, wrapped
from earmark.exporting.graph import encoder_graph, takes_patches
from earmark.exporting.rounding import round_weights
from earmark.model.file import ModelFile
from earmark.model.rules import FAINT_PENALTY, Rule, faint_mean_squares

MAX_WEIGHT_BYTES = 256_000
MAX_STATE_BYTES = 28_000
"""With its stack and buffers, the example image then fits a part with 32 kB of RAM."""

_SOURCES = ("earmark.h", "earmark.c", "earmark_dot.h", "earmark_encoder.h", "earmark_head.h", "earmark_rules.h")
_EXAMPLES = ("Makefile", "host.c", "emulated.h", "emulated.c", "cortex_m4.c", "cortex_m4.ld", "riscv32.c")
_NEVER = 3e38  # near the largest float


@dataclass(frozen=True)
class CLibrary:
    sources: dict[str, str]
    constant_bytes: int
    """Weights and tables. The code's size depends on the compiler."""
    state_bytes: int
    stand_in: ModelFile
    """The model with the library's rounded weights, which Python can run in its place."""


def c_library(file: ModelFile) -> CLibrary:
    model, spec, head = encoder_graph(file), file.spec, file.head
    if takes_patches(model):
        raise ModelError(
            f"'{spec.architecture}' needs a whole patch at once, and the C library runs frame by frame; try --to tflite"
        )
    if not head.finds_events or (head.activation, head.pooling) != ("sigmoid", "loudness"):
        raise ModelError("the C library runs only models that find events, and this one labels clips; use --to onnx")
    weight_count = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)
    _check_size(weight_count + sum(values.nbytes for values in head.arrays().values()), MAX_WEIGHT_BYTES, "flash")
    layers = read_layers(model.graph, spec)
    _check_size(state_bytes := _state_bytes(file, layers), MAX_STATE_BYTES, "RAM")
    fill_numbers(layers, model.graph, round_weights(model, spec.front_end), spec)
    arrays = _head_arrays(file, layers[-1].scale)
    for number, layer in enumerate(layers):
        arrays |= {f"{name.upper()}_{number}": values for name, values in layer.arrays.items()}
    sources = {
        **front_end_files(file, _settings(file, layers)),
        "earmark_weights.h": c_arrays(arrays) + _layer_table(layers),
        **{name: fixed_source(f"c/{name}") for name in _SOURCES},
    }
    constant_bytes = sum(values.nbytes for values in (arrays | front_end_tables(spec.front_end)).values())
    return CLibrary(sources, constant_bytes, state_bytes, replace(file, encoder=model.SerializeToString()))


def c_examples() -> dict[str, str]:
    return {f"examples/{name}": fixed_source(f"c/examples/{name}") for name in _EXAMPLES}


def _check_size(needed_bytes: int, limit_bytes: int, memory: str) -> None:
    if needed_bytes > limit_bytes:
        raise ModelError(
            f"the model is too large for the C library: it needs {needed_bytes / 1000:.0f} kB of {memory}, and the "
            f"limit is {limit_bytes // 1000} kB; use --to onnx, or `learn --from default` and few classes"
        )


def _mirrored_frames(file: ModelFile) -> int:
    """As many as model/steps.py adds at the end of a stream."""
    return file.spec.windowing.embedding_frames // 2 + file.spec.windowing.step_frames // 2


def _arena_bytes(layers: list[CLayer]) -> int:
    return 2 * sum(layer.arena_size for layer in layers)


def _state_bytes(file: ModelFile, layers: list[CLayer]) -> int:
    """The size of `earmark_state`, but for a few bytes of padding."""
    front_end, counters = file.spec.front_end, 76
    return (
        6 * front_end.fft_size
        + 4 * (front_end.mel_bands + file.spec.windowing.window_frames)
        + 32 * len(file.spec.labels)
        + _mirrored_frames(file) * (4 + 2 * front_end.mel_bands)
        + _arena_bytes(layers)
        + 3 * len(layers)
        + counters
    )


def _settings(file: ModelFile, layers: list[CLayer]) -> dict[str, object]:
    return {
        "EMBEDDING_FRAMES": file.spec.windowing.embedding_frames,
        "POOLED_STEPS": file.spec.windowing.pooled_steps,
        "MIRRORED_FRAMES": _mirrored_frames(file),
        "UNITS_PER_DB": c_float(UNITS_PER_DB),
        "GAIN_BITS": GAIN_BITS,
        "FAINT_MEAN_SQUARES": c_list(map(c_float, faint_mean_squares(file.rules).tolist())),
        "FAINT_PENALTY": c_float(FAINT_PENALTY),
        "LAYER_COUNT": len(layers),
        "ARENA_BYTES": _arena_bytes(layers),
        "RULES": "{ \\\n" + "".join(f"    {_rule(rule, file.spec.step_s)}, \\\n" for rule in file.rules) + "}",
    }


def _rule(rule: Rule, step_s: float) -> str:
    return c_struct(
        {
            "threshold": c_float(rule.event_threshold),
            "hold_bar": c_float(rule.hold_bar),
            "evidence": c_float(min((rule.evidence_s or _NEVER) / step_s, _NEVER)),
            "needed_steps": f"{min(rule.needed_steps(step_s), 2**32 - 1)}u",
            "gap_steps": f"{rule.gap_steps(step_s)}u",
        }
    )


def _head_arrays(file: ModelFile, embedding_scale: float) -> dict[str, NDArray[Any]]:
    """The head stays in single precision, and takes the last layer's integers as they are."""
    arrays, scale = file.head.arrays(), np.float32(embedding_scale)
    mean_weights, max_weights = np.hsplit(arrays["window_weights"] * scale, 2)
    return {
        "SUM_WEIGHTS": mean_weights.T / file.spec.windowing.pooled_steps,
        "MAX_WEIGHTS": max_weights.T,
        "WINDOW_BIAS": arrays["window_bias"],
        "FRAME_WEIGHTS": arrays["frame_weights"] * scale,
        "FRAME_BIAS": arrays["frame_bias"],
    }


def _layer_table(layers: list[CLayer]) -> str:
    rows, starts = [], list(accumulate((layer.arena_size for layer in layers), initial=0))
    for number, layer in enumerate(layers):
        fields: dict[str, object] = {
            "kind": layer.kind,
            "source": layer.source,
            "kernel_rows": layer.kernel[0],
            "kernel_bands": layer.kernel[1],
            "row_stride": layer.stride[0],
            "band_stride": layer.stride[1],
            "band_padding": layer.band_padding,
            "pool_rows": layer.pool[0],
            "pool_bands": layer.pool[1],
            "slots": layer.slots,
            "at": starts[number] + layer.margin,
            "slot_size": layer.slot_size,
            "bands": layer.bands,
            "channels": layer.channels,
            "lowest": 0 if layer.rectified else "INT16_MIN",
            **{name: f"{name.upper()}_{number}" for name in layer.arrays},
        }
        if layer.kind == "ADD":
            fields |= {"addend": layer.addend, "addend_age": layer.addend_age}
            for name, part in (("source_gain", layer.source), ("addend_gain", layer.addend)):
                fields[name] = round(layers[part].scale / layer.scale * 2**GAIN_BITS)
        rows.append(wrapped(c_struct(fields)) + ",\n")
    return f"static const layer LAYERS[EARMARK_LAYER_COUNT] = {{\n{''.join(rows)}}};\n"
