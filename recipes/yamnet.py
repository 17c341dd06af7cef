"""Google's YAMNet, the peer to beat. DATA/yamnet/ holds yamnet.tflite and yamnet_521_labels.txt."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

RATE_HZ = 16_000
WINDOW_SAMPLES = 15_600
HOP_SAMPLES = 7_680
_EMBEDDING_TENSOR = 115


class Yamnet:
    def __init__(self, data: Path, threads: int = 1, *, embeddings: bool) -> None:
        self.labels = (data / "yamnet/yamnet_521_labels.txt").read_text().splitlines()
        model = flatbuffer_utils.read_model(str(data / "yamnet/yamnet.tflite"))
        if embeddings:  # naming it as the output keeps the fast kernels, which preserving all tensors would turn off
            model.subgraphs[0].outputs = [_EMBEDDING_TENSOR]
        content = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
        self._interpreter = Interpreter(model_content=content, num_threads=threads)
        self._interpreter.allocate_tensors()
        self._input, self._output = self._interpreter.get_input_details()[0], self._interpreter.get_output_details()[0]

    def run(self, samples: np.ndarray, starts: range) -> np.ndarray:
        """The scores or embeddings of the windows at `starts`, kept inside the clip. A short clip is repeated."""
        if len(samples) < WINDOW_SAMPLES:
            samples = np.resize(samples, WINDOW_SAMPLES)
        rows = []
        for start in np.clip(starts, 0, len(samples) - WINDOW_SAMPLES):
            self._interpreter.set_tensor(self._input["index"], samples[start : start + WINDOW_SAMPLES])
            self._interpreter.invoke()
            rows.append(self._interpreter.get_tensor(self._output["index"]).ravel())
        scale, zero_point = self._output["quantization"]
        return (np.array(rows, np.float32) - zero_point) * (scale or 1)
