"""Finding audio files."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.errors import warn

_SOUND_SUFFIXES = (
    "3ga aac ac3 adts aif aifc aiff amr ape au awb bwf caf eac3 ec3 f4a flac m4a m4b m4r mka mp1 mp2 mp3 mpa mpga "
    "oga ogg opus rf64 snd spx w64 wav wave weba wma wv"
)
_VIDEO_SUFFIXES = "3g2 3gp 3gpp asf avi f4v flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts ogv qt ts vob webm wmv"
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_SOUND_SUFFIXES} {_VIDEO_SUFFIXES}".split())


def audio_files_in(folder: Path) -> list[Path]:
    return files_in(folder, AUDIO_SUFFIXES)


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """Every such file below `folder`, in name order. Hidden ones are skipped and a linked folder is read once."""

    def skip(error: OSError) -> None:  # as the system folders of a memory card are
        warn(f"{error.filename}: {error.strerror}; this folder is left out")

    found: list[Path] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=skip, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [
            Path(parent, name)
            for name in sorted(names)
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes
        ]
    return found


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """Expand folders, and list no file twice. Any other path is kept, so that opening it names its fault."""
    return list(dict.fromkeys(file for path in paths for file in (path.is_dir() and audio_files_in(path)) or [path]))
