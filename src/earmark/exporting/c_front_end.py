"""The C front end and `earmark_config.h`, which both the C library and a TensorFlow Lite model need."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.frontend import FLOOR_DB, FLOOR_POWER, FrontEnd, band_power_weights, hann_window, mel_bank
from earmark.errors import ModelError
from earmark.exporting.c_text import c_arrays, c_float, c_list, c_string, fixed_source
from earmark.model.file import ModelFile

FRAME_RANGE_DB = (FLOOR_DB, 40.0)
"""What an int8 frame spans. A full-scale tone stays within it in every front end."""


def front_end_files(file: ModelFile, more_settings: Mapping[str, object] | None = None) -> dict[str, str]:
    defines = {**_settings(file), **(more_settings or {})}
    lines = "".join(f"#define EARMARK_{name} {value}\n" for name, value in defines.items())
    return {
        "earmark_config.h": f"#ifndef EARMARK_CONFIG_H\n#define EARMARK_CONFIG_H\n\n{lines}\n#endif\n",
        "earmark_tables.h": c_arrays(front_end_tables(file.spec.front_end)),
        **{name: fixed_source(f"c/{name}") for name in ("earmark_frontend.h", "earmark_frontend.c", "earmark_math.h")},
    }


def front_end_tables(front_end: FrontEnd) -> dict[str, NDArray[Any]]:
    if front_end.fft_size.bit_count() != 1:
        raise ModelError(f"the C front end needs an FFT size that is a power of two, not {front_end.fft_size}")
    bank = mel_bank(front_end)
    return {
        "WINDOW": hann_window(front_end) / np.float32(2**15),  # and from int16 to a full scale of 1
        "COSINES": np.cos(2 * np.pi * np.arange(front_end.fft_size // 2 + 1) / front_end.fft_size).astype(np.float32),
        "BAND_FIRST_BINS": (bank > 0).argmax(axis=1).astype(np.uint16),
        "BAND_BIN_COUNTS": (bank > 0).sum(axis=1).astype(np.uint16),
        "BIN_WEIGHTS": bank[bank > 0],
        "BAND_POWER_WEIGHTS": band_power_weights(front_end),
    }


def _settings(file: ModelFile) -> dict[str, object]:
    spec, (lowest_db, highest_db) = file.spec, FRAME_RANGE_DB
    step_db = (highest_db - lowest_db) / 255
    return {
        "SAMPLE_RATE_HZ": spec.front_end.sample_rate,
        "CLASS_COUNT": len(spec.labels),
        "LABELS": c_list(map(c_string, spec.labels)),
        "THRESHOLDS": c_list(c_float(rule.clip_threshold) for rule in file.rules),
        "NEEDS_FPU": "1 /* to keep up: it uses single precision, which also builds, slowly, in software */",
        "WEIGHTS_LICENCE": c_string(spec.licence),
        "DATA_CREDIT": c_string(spec.credit),
        "FFT_SIZE": spec.front_end.fft_size,
        "HOP_SAMPLES": spec.front_end.hop_samples,
        "MEL_BANDS": spec.front_end.mel_bands,
        "FLOOR_POWER": c_float(FLOOR_POWER),
        "INPUT_SCALE": c_float(step_db),
        "INPUT_ZERO_POINT": f"({round(-128 - lowest_db / step_db)})",
        "WINDOW_FRAMES": spec.windowing.window_frames,
        "STEP_FRAMES": spec.windowing.step_frames,
    }
