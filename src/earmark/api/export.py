"""Writing a model for another runtime, and saying what it costs there."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from earmark.api.evaluate import unseen_clips
from earmark.atomic import replacing
from earmark.data.layouts import files_of, read_data_set
from earmark.errors import EarmarkError, require_extra
from earmark.exporting import stamps
from earmark.exporting.c_front_end import front_end_files
from earmark.exporting.graph import whole_graph
from earmark.exporting.layers import activation_bytes, int8_layers
from earmark.exporting.to_arduino import arduino_files
from earmark.exporting.to_c import c_examples, c_library
from earmark.exporting.to_onnx import onnx_bytes, stand_in
from earmark.fitting.clip_scores import predict, score_clips
from earmark.model.file import ModelFile
from earmark.model.model import Model, load
from earmark.model.registry import model_path
from earmark.sinks.output import check_output, output_path

TARGETS = ("c", "arduino", "tflite", "onnx")


@dataclass(frozen=True)
class Agreement:
    """How the exported model labels clips, beside the float model."""

    clips: int
    same_label: float
    """The share of the clips to which both give the same label."""
    float_accuracy: float | None
    exported_accuracy: float | None


@dataclass(frozen=True)
class Export:
    """What `export` wrote, and what it costs."""

    files: list[Path]
    kept: list[Path]
    """Examples that a person had edited, which were left as they were."""
    size_bytes: int
    """For C and Arduino, the weights and tables without the code. Otherwise the file."""
    ram_bytes: int | None
    """For C and Arduino, the state. For other int8 forms, the largest layer's input and output."""
    licence: str
    """Of the weights."""
    agreement: Agreement | None


@dataclass(frozen=True)
class _Draft:
    contents: dict[Path, bytes]
    size_bytes: int
    ram_bytes: int | None
    stand_in: ModelFile
    kept: list[Path] = field(default_factory=list)


def export(
    model: Model | str | os.PathLike[str] = "default",
    *,
    to: str,
    output: str | os.PathLike[str],
    int8: bool = False,
    data: str | os.PathLike[str] | None = None,
    folds: Sequence[str] | None = None,
) -> Export:
    """Write a model as C, an Arduino library, TensorFlow Lite or ONNX. A file that a person edited is never replaced.

    Args:
        model: A model, a model file, or the name of a bundled model.
        to: `c`, `arduino`, `tflite` or `onnx`.
        output: A folder for `c`, a folder or a .zip file for `arduino`, and a file for the others.
        int8: Quantise ONNX too. The other targets always are.
        data: Labelled clips on which to compare the result with the float model.
        folds: Use only these folds of `data`.

    >>> import earmark, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     earmark.export(to="c", output=folder).ram_bytes < 24_000
    True
    """
    if (target := to.lower()) not in TARGETS:
        raise EarmarkError(f"there is no target '{to}'; use {', '.join(TARGETS)}")
    if folds and not data:
        raise EarmarkError("--folds chooses among the clips of --data, which is missing")
    if not (path := output_path(output)):
        raise EarmarkError("an export cannot go to standard output; name a file or a folder")
    file = (model if isinstance(model, Model) else load(model)).file
    draft = _library(file, target, path) if target in ("c", "arduino") else _network(file, target, path, int8=int8)
    inputs = [*([] if isinstance(model, Model) else [model_path(model)]), *(files_of(Path(data)) if data else [])]
    for written in draft.contents:
        check_output(written, inputs)
    if target in ("tflite", "onnx"):
        stamps.check_unedited(path)
    agreement = _agreement(file, draft.stand_in, Path(data), folds) if data else None
    with ExitStack() as stack:  # no file takes its place until all are written, since they only work together
        for written, content in draft.contents.items():
            stack.enter_context(replacing(written)).write_bytes(content)
    return Export(list(draft.contents), draft.kept, draft.size_bytes, draft.ram_bytes, file.spec.licence, agreement)


def _library(file: ModelFile, target: str, output: Path) -> _Draft:
    library = c_library(file)
    sources = arduino_files(library.sources) if target == "arduino" else library.sources | c_examples()
    is_archive = output.suffix.lower() == ".zip"
    contents, kept = (
        ({output: stamps.zipped(sources, output)}, []) if is_archive else stamps.placed_in_folder(sources, output)
    )
    return _Draft(contents, library.constant_bytes, library.state_bytes, library.stand_in, kept)


def _network(file: ModelFile, target: str, output: Path, *, int8: bool) -> _Draft:
    if target == "onnx" and not int8:
        content = stamps.stamped(onnx_bytes(graph := whole_graph(file), file))
        return _Draft({output: content}, len(content), None, stand_in(graph, file))
    require_extra("export", "sympy", *(["ai_edge_litert"] if target == "tflite" else []))
    from earmark.exporting.quantise import quantise

    layers = int8_layers(graph := quantise(file), file.spec)
    if target == "tflite":
        from earmark.exporting.to_tflite import tflite_bytes

        content = stamps.stamped(tflite_bytes(layers, file))
        beside, _ = stamps.placed_in_folder(front_end_files(file), output.with_name(f"{output.stem}_frontend"))
    else:
        content, beside = stamps.stamped(onnx_bytes(graph, file)), {}
    return _Draft({output: content, **beside}, len(content), activation_bytes(layers), stand_in(graph, file))


def _agreement(file: ModelFile, exported: ModelFile, data: Path, folds: Sequence[str] | None) -> Agreement:
    clips = unseen_clips(file.spec, read_data_set(data), folds)
    before, after = (predict(Model(item), *clips) for item in (file, exported))
    same = sum(first.label == second.label for first, second in zip(before, after, strict=True))
    return Agreement(len(before), same / len(before), score_clips(before).accuracy, score_clips(after).accuracy)
