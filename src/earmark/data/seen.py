"""Remembering in the model file which clips a model was trained on, so that it is never scored on them.

The marks are words. Most are 48-bit hashes: of a clip's frames, which outlast a new container; of its file, which
outlasts new labels and another processor's rounding; or of its freesound.org number. UrbanSound8K and ESC-50 go round
in many encodings and under other names, so one last word holds the fingerprints of their clips.
"""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.blocks import Floats
from earmark.audio.decode import open_audio
from earmark.audio.frontend import Framer, FrontEnd, frame_blocks, resampled_blocks
from earmark.data.clips import Clip
from earmark.data.features import Features, Indices, frames_digest, hash_file, is_readable
from earmark.data.fingerprint import FINGERPRINT_BYTES, Fingerprints, fingerprint
from earmark.data.published import ESC50_NAME, URBANSOUND8K_CLASSES, URBANSOUND8K_NAME
from earmark.errors import AudioError, ModelError
from earmark.model.spec import OTHER

_FREESOUND_NUMBER = re.compile(r"fs\d+")
_FINGERPRINTS = "fingerprints:"
_ANY_CLASS = OTHER
_LONGER_THAN_PUBLISHED_S = 6.0


def seen_marks(features: Features, indices: Indices, inherited: str = "") -> str:
    """The value of `Spec.seen` for a model trained on these clips. A generated clip is nobody's test, and gets none."""
    marks, joined = _parse(inherited)
    fingerprints = {joined[at : at + FINGERPRINT_BYTES] for at in range(0, len(joined), FINGERPRINT_BYTES)}
    clips = {index: features.clips[index] for index in indices if not features.clips[index].generate}
    known_by_bytes = []
    for index, clip in clips.items():
        if _is_published(clip):
            marks.add(_mark(f"{clip.group}/{_published_class(clip)}"))
            if of_sound := fingerprint(features.front_end, _frames(features, index)):
                fingerprints.add(of_sound)
                continue
        known_by_bytes.append(clip)
        if not features.waveforms:
            marks.add(_mark(str(features.digests[index])))
    file_digests = features.file_digests(known_by_bytes)
    marks.update(_mark(file_digests[clip.path]) for clip in known_by_bytes)
    packed = base64.b64encode(b"".join(sorted(fingerprints))).decode()
    return " ".join([*sorted(marks), *([_FINGERPRINTS + packed] if packed else [])])


class Seen:
    """What a model was trained on."""

    def __init__(self, marks: str, front_end: FrontEnd) -> None:
        self._marks, joined = _parse(marks)
        self._fingerprints, self._front_end = Fingerprints(joined), front_end

    def has_file(self, path: Path) -> bool:
        """Whether any part of it was trained on, as far as its name and its bytes tell."""
        return self._has(*_named_recordings(path)) or (is_readable(path) and self._has(hash_file(path)))

    def has_recording(self, path: Path) -> bool:
        """As `has_file`, but also by the sound of the whole, for a file that is scored in parts or on its events."""
        return self.has_file(path) or (bool(self._fingerprints) and self._whole_fingerprint(path) in self._fingerprints)

    def has_sound(self, clip: Clip, frames: Floats) -> bool:
        if self._has(f"{clip.group}/{clip.label}", f"{clip.group}/{_ANY_CLASS}", str(frames_digest(frames))):
            return True
        if _is_published(clip) or not self._fingerprints:  # its number has settled it
            return False
        return fingerprint(self._front_end, frames) in self._fingerprints

    def _whole_fingerprint(self, path: Path) -> bytes | None:
        try:
            with open_audio(path, on_warning=lambda _: None, end_s=_LONGER_THAN_PUBLISHED_S) as audio:
                frames = np.concatenate(list(frame_blocks(self._front_end, resampled_blocks(self._front_end, audio))))
        except AudioError:  # whoever goes on to read the file names its faults
            return None
        return fingerprint(self._front_end, frames)

    def _has(self, *identities: str) -> bool:
        return not self._marks.isdisjoint(map(_mark, identities))


def was_seen(features: Features, indices: Indices, marks: str) -> NDArray[np.bool_]:
    seen = Seen(marks, features.front_end)
    clips = {index: features.clips[index] for index in indices if marks and not features.clips[index].generate}
    in_parts = {clip.path for clip in clips.values() if clip.span_s}
    paths = {clip.path for clip in clips.values()}
    files = {path for path in paths if (seen.has_recording if path in in_parts else seen.has_file)(path)}
    found = {at for at, clip in clips.items() if clip.path in files or seen.has_sound(clip, _frames(features, at))}
    return np.array([index in found for index in indices], bool)


def _is_published(clip: Clip) -> bool:
    return bool(_FREESOUND_NUMBER.fullmatch(clip.group))


def _published_class(clip: Clip) -> str:
    """A few of UrbanSound8K's recordings have one class in one fold and another in the next, so the class counts."""
    if name := URBANSOUND8K_NAME.search(clip.path.stem):
        return URBANSOUND8K_CLASSES[int(name["class_id"])]
    return _ANY_CLASS if ESC50_NAME.search(clip.path.stem) else clip.label


def _named_recordings(path: Path) -> Iterator[str]:
    classes: Sequence[str] = ()
    if name := URBANSOUND8K_NAME.search(path.stem):
        classes = [URBANSOUND8K_CLASSES[int(name["class_id"])], _ANY_CLASS]
    elif name := ESC50_NAME.search(path.stem):
        classes = [*URBANSOUND8K_CLASSES, _ANY_CLASS]
    return (f"fs{name['recording']}/{label}" for label in classes if name)


def _frames(features: Features, index: int) -> Floats:
    rows = features.of(index)
    return Framer(features.front_end).feed(rows.reshape(1, -1), last=True)[: len(rows)] if features.waveforms else rows


def _parse(marks: str) -> tuple[set[str], bytes]:
    words, _, packed = marks.partition(_FINGERPRINTS)
    try:
        return set(words.split()), np.frombuffer(base64.b64decode(packed), f"V{FINGERPRINT_BYTES}").tobytes()
    except ValueError:
        raise ModelError("the model's record of its training clips is damaged") from None


def _mark(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="surrogateescape")).hexdigest()[:12]
