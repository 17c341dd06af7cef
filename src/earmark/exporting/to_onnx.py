"""A plain ONNX model from log-mel frames to scores."""

import json
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from earmark.exporting.graph import rename, takes_patches
from earmark.exporting.metadata import metadata
from earmark.model.file import ModelFile
from earmark.model.head import identity_head


def onnx_bytes(network: onnx.ModelProto, file: ModelFile) -> bytes:
    """The first output is `scores`, as (windows, classes). The network's logits follow it."""
    model, class_count = _unsigned(network), len(file.spec.labels)
    graph, logits = model.graph, "logits"
    if not takes_patches(model):
        graph.initializer.append(helper.make_tensor("class_rows", onnx.TensorProto.INT64, [2], [class_count, -1]))
        graph.node.append(helper.make_node("Reshape", ["logits", "class_rows"], ["logits_by_class"]))
        graph.node.append(helper.make_node("Transpose", ["logits_by_class"], [logits := "logits_by_window"]))
    graph.node.append(helper.make_node(file.head.activation.capitalize(), [logits], ["scores"]))
    graph.output.insert(0, helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["windows", class_count]))
    helper.set_model_props(model, {key: json.dumps(value, default=float) for key, value in metadata(file).items()})
    return bytes(model.SerializeToString())


def stand_in(network: onnx.ModelProto, file: ModelFile) -> ModelFile:
    """A model that labels clips with the logits of a whole exported network, by taking them for its embeddings."""
    model, windowing = _unsigned(network), file.spec.windowing
    rename(model.graph, "embeddings", "inner_embeddings")
    rename(model.graph, "logits", "embeddings")
    head = replace(identity_head(len(file.spec.labels)), activation=file.head.activation, pooling=file.head.pooling)
    spec = replace(file.spec, windowing=replace(windowing, embedding_frames=windowing.window_frames))
    return replace(file, spec=spec, encoder=model.SerializeToString(), head=head)


def _unsigned(network: onnx.ModelProto) -> onnx.ModelProto:
    """The same 8-bit values, stored plus 128: on x86 without VNNI, ONNX Runtime's signed products saturate."""
    model = onnx.ModelProto()
    model.CopyFrom(network)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            unsigned = (numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(unsigned, tensor.name))
    model.graph.ClearField("value_info")
    return model
