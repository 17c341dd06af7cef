"""A model as an ONNX graph that can be read and changed: its encoder alone, or with its head."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from earmark.errors import ModelError
from earmark.model.file import ModelFile
from earmark.model.head import identity_head


def encoder_graph(file: ModelFile) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(file.encoder)
    except Exception:  # protobuf's error, whose class is not ours to import
        raise ModelError("the model's encoder is damaged") from None
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in model.graph.initializer):
        raise ModelError("the model's encoder refers to other files")
    return model


def takes_patches(model: onnx.ModelProto) -> bool:
    """Such a graph's time axis has a fixed length. The others take any number of frames."""
    return bool(model.graph.input[0].type.tensor_type.shape.dim[2].HasField("dim_value"))


def whole_graph(file: ModelFile) -> onnx.ModelProto:
    """From `frames` to `logits`, and to `frame_logits` where the model finds events."""
    model, head = encoder_graph(file), file.head
    graph, count = model.graph, len(file.spec.labels)
    graph.ClearField("output")

    def add_head(operator: str, source: str, name: str, weights: NDArray[Any], bias: NDArray[Any], **more: Any) -> None:
        graph.initializer.append(numpy_helper.from_array(weights, f"{name}.weight"))
        graph.initializer.append(numpy_helper.from_array(bias, f"{name}.bias"))
        graph.node.append(helper.make_node(operator, [source, f"{name}.weight", f"{name}.bias"], [name], **more))

    if takes_patches(model):
        if np.array_equal(head.window_weights, identity_head(count).window_weights) and not head.window_bias.any():
            rename(graph, "embeddings", "logits")
        else:  # a window holds one embedding, which is both its mean and its maximum
            add_head(
                "Gemm", "embeddings", "logits", np.add(*np.hsplit(head.window_weights, 2)), head.window_bias, transB=1
            )
        graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["windows", count]))
        return model
    kernel = [file.spec.windowing.pooled_steps, 1]
    graph.node.append(helper.make_node("AveragePool", ["embeddings"], ["window_mean"], kernel_shape=kernel))
    graph.node.append(helper.make_node("MaxPool", ["embeddings"], ["window_max"], kernel_shape=kernel))
    graph.node.append(helper.make_node("Concat", ["window_mean", "window_max"], ["window_vectors"], axis=1))
    add_head("Conv", "window_vectors", "logits", head.window_weights[..., None, None], head.window_bias)
    graph.output.append(helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, count, "windows", 1]))
    if head.frame_weights is not None and head.frame_bias is not None:
        add_head("Conv", "embeddings", "frame_logits", head.frame_weights[..., None, None], head.frame_bias)
        graph.output.append(
            helper.make_tensor_value_info("frame_logits", onnx.TensorProto.FLOAT, [1, count, "steps", 1])
        )
    return model


def rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
    for value in (*graph.output, *graph.value_info):
        if value.name == old:
            value.name = new


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def weights_of(graph: onnx.GraphProto, name: str) -> NDArray[Any]:
    return next(numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name == name)


def set_weights(graph: onnx.GraphProto, name: str, values: NDArray[Any]) -> None:
    tensor = next(tensor for tensor in graph.initializer if tensor.name == name)
    tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))
