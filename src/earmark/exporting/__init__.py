"""From a model file to ONNX, TensorFlow Lite and C. All int8 comes from `quantise`."""

from earmark.errors import require_extra

require_extra("export", "onnx", "ai_edge_litert")
