"""From a trained network to a model file."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from earmark.audio.blocks import Floats
from earmark.model.file import ModelFile, pack_arrays
from earmark.model.spec import Spec
from earmark.training.network import Network


def package(network: Network, spec: Spec, patches: Iterable[Floats] | None = None) -> ModelFile:
    """An uncalibrated model. `patches` of (frames, bands) give the ranges from which export makes int8."""
    graph, class_count = encoder_graph(network, spec), len(spec.labels)
    if patches is not None:
        spec = replace(spec, activation_ranges=activation_ranges(graph, patches))
    weights = {name: values.cpu().contiguous().numpy() for name, values in network.encoder_weights().items()}
    head, rules = network.head(class_count), (network.starting_rule,) * class_count
    return ModelFile(spec, graph.SerializeToString(), head, rules, pack_arrays(weights) if weights else b"")


class _EncoderPart(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.network.embed(frames)


def encoder_graph(network: Network, spec: Spec) -> onnx.ModelProto:
    shape = [1, 1, spec.windowing.window_frames, spec.front_end.mel_bands]
    for axis in network.free_axis:
        shape[axis] *= 2  # the exporter takes a length of 1 to be fixed
    with warnings.catch_warnings(action="ignore"), _no_word_of_torchvision():
        program = torch.onnx.export(
            _EncoderPart(network).eval().to(memory_format=torch.contiguous_format),
            (torch.zeros(shape),),
            input_names=["frames"],
            output_names=["embeddings"],
            dynamic_shapes=(network.free_axis,),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    # The exporter notes source lines, with the paths of the machine that it ran on.
    parts = graph.graph
    items: list[Any] = [graph, parts, *parts.node, *parts.value_info, *parts.input, *parts.output, *parts.initializer]
    for item in items:
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    return graph


@contextmanager
def _no_word_of_torchvision() -> Iterator[None]:
    """The exporter logs that it is missing, which is no concern of ours."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return "torchvision" not in record.getMessage()

    logger = logging.getLogger("torch.onnx._internal.exporter._registration")
    logger.addFilter(is_wanted)
    try:
        yield
    finally:
        logger.removeFilter(is_wanted)


def activation_ranges(graph: onnx.ModelProto, patches: Iterable[Floats]) -> dict[str, list[float]]:
    """Run patches of (frames, bands) through the graph and note how far each tensor reaches."""
    probe = onnx.ModelProto()
    probe.CopyFrom(graph)
    names = [node.output[0] for node in probe.graph.node]
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    extremes = np.array(
        [
            [(value.min(), value.max()) for value in session.run(None, {"frames": patch[None, None]})]
            for patch in patches
        ]
    )
    # Rare extremes are clipped, which leaves int8 finer steps for the rest.
    lows, highs = np.percentile(extremes[..., 0], 1, axis=0), np.percentile(extremes[..., 1], 99, axis=0)
    return {name: [float(low), float(high)] for name, low, high in zip(names, lows, highs, strict=True)}
