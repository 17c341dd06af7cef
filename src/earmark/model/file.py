"""The model file: a zip archive with no pickle in it. docs/model-file.md describes the format."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from earmark import limits
from earmark.atomic import replacing
from earmark.audio.frontend import FrontEnd
from earmark.errors import ModelError
from earmark.model.spec import OTHER, Spec, Windowing

FORMAT_VERSION = 1
BUNDLED_PATH = Path(__file__).with_name("default.earmark")
_SPEC, _NETWORK, _WEIGHTS = "earmark.json", "network.onnx", "weights.npz"


@dataclass(frozen=True)
class ModelFile:
    spec: Spec
    network: bytes
    """ONNX, with batch norm folded into the convolutions."""
    weights: bytes = b""
    """The trainable weights as .npz, where the architecture can be fine-tuned."""


def model_path(path: str | os.PathLike[str]) -> Path:
    return BUNDLED_PATH if path == "default" else Path(path)


def write_model_file(model: ModelFile, path: Path) -> None:
    spec = json.dumps({"format_version": FORMAT_VERSION, **asdict(model.spec)}, indent=1).encode()
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in ((_SPEC, spec), (_NETWORK, model.network), (_WEIGHTS, model.weights)):
            archive.writestr(zipfile.ZipInfo(name), content)  # undated, so equal models are equal files


def read_model_file(path: str | os.PathLike[str]) -> ModelFile:
    try:
        with zipfile.ZipFile(model_path(path)) as archive:
            if _SPEC not in archive.namelist():
                raise ModelError("not an earmark model")
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_MODEL_BYTES:
                raise ModelError(f"larger than the {limits.MAX_MODEL_BYTES >> 20} MB that earmark takes for a model")
            return ModelFile(_parse_spec(archive.read(_SPEC)), archive.read(_NETWORK), archive.read(_WEIGHTS))
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, KeyError, TypeError, ValueError):
        raise ModelError(f"{path}: not an earmark model, or a damaged one") from None


def _parse_spec(content: bytes) -> Spec:
    fields = dict(json.loads(content))
    version = fields.pop("format_version")
    if version > FORMAT_VERSION:
        raise ModelError(f"model format {version} is newer than this earmark reads ({FORMAT_VERSION}); upgrade earmark")
    front_end, windowing = FrontEnd(**fields.pop("front_end")), Windowing(**fields.pop("windowing"))
    spec = Spec(front_end=front_end, windowing=windowing, **fields)
    per_class = (spec.thresholds, spec.event_thresholds, spec.event_steps, spec.faint_dbfs)
    sizes = [
        (len(spec.labels), 1, limits.MAX_CLASSES),
        (front_end.sample_rate, 4_000, limits.MAX_SAMPLE_RATE_HZ),
        (front_end.fft_size, 64, 2**14),
        (front_end.hop_samples, 32, front_end.fft_size),
        (front_end.mel_bands, 1, front_end.fft_size // 4),
        (windowing.window_frames, 1, 2**12),
        (windowing.step_frames, 1, windowing.window_frames),
        (windowing.moment_frames, 0, windowing.window_frames),
    ]
    if not (
        all(isinstance(size, int) and low <= size <= high for size, low, high in sizes)
        and all(
            isinstance(text, str) for text in (*spec.labels, spec.architecture, spec.seen, spec.credit, spec.licence)
        )
        and len(set(spec.labels) - {OTHER}) == len(spec.labels)
        and all(len(values) == len(spec.labels) and all(map(math.isfinite, values)) for values in per_class)
    ):
        raise ModelError("its settings are damaged")
    return spec
