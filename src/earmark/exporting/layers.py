"""The quantised graph as a plain list of int8 layers, from which the TensorFlow Lite form is written."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from earmark.errors import ModelError
from earmark.exporting.graph import attributes_of
from earmark.model.spec import Spec

Kind = Literal["conv", "depthwise", "max_pool", "mean_pool", "middle", "add", "concat"]
"""`middle` drops the first and last step, to line a shortcut up with a convolution three steps long."""


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, int, int]
    """Time, bands and channels, for one window."""
    scale: float
    zero_point: int


@dataclass(frozen=True)
class Layer:
    """A ReLU is not listed: its output's zero point is -128, so saturation does its work."""

    kind: Kind
    inputs: list[Tensor]
    output: Tensor
    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    band_padding: int = 0
    weights: NDArray[np.int8] = field(default_factory=lambda: np.empty(0, np.int8))
    """Outputs, time, bands, inputs."""
    weight_scales: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    bias: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))


def int8_layers(model: onnx.ModelProto, spec: Spec) -> list[Layer]:
    """The layers that lead from the frames to the windows' logits, in running order."""
    reader = _Reader(model.graph, spec)
    reader.tensor("logits")
    return reader.layers


def activation_bytes(layers: list[Layer]) -> int:
    """The most that one layer's inputs and output hold together, which is most of an interpreter's arena."""
    return max(sum(math.prod(tensor.shape) for tensor in (*layer.inputs, layer.output)) for layer in layers)


class _Reader:
    def __init__(self, graph: onnx.GraphProto, spec: Spec) -> None:
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._makers = {node.output[0]: node for node in graph.node}
        self._input_shape = (spec.windowing.window_frames, spec.front_end.mel_bands, 1)
        self._tensors: dict[str, Tensor] = {}
        self.layers: list[Layer] = []

    def tensor(self, dequantised: str) -> Tensor:
        """Read the layer behind a DequantizeLinear output, after all that it depends on."""
        node = self._makers[dequantised]
        if node.op_type == "Reshape":
            return self.tensor(node.input[0])
        quantiser = self._makers[node.input[0]]
        name = quantiser.input[0]
        if name not in self._tensors:
            scale, zero_point = (self._constants[part].item() for part in quantiser.input[1:])
            if name == "frames":
                self._tensors[name] = Tensor(name, self._input_shape, scale, zero_point)
            else:
                self._tensors[name] = self._read(self._makers[name], scale, zero_point)
        return self._tensors[name]

    def _read(self, node: onnx.NodeProto, scale: float, zero_point: int) -> Tensor:
        source = self.tensor(node.input[0])
        if node.op_type == "Reshape":
            return source
        attributes = attributes_of(node)
        kinds: dict[str, Kind] = {
            "Conv": "conv",
            "Gemm": "conv",
            "MaxPool": "max_pool",
            "AveragePool": "mean_pool",
            "Slice": "middle",
            "Add": "add",
            "Concat": "concat",
        }
        if node.op_type not in kinds:
            raise ModelError(f"the network has a {node.op_type} layer, which this target cannot run")
        kind: Kind = "depthwise" if attributes.get("group", 1) > 1 else kinds[node.op_type]
        # A dense layer is a convolution as large as its input.
        kernel = {"Gemm": source.shape[:2], "Slice": (3, 1)}.get(node.op_type) or attributes.get("kernel_shape", (1, 1))
        stride, padding = attributes.get("strides", (1, 1)), attributes.get("pads", (0, 0))[1]
        channels, learned = source.shape[2], dict[str, Any]()
        if node.op_type in ("Conv", "Gemm"):
            weights, weight_scales = (self._constants[name] for name in self._makers[node.input[1]].input[:2])
            channels = len(weights)
            learned = {
                "weights": weights.reshape(channels, -1, *kernel).transpose(0, 2, 3, 1),
                "weight_scales": np.broadcast_to(weight_scales, channels),
                "bias": self._constants[self._makers[node.input[2]].input[0]],
            }
        steps = (source.shape[0] - kernel[0]) // stride[0] + 1
        bands = (source.shape[1] + 2 * padding - kernel[1]) // stride[1] + 1
        inputs = [source, self.tensor(node.input[1])] if kind in ("add", "concat") else [source]
        channels += inputs[1].shape[2] if kind == "concat" else 0
        output = Tensor(node.output[0], (steps, bands, channels), scale, zero_point)
        self.layers.append(
            Layer(kind, inputs, output, (kernel[0], kernel[1]), (stride[0], stride[1]), padding, **learned)
        )
        return output
