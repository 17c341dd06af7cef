"""Writing a model for another runtime, and saying what it costs there."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark.api.evaluate import unseen_clips
from earmark.atomic import replacing
from earmark.data.clips import DataSet
from earmark.errors import EarmarkError, ModelError
from earmark.exporting import to_c
from earmark.exporting.layers import int8_layers
from earmark.exporting.quantise import float_graph, quantise
from earmark.exporting.to_onnx import onnx_bytes
from earmark.exporting.to_tflite import activation_bytes, tflite_bytes
from earmark.fitting.clip_scores import predict, score_clips
from earmark.model.file import ModelFile
from earmark.model.model import Model


@dataclass(frozen=True)
class Export:
    files: dict[Path, bytes]
    size_bytes: int
    """For C, the weights and tables."""
    ram_bytes: int | None
    """For C, the state; else the largest layer's input and output in int8."""
    network: bytes
    """What ONNX Runtime can run in its place."""


@dataclass(frozen=True)
class Agreement:
    clips: int
    same_label: float
    float_accuracy: float | None
    exported_accuracy: float | None


def prepare(file: ModelFile, target: str, output: Path, *, int8: bool) -> Export:
    spec = file.spec
    if target == "c" and not file.head.finds_events:
        raise ModelError(
            f"'{spec.architecture}' needs a whole patch at once, and the C library runs frame by frame; try --to tflite"
        )
    if target == "onnx" and not int8:
        content = onnx_bytes(float_graph(file), file)
        return Export({output: content}, len(content), None, file.encoder)
    graph = quantise(file)
    layers, network = int8_layers(graph, spec), quantise(file, head=False).SerializeToString()
    if target == "c":
        sources, footprint = to_c.library_files(file, layers), to_c.footprint(spec, layers)
        return Export(_placed(sources, output), footprint.constant_bytes, footprint.state_bytes, network)
    content = tflite_bytes(layers, file) if target == "tflite" else onnx_bytes(graph, file)
    beside = (
        _placed(to_c.front_end_files(file, layers), output.with_name(f"{output.stem}_frontend"))
        if target == "tflite"
        else {}
    )
    return Export({output: content, **beside}, len(content), activation_bytes(layers), network)


def _placed(sources: dict[str, str], folder: Path) -> dict[Path, bytes]:
    for path in (folder / name for name in sources):
        if path.is_file() and to_c.STAMP.encode() not in path.read_bytes()[:80]:
            raise EarmarkError(f"{path}: was not written by earmark, and would be replaced; name another folder")
    return {folder / name: text.encode() for name, text in sources.items()}


def write(export: Export) -> None:
    """No file takes its place until all are written, since they only work together."""
    with ExitStack() as stack:
        for path, content in export.files.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def agreement(file: ModelFile, export: Export, data: DataSet, folds: Sequence[str] | None) -> Agreement:
    clips = unseen_clips(file.spec, data, folds)
    before, after = (predict(Model(item), *clips) for item in (file, replace(file, encoder=export.network)))
    same = float(np.mean([first.label == second.label for first, second in zip(before, after, strict=True)]))
    return Agreement(len(before), same, score_clips(before).accuracy, score_clips(after).accuracy)
