"""Large networks trained on AudioSet, whose answers a small one learns to give. The user names the file."""

import hashlib
import threading
from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.blocks import Floats
from earmark.errors import ModelError, require_extra

_RATE_HZ = 16_000


class Teacher(ABC):
    embedding_size: int
    class_count: int

    def __init__(self, content: bytes) -> None:
        self.digest = hashlib.sha256(content).hexdigest()

    @abstractmethod
    def hear(self, samples: Floats) -> tuple[Floats, Floats]:
        """From (clips, samples) at 16 kHz to each clip's embedding and its scores for AudioSet's classes."""


class EfficientAt(Teacher):
    """A MobileNet of Florian Schmid's EfficientAT, as an ONNX graph from its mel spectrogram to 527 logits."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        model = onnx.load_model_from_string(content)
        last_layer = [node for node in model.graph.node if node.op_type == "Gemm"][-1]
        model.graph.output.append(onnx.ValueInfoProto(name=last_layer.input[0]))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def hear(self, samples: Floats) -> tuple[Floats, Floats]:
        answers = [self._session.run(None, {self._input: efficientat_mels(clip)[None, None]}) for clip in samples]
        logits, embeddings = (np.vstack(parts) for parts in zip(*answers, strict=True))
        return embeddings, 0.5 + 0.5 * np.tanh(logits / 2)


class Yamnet(Teacher):
    """Google's YAMNet as a TensorFlow Lite file, which hears 0.975 s at a time."""

    WINDOW_SAMPLES, HOP_SAMPLES = 15_600, 7_680

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        from ai_edge_litert.interpreter import Interpreter
        from ai_edge_litert.tools import flatbuffer_utils

        model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
        graph = model.subgraphs[0]
        # Naming it as an output keeps the fast kernels, which preserving all tensors would turn off.
        pooled = next(at for at, tensor in enumerate(graph.tensors) if list(tensor.shape) == [1, 1, 1, 1024])
        graph.outputs = [pooled, graph.outputs[0]]
        self._interpreter = Interpreter(model_content=bytes(flatbuffer_utils.convert_object_to_bytearray(model)))
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = self._interpreter.get_output_details()
        self._lock = threading.Lock()

    def hear(self, samples: Floats) -> tuple[Floats, Floats]:
        spare = samples.shape[1] - self.WINDOW_SAMPLES
        starts = np.linspace(0, spare, max(0, round(spare / self.HOP_SAMPLES)) + 1).astype(int)
        answers = [self.hear_windows(clip, starts) for clip in samples]
        embeddings, scores = (np.array(parts).mean(axis=1) for parts in zip(*answers, strict=True))
        return embeddings, scores

    def hear_windows(self, samples: Floats, starts: np.ndarray) -> tuple[Floats, Floats]:
        """One row for the window at each of `starts`, kept inside the clip. A short clip is repeated."""
        samples = np.resize(samples, max(len(samples), self.WINDOW_SAMPLES))
        rows: tuple[list[Floats], list[Floats]] = ([], [])
        with self._lock:
            for start in np.clip(starts, 0, len(samples) - self.WINDOW_SAMPLES):
                self._interpreter.set_tensor(self._input, samples[start : start + self.WINDOW_SAMPLES])
                self._interpreter.invoke()
                for found, output in zip(rows, self._outputs, strict=True):
                    scale, zero_point = output["quantization"]
                    values = self._interpreter.get_tensor(output["index"]).ravel().astype(np.float32)
                    found.append((values - zero_point) * (scale or 1))
        return np.array(rows[0]), np.array(rows[1])


def load_teacher(path: Path) -> Teacher:
    content = path.read_bytes()
    is_tflite = content[4:8] == b"TFL3"
    if is_tflite:
        require_extra("export", "ai_edge_litert")
    try:
        teacher = (Yamnet if is_tflite else EfficientAt)(content)
        embeddings, scores = teacher.hear(np.zeros((1, 2 * _RATE_HZ), np.float32))
    except Exception as error:  # the runtimes' errors share no base class
        raise ModelError(f"{path}: a teacher is EfficientAT's ONNX file or YAMNet's TensorFlow Lite file") from error
    teacher.embedding_size, teacher.class_count = embeddings.shape[1], scores.shape[1]
    return teacher


def efficientat_mels(samples: Floats) -> Floats:
    """(bands, frames)"""
    windows = sliding_window_view(np.pad(samples, 200, "reflect"), 400)[::160] * np.hanning(400).astype(np.float32)
    squares = np.square(np.fft.rfft(windows, 512, norm="ortho").view(np.float32))
    return np.asarray((np.log(_efficientat_bands() @ (squares[:, ::2] + squares[:, 1::2]).T + 1e-5) + 4.5) / 5)


@cache
def _efficientat_bands() -> Floats:
    """Its front end is made for 32 kHz. Half the FFT at 16 kHz has the same bins, at a quarter of the power."""
    bins_hz = np.arange(257) * _RATE_HZ / 512
    pre_emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * bins_hz / 32_000)) ** 2
    spacing = np.log1p(15_000 / 700) / 129
    triangles = 1 - np.abs(np.log1p(bins_hz / 700) / spacing - np.arange(1, 129)[:, None])
    return np.asarray(triangles.clip(min=0) * pre_emphasis * 4 * 512, np.float32)
