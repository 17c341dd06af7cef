"""The encoder: from frames to one embedding per step, in ONNX Runtime."""

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.blocks import Floats
from earmark.errors import ModelError
from earmark.model.file import ModelFile

_STEPS_PER_RUN = 160
_PATCHES_PER_RUN = 4


class Encoder:
    """Each call uses one thread; the cores are shared out over files and stages."""

    def __init__(self, file: ModelFile) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it would plan and keep memory anew for each length of input
        try:
            self._session = onnxruntime.InferenceSession(file.encoder, options, ["CPUExecutionProvider"])
            # A graph whose time axis has a fixed length takes a batch of patches. The others share work between steps.
            self._takes_patches = isinstance(self._session.get_inputs()[0].shape[2], int)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError("the model's encoder is damaged, or needs a newer onnxruntime") from error
        self._windowing, self._size = file.spec.windowing, file.head.embedding_size

    def __call__(self, frames: Floats) -> Floats:
        """From (frames, bands), enough for one embedding at least, to (steps, values)."""
        span, step = self._windowing.embedding_frames, self._windowing.step_frames
        embeddings = np.empty(((len(frames) - span) // step + 1, self._size), np.float32)
        most = _PATCHES_PER_RUN if self._takes_patches else _STEPS_PER_RUN
        for at in range(0, len(embeddings), most):
            count = min(most, len(embeddings) - at)
            embeddings[at : at + count] = self._run(frames[at * step : (at + count - 1) * step + span], count)
        return embeddings

    def _run(self, frames: Floats, count: int) -> Floats:
        span, step = self._windowing.embedding_frames, self._windowing.step_frames
        batch = sliding_window_view(frames, span, 0)[::step].transpose(0, 2, 1) if self._takes_patches else frames[None]
        try:
            (output,) = self._session.run(["embeddings"], {"frames": np.ascontiguousarray(batch[:, None], np.float32)})
            rows: Floats = np.moveaxis(output, 1, -1).reshape(count, output.shape[1])
        except Exception as error:
            raise ModelError("the model's encoder does not fit its settings") from error
        if rows.shape[1] != self._size:
            raise ModelError(f"the model is damaged: its encoder gives {rows.shape[1]} values, not {self._size}")
        return rows
