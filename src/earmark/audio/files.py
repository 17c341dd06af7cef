"""Finding audio files."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.errors import warn

_SOUND_SUFFIXES = "aac ac3 aif aifc aiff amr ape au bwf caf flac m4a m4b mka mp2 mp3 oga ogg opus rf64 w64 wav wma wv"
_VIDEO_SUFFIXES = "3gp avi m4v mkv mov mp4 webm"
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
