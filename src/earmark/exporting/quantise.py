"""Weights and activations in int8, for TensorFlow Lite and ONNX: ONNX Runtime's quantiser, given the file's ranges."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationMethod, QuantType, calibrate, quant_utils, quantize_static

from earmark.errors import ModelError
from earmark.exporting.c_front_end import FRAME_RANGE_DB
from earmark.exporting.graph import set_weights, takes_patches, weights_of, whole_graph
from earmark.model.file import ModelFile

_LOGIT_RANGE = [-14.0, 10.0]  # beyond these a score is as good as 0 or 1


def quantise(file: ModelFile) -> onnx.ModelProto:
    """Weights per channel and activations per tensor, with QuantizeLinear and DequantizeLinear around each node."""
    if "embeddings" not in file.spec.activation_ranges:
        raise ModelError(
            f"'{file.spec.architecture}' is too large for a microcontroller and has no int8 form; use --to onnx alone"
        )
    model = whole_graph(file)
    ranges = _ranges(model.graph, file.spec.activation_ranges)
    _add_missing_biases(model.graph)
    _fold_input_scaling(model.graph)
    _rectify_before_pooling(model.graph, ranges)
    if not takes_patches(model):
        _keep_level_blind(model.graph)
    quant_utils.add_pre_process_metadata(model)  # or it logs advice to take steps that the exporter has taken
    bounds = {name: (np.array(low, np.float32), np.array(high, np.float32)) for name, (low, high) in ranges.items()}
    with tempfile.TemporaryDirectory(prefix="earmark-") as folder:
        cache, result = Path(folder, "ranges.json"), Path(folder, "int8.onnx")
        calibrate.save_tensors_data(calibrate.TensorsData(CalibrationMethod.MinMax, bounds), cache)
        quantize_static(model, result, per_channel=True, activation_type=QuantType.QInt8, calibration_cache_path=cache)
        return onnx.load(result)


def _ranges(graph: onnx.GraphProto, of_encoder: dict[str, list[float]]) -> dict[str, list[float]]:
    """A head can be fitted or changed without the training data, so the file has no ranges for it."""
    ranges = {"frames": list(FRAME_RANGE_DB), "frame_logits": _LOGIT_RANGE, **of_encoder}
    ranges |= dict.fromkeys(("window_mean", "window_max", "window_vectors"), of_encoder["embeddings"])
    has_head = any("embeddings" in node.output for node in graph.node)
    return ranges | {"logits": _LOGIT_RANGE if has_head else of_encoder["embeddings"]}


def _add_missing_biases(graph: onnx.GraphProto) -> None:
    """ONNX leaves out a bias that is all zeros, and TensorFlow Lite's convolutions need one."""
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm") and len(node.input) == 2:
            zeros = np.zeros(len(weights_of(graph, node.input[1])), np.float32)
            node.input.append(f"{node.output[0]}.bias")
            graph.initializer.append(numpy_helper.from_array(zeros, node.input[2]))


def _fold_input_scaling(graph: onnx.GraphProto) -> None:
    """`frames * a + b` before an unpadded convolution is a change of its weights."""
    chain = [node for node in graph.node if node.op_type != "Shape"][:3]
    if [node.op_type for node in chain] != ["Mul", "Add", "Conv"]:
        return
    multiply, add, conv = chain
    weights, scale, shift = (weights_of(graph, node.input[1]) for node in (conv, multiply, add))
    set_weights(graph, conv.input[2], weights_of(graph, conv.input[2]) + shift * weights.sum(axis=(1, 2, 3)))
    set_weights(graph, conv.input[1], weights * scale)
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
    weights = weights_of(graph, name)
    filters = weights.reshape(len(weights), -1)
    step = np.abs(filters).max(axis=1, keepdims=True).clip(min=1e-12) / 127
    exact = filters / step
    rounded = exact.round()
    for row, errors in zip(rounded, rounded - exact, strict=True):
        excess = round(float(errors.sum()))
        order = np.argsort(np.where(np.abs(row) == 127, np.inf, -np.sign(excess) * errors))
        row[order[: abs(excess)]] -= np.sign(excess)
    set_weights(graph, name, (rounded * step).reshape(weights.shape))
