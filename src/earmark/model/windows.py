"""Running a network along frames that arrive in blocks."""

from dataclasses import dataclass

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.blocks import Floats
from earmark.audio.frontend import mean_square
from earmark.errors import ModelError
from earmark.model.file import ModelFile
from earmark.model.spec import Spec

FAINT_PENALTY = 20
"""A streaming network cannot hear level, so a window that is too faint has all its logits lowered by this."""
_STREAM_WINDOWS_PER_RUN = 160
_PATCHES_PER_RUN = 4


@dataclass(frozen=True)
class Windows:
    logits: Floats
    """(windows, classes)"""
    moment_logits: Floats
    """For the newest moment that each window can judge."""
    mean_square: Floats


class Runner:
    """A network in ONNX Runtime. Each call uses one thread; the cores are shared out over files and stages."""

    def __init__(self, file: ModelFile) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it would plan and keep memory anew for each length of input
        try:
            self._session = onnxruntime.InferenceSession(file.network, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError("the model's network is damaged, or needs a newer onnxruntime") from error
        self._class_count = len(file.spec.labels)
        self._outputs = ["logits", "moment_logits"] if file.spec.windowing.streams else ["logits"]

    def __call__(self, frames: Floats) -> list[Floats]:
        """From (batch, frames, bands) to each output as (batch x steps, classes)."""
        try:
            outputs = self._session.run(self._outputs, {"frames": np.ascontiguousarray(frames[:, None])})
            shaped = [output.reshape(len(frames), self._class_count, -1) for output in outputs]
        except Exception as error:
            raise ModelError("the model's network does not fit its settings") from error
        return [output.transpose(0, 2, 1).reshape(-1, self._class_count) for output in shaped]


class WindowScorer:
    def __init__(self, spec: Spec, run: Runner) -> None:
        self._spec, self._run = spec, run
        self._held = np.empty((0, spec.front_end.mel_bands), np.float32)
        self._mean_kernel = np.full(spec.windowing.window_frames, 1 / spec.windowing.window_frames, np.float32)
        self._scored_any = False

    def feed(self, frames: Floats) -> list[Windows]:
        windowing = self._spec.windowing
        size, step = windowing.window_frames, windowing.step_frames
        frames = np.concatenate([self._held, frames])
        count = max(0, (len(frames) - size) // step + 1)
        self._held = frames[count * step :]
        self._scored_any |= count > 0
        most = _STREAM_WINDOWS_PER_RUN if windowing.streams else _PATCHES_PER_RUN
        return [
            self._score(frames[at * step : (min(at + most, count) - 1) * step + size]) for at in range(0, count, most)
        ]

    def finish(self) -> list[Windows]:
        """A clip shorter than one window is repeated to fill it, as in training."""
        if self._scored_any:
            return []
        return [self._score(np.resize(self._held, (self._spec.windowing.window_frames, self._held.shape[1])))]

    def _score(self, frames: Floats) -> Windows:
        size, step = self._spec.windowing.window_frames, self._spec.windowing.step_frames
        levels = np.convolve(mean_square(self._spec.front_end, frames), self._mean_kernel, "valid")[::step]
        if not self._spec.windowing.streams:
            logits = self._run(sliding_window_view(frames, size, axis=0)[::step].transpose(0, 2, 1))[0]
            return Windows(logits, logits, levels)
        logits, moment_logits = self._run(frames[None])
        logits[levels < faint_mean_squares(self._spec)[logits.argmax(axis=1)]] -= FAINT_PENALTY
        return Windows(logits, moment_logits[-len(logits) :], levels)


def faint_mean_squares(spec: Spec) -> Floats:
    return np.asarray(10 ** (np.array(spec.faint_dbfs) / 10), np.float32)


def to_scores(spec: Spec, logits: Floats) -> Floats:
    """A streaming network scores each class on its own; the others share a total of 1 among the classes."""
    if spec.windowing.streams:
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True), np.float32)
