"""Google's YAMNet, as a teacher and as a peer. DATA/yamnet/ holds yamnet.tflite and yamnet_521_labels.txt."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

RATE_HZ = 16_000
WINDOW_SAMPLES = 15_600
_EMBEDDING_TENSOR = 115


class Yamnet:
    def __init__(self, data: Path, threads: int = 1) -> None:
        self.labels = (data / "yamnet/yamnet_521_labels.txt").read_text().splitlines()
        model = flatbuffer_utils.read_model(str(data / "yamnet/yamnet.tflite"))
        # Naming the embedding as an output keeps the fast kernels, which preserving all tensors would turn off.
        model.subgraphs[0].outputs = [*model.subgraphs[0].outputs, _EMBEDDING_TENSOR]
        content = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
        self._interpreter = Interpreter(model_content=content, num_threads=threads)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = self._interpreter.get_output_details()

    def run(self, samples: np.ndarray, starts: range) -> tuple[np.ndarray, np.ndarray]:
        """Scores and embeddings of the windows at `starts`, kept inside the clip. A short clip is repeated."""
        samples = np.resize(samples, max(len(samples), WINDOW_SAMPLES))
        results: tuple[list[np.ndarray], list[np.ndarray]] = ([], [])
        for start in np.clip(starts, 0, len(samples) - WINDOW_SAMPLES):
            self._interpreter.set_tensor(self._input, samples[start : start + WINDOW_SAMPLES])
            self._interpreter.invoke()
            for rows, output in zip(results, self._outputs, strict=True):
                scale, zero_point = output["quantization"]
                values = self._interpreter.get_tensor(output["index"]).ravel().astype(np.float32)
                rows.append((values - zero_point) * scale if scale else values)
        return np.array(results[0]), np.array(results[1])
