"""Scenes mixed once and kept on disk with a teacher's answers, since a scene costs more to make than to train on."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.parallel import can_fork, ordered_map
from earmark.processes import forked_map
from earmark.progress import Progress
from earmark.training.compact import WINDOWING
from earmark.training.scenes.mixing import Mixing
from earmark.training.scenes.sampling import Sampler
from earmark.training.scenes.scene import MOST_SOUNDS, STEPS, make_scene
from earmark.training.teachers import Teacher

Bank = NDArray[np.void]
"""One record per scene, with a `Scene`'s fields but for its samples, and `teacher_embedding` and `teacher_scores`."""

_CHUNK_SCENES = 16


def bank_key(sampler: Sampler, mixing: Mixing, teacher: Teacher | None, seed: int) -> str:
    """It changes with anything that changes a scene, so that no bank outlives its audio."""
    drawn = (sampler.odds + sampler.background_odds) > 0
    settings = [asdict(sampler.waveforms.front_end), asdict(mixing), teacher and teacher.digest, seed]
    arrays = (sampler.waveforms.digests * drawn, sampler.odds.round(9), sampler.background_odds.round(9))
    return hashlib.sha256(json.dumps(settings).encode() + b"".join(map(np.ndarray.tobytes, arrays))).hexdigest()[:16]


def fill_bank(folder: Path, count: int, sampler: Sampler, mixing: Mixing, teacher: Teacher | None, seed: int) -> Bank:
    """Each chunk of scenes has its own seed, so a bank that was stopped or is too small grows into the same one."""
    record = np.dtype(
        [
            ("frames", np.float16, (WINDOWING.window_frames, sampler.waveforms.front_end.mel_bands)),
            ("clips", np.int32, (MOST_SOUNDS,)),
            ("window_shares", np.float16, (MOST_SOUNDS,)),
            ("step_shares", np.float16, (MOST_SOUNDS, STEPS)),
            ("teacher_embedding", np.float16, (teacher.embedding_size if teacher else 0,)),
            ("teacher_scores", np.float16, (teacher.class_count if teacher else 0,)),
        ]
    )

    def chunk(number: int) -> bytes:
        rng = np.random.default_rng([seed, number])
        scenes = [make_scene(sampler, mixing, rng) for _ in range(_CHUNK_SCENES)]
        records = np.zeros(_CHUNK_SCENES, record)
        for name in ("frames", "clips", "window_shares", "step_shares"):
            records[name] = [getattr(scene, name) for scene in scenes]
        if teacher:
            heard = np.array([scene.samples for scene in scenes])
            heard *= 0.5 / (np.abs(heard).max(axis=1, keepdims=True) + 1e-9)
            records["teacher_embedding"], records["teacher_scores"] = teacher.hear(heard)
        return records.tobytes()

    folder.mkdir(parents=True, exist_ok=True)
    path, chunk_bytes = folder / f"{bank_key(sampler, mixing, teacher, seed)}.scenes", _CHUNK_SCENES * record.itemsize
    with path.open("ab") as file:
        missing = range(file.tell() // chunk_bytes, -(-count // _CHUNK_SCENES))
        if missing:
            file.truncate(missing.start * chunk_bytes)
        chunks = forked_map(chunk, missing) if can_fork() else ordered_map(chunk, missing)
        file.writelines(Progress(chunks, "mixing scenes", len(missing), False, disable=None))
    return np.asarray(np.memmap(path, record, "r", shape=count))
