"""A full-int8 TensorFlow Lite model of one window, using only operators that TensorFlow Lite Micro has."""

import json
from dataclasses import replace
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from earmark.exporting.layers import Layer, Tensor
from earmark.exporting.metadata import metadata
from earmark.model.file import ModelFile

_OPERATOR_VERSIONS = {"CONV_2D": 3, "DEPTHWISE_CONV_2D": 3}  # the first with int8; for the others that is 2


def tflite_bytes(layers: list[Layer], file: ModelFile) -> bytes:
    """The input is (1, frames, bands, 1). The outputs are the scores and their logits."""
    writer = _Writer()
    frames = writer.activation(layers[0].inputs[0])
    for layer in layers:
        writer.add_layer(layer)
    logits = writer.activation(layers[-1].output)
    scores = writer.activation(Tensor("scores", layers[-1].output.shape, 1 / 256, -128))
    if file.head.activation == "sigmoid":
        writer.add_operator("LOGISTIC", [logits], scores)
    else:
        writer.add_operator("SOFTMAX", [logits], scores, "SoftmaxOptions", beta=1.0)
    return writer.finish(frames, [scores, logits], json.dumps(metadata(file), default=float))


class _Writer:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()])
        self._activations: dict[str, int] = {}
        self._operators: list[str] = []

    def activation(self, tensor: Tensor) -> int:
        if tensor.name not in self._activations:
            quantisation = schema.QuantizationParametersT(scale=[tensor.scale], zeroPoint=[tensor.zero_point])
            self._activations[tensor.name] = self._add_tensor(
                name=tensor.name, shape=[1, *tensor.shape], type=schema.TensorType.INT8, quantization=quantisation
            )
        return self._activations[tensor.name]

    def add_layer(self, layer: Layer) -> None:
        inputs, output = [self.activation(tensor) for tensor in layer.inputs], self.activation(layer.output)
        moves = {"padding": schema.Padding.VALID, "strideH": layer.stride[0], "strideW": layer.stride[1]}
        if layer.band_padding:  # the built-in padding would pad time too
            inputs = [self._padded(layer.inputs[0], bands=(layer.band_padding, layer.band_padding))]
        if layer.kind in ("conv", "depthwise"):
            bias = self._constant(layer.bias, layer.weight_scales * layer.inputs[0].scale)
            if layer.kind == "conv":
                weights = self._constant(layer.weights, layer.weight_scales)
                self.add_operator("CONV_2D", [*inputs, weights, bias], output, "Conv2DOptions", **moves)
            else:
                weights = self._constant(layer.weights.transpose(3, 1, 2, 0), layer.weight_scales, axis=3)
                self.add_operator(
                    "DEPTHWISE_CONV_2D",
                    [*inputs, weights, bias],
                    output,
                    "DepthwiseConv2DOptions",
                    depthMultiplier=1,
                    **moves,
                )
        elif layer.kind == "add":
            self.add_operator("ADD", inputs, output, "AddOptions")
        elif layer.kind == "concat":  # as a sum, so that firmware needs no further operator in its resolver
            first, second = layer.inputs
            halves = [
                self._padded(first, channels=(0, second.shape[2])),
                self._padded(second, channels=(first.shape[2], 0)),
            ]
            self.add_operator("ADD", halves, output, "AddOptions")
        elif layer.kind == "middle":
            begin, size = (
                self._constant(np.array(values, np.int32)) for values in ([0, 1, 0, 0], [1, *layer.output.shape])
            )
            self.add_operator("SLICE", [*inputs, begin, size], output, "SliceOptions")
        else:
            name = "MAX_POOL_2D" if layer.kind == "max_pool" else "AVERAGE_POOL_2D"
            self.add_operator(
                name,
                inputs,
                output,
                "Pool2DOptions",
                filterHeight=layer.kernel[0],
                filterWidth=layer.kernel[1],
                **moves,
            )

    def add_operator(self, name: str, inputs: list[int], output: int, options_name: str = "", **options: Any) -> None:
        if name not in self._operators:
            self._operators.append(name)
            code, version = getattr(schema.BuiltinOperator, name), _OPERATOR_VERSIONS.get(name, 2)
            self._model.operatorCodes.append(
                schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=version)
            )
        operator = schema.OperatorT(opcodeIndex=self._operators.index(name), inputs=inputs, outputs=[output])
        if options_name:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options_name)
            operator.builtinOptions = getattr(schema, f"{options_name}T")(**options)
        self._graph.operators.append(operator)

    def finish(self, frames: int, outputs: list[int], notes: str) -> bytes:
        self._graph.inputs, self._graph.outputs = [frames], outputs
        self._model.metadata = [schema.MetadataT(name="earmark", buffer=self._add_buffer(notes.encode()))]
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _padded(self, source: Tensor, bands: tuple[int, int] = (0, 0), channels: tuple[int, int] = (0, 0)) -> int:
        shape = (source.shape[0], source.shape[1] + sum(bands), source.shape[2] + sum(channels))
        padded = self.activation(replace(source, name=f"{source.name}_padded", shape=shape))
        amounts = self._constant(np.array([(0, 0), (0, 0), bands, channels], np.int32))
        self.add_operator("PAD", [self.activation(source), amounts], padded, "PadOptions")
        return padded

    def _constant(self, values: np.ndarray, scales: np.ndarray | None = None, axis: int = 0) -> int:
        quantisation = None
        if scales is not None:
            quantisation = schema.QuantizationParametersT(
                scale=scales.tolist(), zeroPoint=[0] * len(scales), quantizedDimension=axis
            )
        kind = schema.TensorType.INT8 if values.dtype == np.int8 else schema.TensorType.INT32
        return self._add_tensor(
            shape=list(values.shape), type=kind, buffer=self._add_buffer(values.tobytes()), quantization=quantisation
        )

    def _add_buffer(self, content: bytes) -> int:
        self._model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self._model.buffers) - 1

    def _add_tensor(self, **fields: Any) -> int:
        self._graph.tensors.append(schema.TensorT(**fields))
        return len(self._graph.tensors) - 1
