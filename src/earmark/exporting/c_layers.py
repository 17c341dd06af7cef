"""The encoder as the layers that c/earmark_encoder.h runs, and their places in its arena."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray

from earmark.errors import ModelError
from earmark.exporting.graph import attributes_of, weights_of
from earmark.exporting.rounding import Rounded
from earmark.model.spec import Spec

LayerKind = Literal["FRAMES", "THIN", "CONV", "DEPTHWISE", "ADD"]

UNITS_PER_DB = 256
GAIN_BITS = 14
_RANGE_UNITS = 4096  # what a tensor's recorded range takes of 16 bits, which leaves room for eight times as much
_MAX_KERNEL_ROWS = 3


@dataclass
class CLayer:
    """A convolution or a sum, with the pooling and the ReLU that follow it. Pairs are for time and for bands."""

    kind: LayerKind
    name: str
    """Of the last ONNX tensor that it stands for."""
    bands: int
    channels: int
    source: int = 0
    addend: int = 0
    addend_age: int = 0
    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    pool: tuple[int, int] = (1, 1)
    band_padding: int = 0
    rectified: bool = False
    weights_name: str = ""
    bias_name: str = ""
    slots: int = 1
    """How many of its newest rows are kept."""
    margin: int = 0
    """The zeros on each side of a row, which are the next layer's padding."""
    scale: float = 1 / UNITS_PER_DB
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def slot_size(self) -> int:
        return self.bands * self.channels + self.margin

    @property
    def arena_size(self) -> int:
        """In 16-bit values. Neighbouring rows share a margin."""
        return self.slots * self.slot_size + self.margin


def read_layers(graph: onnx.GraphProto, spec: Spec) -> list[CLayer]:
    """The layers in running order, still without their numbers. The first holds the frames."""
    layers = [CLayer("FRAMES", "frames", spec.front_end.mel_bands, 1)]
    places = {"frames": (0, 0)}  # each tensor's layer, and by how many rows it lags behind that layer
    for node in graph.node:
        attributes, name = attributes_of(node), node.output[0]
        _require(node.input[:1] and node.input[0] in places, node)
        number, age = places[node.input[0]]
        source = layers[number]
        if node.op_type == "Slice":  # without the first and the last row, to line a shortcut up with three rows
            _require([weights_of(graph, part).item() for part in node.input[1:4]] == [1, -1, 2], node)
            places[name] = number, age + 1
        elif node.op_type == "Add":
            _require(node.input[1] in places, node)
            (addend, addend_age), (newest, age) = sorted(places[part] for part in node.input)
            _require(not age, node)
            layers[addend].slots = max(layers[addend].slots, addend_age + 1)
            layers.append(CLayer("ADD", name, source.bands, source.channels, newest, addend, addend_age))
        elif node.op_type == "Conv":
            _require(not age, node)
            layers.append(_convolution(node, weights_of(graph, node.input[1]).shape, number, source))
        else:
            _require(source is layers[-1] and sum(node.input[0] in other.input for other in graph.node) == 1, node)
            if node.op_type == "MaxPool":
                _require(source.kind == "CONV" and attributes["kernel_shape"] == attributes.get("strides"), node)
                _require(source.pool == (1, 1) and not any(attributes.get("pads", ())), node)
                source.pool = tuple(attributes["kernel_shape"])
                source.bands //= source.pool[1]
            else:
                _require(node.op_type == "Relu" and number, node)
                source.rectified = True
            source.name = name
        places.setdefault(name, (len(layers) - 1, 0))
    if layers[-1].bands != 1:
        raise ModelError("the model's encoder does not fit its settings")
    layers[-1].slots = spec.windowing.pooled_steps
    return layers


def _convolution(node: onnx.NodeProto, shape: tuple[int, ...], number: int, source: CLayer) -> CLayer:
    attributes = attributes_of(node)
    (channels, heard_channels, rows, width), groups = shape, attributes.get("group", 1)
    stride, pads = tuple(attributes.get("strides", (1, 1))), attributes.get("pads", [0] * 4)
    _require(rows <= _MAX_KERNEL_ROWS and pads == [0, pads[1]] * 2, node)
    _require(set(attributes.get("dilations", [1])) == {1}, node)
    kind: LayerKind = "DEPTHWISE" if groups > 1 else "THIN" if heard_channels == 1 else "CONV"
    if kind == "DEPTHWISE":
        _require(groups == channels == source.channels and (width, stride[1], pads[1]) == (1, 1, 0), node)
    else:
        _require(channels % 4 == 0 and (kind == "THIN" or heard_channels % 4 == 0), node)
    source.slots, source.margin = max(source.slots, rows), max(source.margin, pads[1] * source.channels)
    bands = (source.bands + 2 * pads[1] - width) // stride[1] + 1
    layer = CLayer(kind, node.output[0], bands, channels, number, kernel=(rows, width), stride=stride)
    layer.band_padding, layer.weights_name, layer.bias_name = pads[1], node.input[1], "".join(node.input[2:])
    return layer


def _require(condition: object, node: onnx.NodeProto) -> None:
    if not condition:
        raise ModelError(f"the C library cannot run this network's {node.op_type} layer; use --to onnx")


def fill_numbers(layers: list[CLayer], graph: onnx.GraphProto, rounded: dict[str, Rounded], spec: Spec) -> None:
    """Give each layer its scale and its arrays."""
    for layer in layers[1:]:
        if layer.name not in spec.activation_ranges:
            raise ModelError("the model file does not hold the ranges that C needs; use --to onnx")
        layer.scale = max(1e-9, *map(abs, spec.activation_ranges[layer.name])) / _RANGE_UNITS
        if layer.kind == "ADD":  # neither gain may pass 1
            layer.scale = max(layer.scale, layers[layer.source].scale, layers[layer.addend].scale)
            continue
        weights = rounded[layer.weights_name]
        units = weights.scales * layers[layer.source].scale
        layer.scale = max(layer.scale, 4 * float(units.max()))  # a factor must fit in 31 bits
        if np.abs(weights.integers.astype(np.int64)).sum(axis=(1, 2, 3)).max() >= 2**16:
            raise ModelError("a layer of the model is too wide for the C library's 32-bit sums; use --to onnx")
        bias = weights_of(graph, layer.bias_name) if layer.bias_name else np.zeros(layer.channels)
        layer.arrays = {
            "weights" if layer.kind == "CONV" else "fine_weights": _in_reading_order(layer, weights.integers),
            "factors": (units / layer.scale * 2**32).round().astype(np.int32),
            "bias": (bias / layer.scale).round().clip(-(2**30), 2**30).astype(np.int32),
        }


def _in_reading_order(layer: CLayer, weights: NDArray[Any]) -> NDArray[Any]:
    if layer.kind == "DEPTHWISE":
        return weights
    by_fours = weights.transpose(0, 2, 3, 1).reshape(len(weights) // 4, 4, -1)
    if layer.kind == "THIN":
        return by_fours.transpose(0, 2, 1)
    return by_fours.reshape(len(by_fours), 4, -1, 4)[..., [0, 2, 1, 3]].transpose(0, 2, 1, 3)  # see c/earmark_dot.h
