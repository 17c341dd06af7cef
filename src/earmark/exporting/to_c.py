"""The C library: fixed sources from the folder `c`, and headers with one model's settings, tables and weights."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from earmark.audio.frontend import FLOOR_POWER, band_power_weights, hann_window, mel_bank
from earmark.errors import ModelError
from earmark.exporting.layers import Layer
from earmark.model.file import ModelFile
from earmark.model.rules import FAINT_PENALTY, faint_mean_squares
from earmark.model.spec import Spec

STAMP = "Written by earmark export"
"""In the first line of every file, and the only licence to replace one."""

_FRONT_END_SOURCES = ("earmark_frontend.h", "earmark_frontend.c", "earmark_math.h")
_NETWORK_SOURCES = {
    "earmark.h": "earmark.h",
    "earmark.c": "earmark.c",
    "examples/host.c": "host.c",
    "examples/cortex_m4.c": "cortex_m4.c",
    "examples/cortex_m4.ld": "cortex_m4.ld",
    "examples/Makefile": "Makefile",
}


@dataclass(frozen=True)
class Footprint:
    """Without the code and the stack, which depend on the compiler."""

    constant_bytes: int
    state_bytes: int


def front_end_files(file: ModelFile, layers: list[Layer]) -> dict[str, str]:
    spec = file.spec
    if spec.front_end.fft_size.bit_count() != 1:
        raise ModelError(f"the C front end needs an FFT size that is a power of two, not {spec.front_end.fft_size}")
    tables = "".join(_array(name, values) for name, values in _front_end_tables(spec).items())
    generated = {"earmark_config.h": _config(file, layers), "earmark_tables.h": tables}
    return _stamped(generated | {name: _source(name) for name in _FRONT_END_SOURCES})


def library_files(file: ModelFile, layers: list[Layer]) -> dict[str, str]:
    sources = {name: _source(source) for name, source in _NETWORK_SOURCES.items()}
    return front_end_files(file, layers) | _stamped({"earmark_weights.h": _weights(layers), **sources})


def footprint(spec: Spec, layers: list[Layer]) -> Footprint:
    arrays = [
        *_front_end_tables(spec).values(),
        *(values for layer in layers for values in _layer_arrays(layer).values()),
    ]
    floats = (
        2 * spec.front_end.fft_size + spec.front_end.mel_bands + spec.windowing.window_frames + 2 * len(spec.labels)
    )
    return Footprint(
        sum(values.nbytes for values in arrays), _offsets(layers)[-1] + 4 * floats + 2 * spec.front_end.fft_size
    )


def _source(name: str) -> str:
    return files("earmark.exporting").joinpath("c", name).read_text("ascii")


def _stamped(sources: dict[str, str]) -> dict[str, str]:
    return {
        name: (f"# {STAMP}.\n" if name.endswith("Makefile") else f"/* {STAMP}. */\n") + text
        for name, text in sources.items()
    }


def _string(text: str) -> str:
    """Three-digit octal escapes leave no quote, comment, trigraph or line break for the compiler to act on."""
    encoded = text.encode(errors="replace")
    return (
        '"'
        + "".join(
            chr(byte) if byte < 128 and (chr(byte).isalnum() or chr(byte) in " _-.,()") else f"\\{byte:03o}"
            for byte in encoded
        )
        + '"'
    )


def _float(value: float) -> str:
    return f"{value:.8e}f"


def _list(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _array(name: str, values: np.ndarray) -> str:
    is_float = values.dtype.kind == "f"
    body = textwrap.fill(
        ", ".join(map(_float if is_float else str, values.ravel().tolist())), 120, break_on_hyphens=False
    )
    return f"static const {'float' if is_float else f'{values.dtype}_t'} {name}[{values.size}] = {{\n{body}\n}};\n"


def _config(file: ModelFile, layers: list[Layer]) -> str:
    spec = file.spec
    front_end, frames = spec.front_end, layers[0].inputs[0]
    settings = {
        "SAMPLE_RATE_HZ": front_end.sample_rate,
        "CLASS_COUNT": len(spec.labels),
        "LABELS": _list(map(_string, spec.labels)),
        "THRESHOLDS": _list(_float(rule.clip_threshold) for rule in file.rules),
        "NEEDS_FPU": "1 /* to keep up: it uses single precision, which also builds, slowly, in software */",
        "WEIGHTS_LICENCE": _string(spec.licence),
        "DATA_CREDIT": _string(spec.credit),
        "FFT_SIZE": front_end.fft_size,
        "HOP_SAMPLES": front_end.hop_samples,
        "MEL_BANDS": front_end.mel_bands,
        "FLOOR_POWER": _float(FLOOR_POWER),
        "INPUT_SCALE": _float(frames.scale),
        "INPUT_ZERO_POINT": f"({frames.zero_point})",
        "WINDOW_FRAMES": spec.windowing.window_frames,
        "STEP_FRAMES": spec.windowing.step_frames,
    }
    if file.head.finds_events:
        settings |= {
            "FAINT_MEAN_SQUARES": _list(map(_float, faint_mean_squares(file.rules).tolist())),
            "FAINT_PENALTY": _float(FAINT_PENALTY),
            "LAYER_COUNT": len(layers),
            "ARENA_BYTES": _offsets(layers)[-1],
        }
    defines = "".join(f"#define EARMARK_{name} {value}\n" for name, value in settings.items())
    return f"#ifndef EARMARK_CONFIG_H\n#define EARMARK_CONFIG_H\n\n{defines}\n#endif\n"


def _front_end_tables(spec: Spec) -> dict[str, np.ndarray]:
    front_end, bank = spec.front_end, mel_bank(spec.front_end)
    return {
        "WINDOW": hann_window(front_end) / np.float32(2**15),  # and from int16 to a full scale of 1
        "COSINES": np.cos(2 * np.pi * np.arange(front_end.fft_size // 2 + 1) / front_end.fft_size).astype(np.float32),
        "BAND_FIRST_BINS": (bank > 0).argmax(axis=1).astype(np.uint16),
        "BAND_BIN_COUNTS": (bank > 0).sum(axis=1).astype(np.uint16),
        "BIN_WEIGHTS": bank[bank > 0],
        "BAND_POWER_WEIGHTS": band_power_weights(front_end),
    }


def _layer_arrays(layer: Layer) -> dict[str, np.ndarray]:
    if not layer.weights.size:
        return {}
    # Output channels go last and are read four at a time, so the last read may pass the end by three.
    weights = np.concatenate([layer.weights.transpose(1, 2, 3, 0).ravel(), np.zeros(3, np.int8)])
    factors = (layer.weight_scales * layer.inputs[0].scale / layer.output.scale).astype(np.float32)
    return {"WEIGHTS": weights, "BIAS": layer.bias, "FACTORS": factors}


def _offsets(layers: list[Layer]) -> list[int]:
    """The arena holds the frame, then each layer's recent input rows and output row. The last offset is its size."""
    offsets = [layers[0].inputs[0].shape[1]]
    for layer in layers:
        (_, bands, channels), (_, output_bands, output_channels) = layer.inputs[0].shape, layer.output.shape
        offsets.append(offsets[-1] + layer.kernel[0] * bands * channels)
        offsets.append(offsets[-1] + output_bands * output_channels)
    return offsets


def _weights(layers: list[Layer]) -> str:
    offsets = _offsets(layers)
    numbers = {layer.output.name: number for number, layer in enumerate(layers)} | {"frames": -1}
    arrays, rows = [], []
    for number, layer in enumerate(layers):
        source, addend, output = layer.inputs[0], layer.inputs[-1], layer.output
        own_arrays = _layer_arrays(layer)
        arrays += [_array(f"{name}_{number}", values) for name, values in own_arrays.items()]
        fields = {
            "kind": layer.kind.upper(),
            "source": numbers[source.name],
            "addend": numbers[addend.name],
            "rows_at": offsets[2 * number],
            "output_at": offsets[2 * number + 1],
            "bands": source.shape[1],
            "channels": source.shape[2],
            "output_bands": output.shape[1],
            "output_channels": output.shape[2],
            "kernel_rows": layer.kernel[0],
            "kernel_bands": layer.kernel[1],
            "row_stride": layer.stride[0],
            "band_stride": layer.stride[1],
            "band_padding": layer.band_padding,
            "source_zero": source.zero_point,
            "output_zero": output.zero_point,
            "source_scale": _float(source.scale),
            "output_scale": _float(output.scale),
            **{name.lower(): f"{name}_{number}" for name in own_arrays},
        }
        rows.append(
            textwrap.fill(
                _list(f".{name}={value}" for name, value in fields.items()) + ",", 120, break_on_hyphens=False
            )
        )
    return "".join(arrays) + "static const layer LAYERS[EARMARK_LAYER_COUNT] = {\n" + "\n".join(rows) + "\n};\n"
