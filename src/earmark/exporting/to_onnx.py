"""A plain ONNX model from log-mel frames to scores."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from earmark.exporting.metadata import metadata
from earmark.model.file import ModelFile


def onnx_bytes(network: onnx.ModelProto, file: ModelFile) -> bytes:
    """The first output is `scores`, as (windows, classes). The network's logits follow it."""
    model = onnx.ModelProto()
    model.CopyFrom(network)
    graph, class_count = model.graph, len(file.spec.labels)
    # The same 8-bit values, stored plus 128: on x86 without VNNI, ONNX Runtime's products of signed weights saturate.
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            unsigned = (numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(unsigned, tensor.name))
    graph.ClearField("value_info")
    if file.head.activation == "sigmoid":
        graph.initializer.append(helper.make_tensor("class_rows", onnx.TensorProto.INT64, [2], [class_count, -1]))
        graph.node.append(helper.make_node("Reshape", ["logits", "class_rows"], ["logits_by_class"]))
        graph.node.append(helper.make_node("Transpose", ["logits_by_class"], ["logits_by_window"]))
        graph.node.append(helper.make_node("Sigmoid", ["logits_by_window"], ["scores"]))
    else:
        graph.node.append(helper.make_node("Softmax", ["logits"], ["scores"]))
    graph.output.insert(0, helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["windows", class_count]))
    helper.set_model_props(model, metadata(file))
    return bytes(model.SerializeToString())
