"""From a model file to C, an Arduino library, TensorFlow Lite and ONNX."""

from earmark.errors import require_extra

require_extra("export", "onnx")
