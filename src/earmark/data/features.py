"""A data set's log-mel frames, computed once and kept on disk so that memory does not grow with the data."""

import hashlib
import json
import os
import tempfile
import weakref
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from earmark.atomic import replacing
from earmark.audio.blocks import Floats, noting_heard
from earmark.audio.frontend import FrontEnd, frame_blocks, resampled_blocks
from earmark.data.clips import Clip
from earmark.errors import AudioError, DataError
from earmark.parallel import ordered_map
from earmark.progress import Progress

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Features:
    """The frames of `clips`, end to end. Clip i has rows `offsets[i]` to `offsets[i] + lengths[i]`."""

    clips: Sequence[Clip]
    front_end: FrontEnd
    file: BinaryIO
    offsets: Indices
    lengths: Indices
    digests: NDArray[np.uint64]
    """Equal for exact duplicates, whatever their names or containers."""
    waveforms: bool = False
    """Each row is then a hop of samples, in place of the frame at its start."""
    _hashed: dict[Path, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        weakref.finalize(self, self.file.close)

    def rows(self) -> NDArray[np.float16]:
        """Map the file. The pages that were read are given back when the result is dropped."""
        width = self.front_end.hop_samples if self.waveforms else self.front_end.mel_bands
        return np.asarray(np.memmap(self.file, np.float16, "r")).reshape(-1, width)

    def of(self, index: int) -> Floats:
        return self.rows()[self.offsets[index] :][: self.lengths[index]].astype(np.float32)

    def file_digests(self, clips: Iterable[Clip]) -> Mapping[Path, str]:
        """Covers those of `clips` that have a file. Each file is read once, when it is first asked for."""
        self._hashed.update(
            hash_files(clip.path for clip in clips if not clip.generate and clip.path not in self._hashed)
        )
        return self._hashed


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(paths: Iterable[Path]) -> dict[Path, str]:
    distinct = dict.fromkeys(paths)
    return dict(zip(distinct, ordered_map(hash_file, distinct), strict=True))


def frames_digest(frames: NDArray[np.floating]) -> int:
    return int.from_bytes(hashlib.sha256(frames.astype(np.float16, copy=False).tobytes()).digest()[:8])


def by_file(clips: Sequence[Clip]) -> list[list[int]]:
    """The positions of each file's clips."""
    by_path: dict[Path, list[int]] = defaultdict(list)
    for index, clip in enumerate(clips):
        by_path[clip.path].append(index)
    return list(by_path.values())


def load_features(
    clips: Sequence[Clip], front_end: FrontEnd, cache: Path | None = None, *, waveforms: bool = False
) -> Features:
    """Compute the frames, or reuse those of the same audio in the folder `cache`. Names every unreadable file."""
    if cache is None:
        try:
            with tempfile.TemporaryFile() as nameless:  # which even a kill does not leave behind
                index = _compute(clips, front_end, nameless, waveforms)
                return Features(clips, front_end, os.fdopen(os.dup(nameless.fileno()), "rb"), *index, waveforms)
        except OSError as error:
            error.filename = error.filename or tempfile.gettempdir()
            raise
    hashed = hash_files(clip.path for clip in clips if not clip.generate and is_readable(clip.path))
    contents = [(_hash_samples(clip) if clip.generate else hashed.get(clip.path), clip.span_s) for clip in clips]
    key = hashlib.sha256(json.dumps([asdict(front_end), waveforms, contents]).encode()).hexdigest()[:16]
    frames_file, index_file = cache / f"{key}.frames", cache / f"{key}.npz"
    if (stored := _read_index(index_file, frames_file)) is None:
        with replacing(frames_file) as partial, partial.open("wb") as output:
            offsets, lengths, digests = stored = _compute(clips, front_end, output, waveforms)
        with replacing(index_file) as partial, partial.open("wb") as output:
            np.savez(output, offsets=offsets, lengths=lengths, digests=digests, checksum=_checksum(frames_file))
    features = Features(clips, front_end, frames_file.open("rb"), *stored, waveforms)
    features._hashed.update(hashed)
    return features


def is_readable(path: Path) -> bool:
    """Any other file is named, with its fault, when it is decoded."""
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _hash_samples(clip: Clip) -> str:
    with clip.open() as audio:
        digest = hashlib.sha256(str(audio.sample_rate).encode())
        for block in audio.blocks:
            digest.update(block.tobytes())
    return digest.hexdigest()


def _read_index(index_file: Path, frames_file: Path) -> tuple[Indices, Indices, NDArray[np.uint64]] | None:
    """None if either file is missing or damaged. They hold nothing that cannot be computed again."""
    # NumPy and zipfile have no one error for a damaged archive: they raise eight kinds or more.
    with suppress(Exception), index_file.open("rb") as file, np.load(file) as stored:
        if stored["checksum"] == _checksum(frames_file):
            return stored["offsets"], stored["lengths"], stored["digests"]
    return None


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _compute(
    clips: Sequence[Clip], front_end: FrontEnd, output: BinaryIO, waveforms: bool
) -> tuple[Indices, Indices, NDArray[np.uint64]]:
    def read(indices: list[int]) -> list[NDArray[np.float16]] | AudioError:
        try:
            return frames_of_file([clips[index] for index in indices], front_end, waveforms)
        except AudioError as error:
            return error

    offsets, lengths = np.zeros((2, len(clips)), np.int64)
    digests = np.zeros(len(clips), np.uint64)
    files, faults, row = by_file(clips), [], 0
    results = Progress(ordered_map(read, files), "reading", len(files), False, unit="file", disable=None)
    for indices, result in zip(files, results, strict=True):
        if isinstance(result, AudioError):
            faults.append(str(result))
            continue
        for index, frames in zip(indices, result, strict=True):
            offsets[index], lengths[index] = row, len(frames)
            digests[index] = frames_digest(frames)
            output.write(frames.tobytes())
            row += len(frames)
    if faults:
        raise DataError("\n".join(faults))
    return offsets, lengths, digests


def _hops(front_end: FrontEnd, resampled: Iterator[Floats]) -> Iterator[Floats]:
    """As many rows as there would be frames. Of several channels the loudest is taken, since a mean can cancel."""
    held, size = np.empty(0, np.float32), front_end.hop_samples
    for block in resampled:
        held = np.concatenate([held, block[np.square(block).sum(axis=1).argmax()]])
        whole, held = np.split(held, [len(held) // size * size])
        yield whole.reshape(-1, size)
    yield np.pad(held, (0, size - len(held)))[None]


def _without_gaps(times_s: NDArray[np.float64], heard: list[tuple[float, float]]) -> NDArray[np.float64]:
    """Labels count missing audio, as a player does, and frames do not."""
    edges_s = np.array([0, *np.ravel(heard)])
    missing_s = np.cumsum(np.diff(edges_s, prepend=0) * (np.arange(len(edges_s)) % 2))
    return np.asarray(times_s - np.interp(times_s, edges_s, missing_s))


def frames_of_file(clips: list[Clip], front_end: FrontEnd, waveforms: bool = False) -> list[NDArray[np.float16]]:
    """Read a file once for all of its clips, keeping only their frames."""
    spans_s = np.array([clip.span_s or (0, np.inf) for clip in clips])
    heard: list[tuple[float, float]] = []
    parts: list[list[NDArray[np.float16]]] = [[] for _ in clips]
    at = 0
    with clips[0].open() as audio:
        noted = replace(audio, pieces=noting_heard(audio.pieces, audio.sample_rate, heard))
        for frames in (_hops if waveforms else frame_blocks)(front_end, resampled_blocks(front_end, noted)):
            spans = np.floor(_without_gaps(spans_s, heard) / front_end.hop_s) + np.array([0, 1])
            local = (spans - at).clip(0, len(frames)).astype(int)
            for index in np.flatnonzero(local[:, 1] > local[:, 0]):
                parts[index].append(frames[slice(*local[index])].astype(np.float16))
            at += len(frames)
            if at >= spans[:, 1].max():
                break
        for clip, found in zip(clips, parts, strict=True):
            if clip.span_s and not found:
                raise AudioError(f"the label '{clip.label}' at {clip.span_s[0]:g} s is past the end of the audio")
    return [np.concatenate(found) for found in parts]
