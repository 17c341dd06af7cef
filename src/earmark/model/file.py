"""The model file: a zip archive with no pickle in it. docs/model-file.md describes the format."""

import hashlib
import io
import json
import math
import os
import stat
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from earmark import limits
from earmark.atomic import replacing
from earmark.audio.frontend import FrontEnd
from earmark.errors import ModelError
from earmark.model.head import Head
from earmark.model.migration import from_format_1
from earmark.model.registry import model_path
from earmark.model.rules import NEVER_FAINT_DBFS, Rule
from earmark.model.spec import OTHER, Spec, Windowing

FORMAT_VERSION = 2
_SETTINGS, _ENCODER, _HEAD, _WEIGHTS = "earmark.json", "encoder.onnx", "head.npz", "weights.npz"
_FORMAT_1_NETWORK = "network.onnx"
_MAX_GAP_S = 60  # a stream keeps this much audio, to measure a gap that it bridges
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class ModelFile:
    spec: Spec
    encoder: bytes
    """ONNX, from `frames` to `embeddings`, with batch norm folded into the convolutions."""
    head: Head
    rules: tuple[Rule, ...]
    """One for each class."""
    weights: bytes = b""
    """The encoder's trainable weights as .npz, where the architecture can be fine-tuned."""
    format_1_hash: str = ""
    """If it was read from format 1, the hash by which the runs of that time name it."""

    @cached_property
    def encoder_hash(self) -> str:
        """Equal for models that give the same embeddings of the same audio."""
        hearing = json.dumps([asdict(self.spec.front_end), asdict(self.spec.windowing)], sort_keys=True)
        return hashlib.sha256(hearing.encode() + self.encoder).hexdigest()

    @cached_property
    def content_hash(self) -> str:
        """Equal for models that give the same answers."""
        head, rules = self.head, [astuple(rule) for rule in self.rules]
        settings = json.dumps(
            [self.encoder_hash, self.spec.labels, head.activation, head.pooling, rules], default=float
        )
        return hashlib.sha256(
            b"".join([settings.encode(), *map(np.ndarray.tobytes, head.arrays().values())])
        ).hexdigest()


def write_model_file(model: ModelFile, path: Path) -> None:
    settings = {
        "format_version": FORMAT_VERSION,
        **asdict(model.spec),
        "head": {"activation": model.head.activation, "pooling": model.head.pooling},
        "rules": [asdict(rule) for rule in model.rules],
    }
    members = {
        _SETTINGS: json.dumps(settings, indent=1, default=float).encode(),
        _ENCODER: model.encoder,
        _HEAD: pack_arrays(model.head.arrays()),
        _WEIGHTS: model.weights,
    }
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            method = zipfile.ZIP_DEFLATED if name == _SETTINGS else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)  # undated, so equal models are equal files


def read_model_file(name: str | os.PathLike[str]) -> ModelFile:
    """Open a model file of any format so far, or a bundled model by its name."""
    path = model_path(name)
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):  # opening a pipe would wait for ever
            raise ModelError("not a regular file")
        with zipfile.ZipFile(path) as archive:
            return _checked(_read(archive))
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ModelError(f"{name}: {error.strerror}") from None
    except (*_DAMAGE, ArithmeticError, MemoryError):
        raise ModelError(f"{name}: not an earmark model, or a damaged one") from None


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, values, allow_pickle=False)
    return packed.getvalue()


def unpack_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            _check_size(arrays.zip)
            return dict(arrays)
    except _DAMAGE:
        raise ModelError("its weights are damaged") from None


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_MODEL_BYTES:
        raise ModelError(f"larger than the {limits.MAX_MODEL_BYTES >> 20} MB that earmark takes for a model")


def _read(archive: zipfile.ZipFile) -> ModelFile:
    if _SETTINGS not in archive.namelist():
        raise ModelError("not an earmark model")
    _check_size(archive)
    settings, weights = dict(json.loads(archive.read(_SETTINGS))), archive.read(_WEIGHTS)
    version = settings.pop("format_version")
    if version > FORMAT_VERSION:
        raise ModelError(f"model format {version} is newer than this earmark reads ({FORMAT_VERSION}); upgrade earmark")
    format_1_hash = ""
    if version == 1:
        network, trained = archive.read(_FORMAT_1_NETWORK), unpack_arrays(weights) if weights else {}
        settings, encoder, arrays = from_format_1(settings, network, trained)
        format_1_hash = hashlib.sha256(network).hexdigest()
    else:
        encoder, arrays = archive.read(_ENCODER), unpack_arrays(archive.read(_HEAD))
    head, rules = Head(**(arrays | settings.pop("head"))), tuple(Rule(**rule) for rule in settings.pop("rules"))
    front_end, windowing = FrontEnd(**settings.pop("front_end")), Windowing(**settings.pop("windowing"))
    spec = Spec(front_end=front_end, windowing=windowing, **settings)
    return ModelFile(spec, encoder, head, rules, weights, format_1_hash)


def _checked(file: ModelFile) -> ModelFile:
    spec, head = file.spec, file.head
    if not _spec_is_sound(spec) or not all(map(_rule_is_sound, file.rules)):
        raise ModelError("its settings are damaged")
    for part in (spec.front_end, head):
        for name, hint in get_type_hints(type(part)).items():
            if (choices := get_args(hint)) and isinstance(choices[0], str) and getattr(part, name) not in choices:
                raise ModelError(f"this earmark has no {name} {getattr(part, name)!r}; upgrade earmark")
    count, size = len(spec.labels), head.embedding_size
    if len(head.window_weights) != count or len(file.rules) != count:
        raise ModelError(
            f"damaged: it has {count} labels, {len(head.window_weights)} outputs and {len(file.rules)} rules"
        )
    shapes = [(count, 2 * size), (count,), *([(count, size), (count,)] if head.finds_events else [])]
    arrays = head.arrays().values()
    if not size or [values.shape for values in arrays] != shapes or not all(np.isfinite(part).all() for part in arrays):
        raise ModelError("its head is damaged")
    return file


def _spec_is_sound(spec: Spec) -> bool:
    front_end, windowing = spec.front_end, spec.windowing
    sizes = [
        (len(spec.labels), 1, limits.MAX_CLASSES),
        (front_end.sample_rate, 4_000, limits.MAX_SAMPLE_RATE_HZ),
        (front_end.fft_size, 64, 2**14),
        (front_end.hop_samples, 32, front_end.fft_size),
        (front_end.mel_bands, 1, front_end.fft_size // 4),
        (windowing.window_frames, 1, 2**12),
        (windowing.step_frames, 1, windowing.window_frames),
        (windowing.embedding_frames, 1, windowing.window_frames),
    ]
    return (
        all(isinstance(size, int) and low <= size <= high for size, low, high in sizes)
        and (windowing.window_frames - windowing.embedding_frames) % windowing.step_frames == 0
        and 0 <= front_end.low_hz < 1000
        and all(
            isinstance(text, str) for text in (*spec.labels, spec.architecture, spec.seen, spec.credit, spec.licence)
        )
        and len(set(spec.labels) - {OTHER}) == len(spec.labels)
    )


def _rule_is_sound(rule: Rule) -> bool:
    return (
        all(math.isfinite(value) for value in (rule.clip_threshold, rule.event_threshold, rule.min_length_s))
        and 0 <= rule.gap_s <= _MAX_GAP_S
        and 0 <= rule.hold_ratio <= 1
        and NEVER_FAINT_DBFS <= rule.faint_dbfs <= -NEVER_FAINT_DBFS
        and (rule.evidence_s is None or rule.evidence_s > 0)
    )
