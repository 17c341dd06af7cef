"""The one place where float becomes int8: ONNX Runtime's quantiser, given the ranges in the model file."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationMethod, QuantType, calibrate, quantize_static

from earmark.audio.frontend import FLOOR_DB
from earmark.errors import ModelError
from earmark.model.file import ModelFile

_LOUDEST_DB = 40.0  # a full-scale tone stays below this in every front end
_LOGIT_RANGE = [-11.0, 11.0]


def float_graph(file: ModelFile, *, head: bool = True) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(file.encoder)
    except Exception:  # protobuf's error, whose class is not ours to import
        raise ModelError("the model's network is damaged") from None
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in model.graph.initializer):
        raise ModelError("the model's network refers to other files")
    if head:
        _append_head(model.graph, file)
    return model


def _append_head(graph: onnx.GraphProto, file: ModelFile) -> None:
    head, class_count = file.head, len(file.spec.labels)
    graph.ClearField("output")
    shape = [1, class_count, "windows", 1] if head.finds_events else ["patches", class_count]
    graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, shape))
    if not head.finds_events:
        graph.node[-1].output[0] = "logits"
        return
    pools = zip(("mean", "max"), ("AveragePool", "MaxPool"), np.split(head.window_weights, 2, axis=1), strict=True)
    for name, pool, weights in pools:
        constants = {f"{name}_weights": weights[:, :, None, None], f"{name}_bias": head.window_bias / 2}
        graph.initializer.extend(numpy_helper.from_array(values, key) for key, values in constants.items())
        kernel = [file.spec.windowing.pooled_steps, 1]
        graph.node.append(helper.make_node(pool, ["embeddings"], [name], kernel_shape=kernel))
        graph.node.append(helper.make_node("Conv", [name, *constants], [f"{name}_logits"]))
    graph.node.append(helper.make_node("Add", ["mean_logits", "max_logits"], ["logits"]))


def quantise(file: ModelFile, *, head: bool = True) -> onnx.ModelProto:
    """Weights per channel and activations per tensor, with QuantizeLinear and DequantizeLinear around each node."""
    if not file.spec.activation_ranges:
        raise ModelError(
            f"'{file.spec.architecture}' is too large for a microcontroller and has no int8 form; use --to onnx alone"
        )
    model, ranges = float_graph(file, head=head), {"frames": [FLOOR_DB, _LOUDEST_DB], **file.spec.activation_ranges}
    ranges |= dict.fromkeys(("mean", "max", "logits"), ranges["embeddings"])
    if file.head.finds_events:
        ranges |= dict.fromkeys(("mean_logits", "max_logits", "logits"), _LOGIT_RANGE)
    _fold_input_scaling(model.graph)
    _rectify_before_pooling(model.graph, ranges)
    if file.head.finds_events:
        _keep_level_blind(model.graph)
    bounds = {name: (np.array(low, np.float32), np.array(high, np.float32)) for name, (low, high) in ranges.items()}
    logging.disable(logging.WARNING)  # it advises steps that the exporter has already taken
    try:
        with tempfile.TemporaryDirectory(prefix="earmark-") as folder:
            cache, result = Path(folder, "ranges.json"), Path(folder, "int8.onnx")
            calibrate.save_tensors_data(calibrate.TensorsData(CalibrationMethod.MinMax, bounds), cache)
            quantize_static(
                model, result, per_channel=True, activation_type=QuantType.QInt8, calibration_cache_path=cache
            )
            return onnx.load(result)
    finally:
        logging.disable(logging.NOTSET)


def _weights(graph: onnx.GraphProto, name: str) -> np.ndarray:
    return next(numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name == name)


def _set_weights(graph: onnx.GraphProto, name: str, values: np.ndarray) -> None:
    tensor = next(tensor for tensor in graph.initializer if tensor.name == name)
    tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))


def _fold_input_scaling(graph: onnx.GraphProto) -> None:
    """`frames * a + b` before an unpadded convolution is a change of its weights."""
    chain = [node for node in graph.node if node.op_type != "Shape"][:3]
    if [node.op_type for node in chain] != ["Mul", "Add", "Conv"]:
        return
    multiply, add, conv = chain
    weights, scale, shift = (_weights(graph, node.input[1]) for node in (conv, multiply, add))
    _set_weights(graph, conv.input[2], _weights(graph, conv.input[2]) + shift * weights.sum(axis=(1, 2, 3)))
    _set_weights(graph, conv.input[1], weights * scale)
    conv.input[0] = "frames"
    graph.node.remove(multiply)
    graph.node.remove(add)


def _rectify_before_pooling(graph: onnx.GraphProto, ranges: dict[str, list[float]]) -> None:
    """Next to its convolution a ReLU costs nothing in int8, and no steps are spent on negative values."""
    for pool, relu in zip(graph.node, graph.node[1:], strict=False):
        if (pool.op_type, relu.op_type) == ("MaxPool", "Relu") and relu.input[0] == pool.output[0]:
            pool.op_type, relu.op_type = "Relu", "MaxPool"
            relu.attribute.extend(pool.attribute)
            pool.ClearField("attribute")
            ranges[pool.output[0]] = ranges[relu.output[0]]
    graph.ClearField("value_info")


def _keep_level_blind(graph: onnx.GraphProto) -> None:
    """Round the first filters so that they still sum to zero. One step off, they would hear the gain."""
    name = graph.node[0].input[1]
    weights = _weights(graph, name)
    filters = weights.reshape(len(weights), -1)
    step = np.abs(filters).max(axis=1, keepdims=True).clip(min=1e-12) / 127
    exact = filters / step
    rounded = exact.round()
    for row, errors in zip(rounded, rounded - exact, strict=True):
        excess = round(float(errors.sum()))
        order = np.argsort(np.where(np.abs(row) == 127, np.inf, -np.sign(excess) * errors))
        row[order[: abs(excess)]] -= np.sign(excess)
    _set_weights(graph, name, (rounded * step).reshape(weights.shape))
