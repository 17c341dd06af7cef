"""Networks and how they are trained."""

from earmark.errors import require_extra

require_extra("train", "torch", "onnx", "onnxscript")
