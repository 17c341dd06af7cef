"""Audio whose folders name its classes."""

import re
from pathlib import Path

from earmark.data.annotations import has_times
from earmark.data.clip_tables import names_clips
from earmark.data.clips import Clip
from earmark.data.tables import TABLE_SUFFIXES
from earmark.errors import DataError, listed, warn

_SPLIT_NAME = re.compile(r"train(ing)?|test(ing)?|val(id|idation)?|dev|eval|fold[ _-]?\d+", re.IGNORECASE)
_CONTAINER_NAME = re.compile(
    r"(.*[\W_])?(audios?|wavs?|wavfiles|files|data|dataset|clips|sounds|samples|recordings|examples)([\W_].*)?",
    re.IGNORECASE,
)


def read_class_folders(root: Path, audio_files: list[Path]) -> list[Clip]:
    """A folder that holds only files is one class, of its own name."""
    files = [(path, path.relative_to(root).parts) for path in audio_files]
    clips = [Clip(path, parts[0], "/".join(parts)) for path, parts in files if len(parts) > 1]
    if clips and len(clips) < len(files):
        warn(f"{root}: {len(files) - len(clips)} audio files are in no class's folder, and are left out")
    clips = clips or [Clip(path, root.resolve().name, path.name) for path in audio_files]
    if clips:
        _refuse_false_classes(root, sorted({clip.label for clip in clips}), max(len(parts) for _, parts in files))
    return clips


def _refuse_false_classes(root: Path, names: list[str], depth: int) -> None:
    """Folders that only hold or divide a data set would be learned as its classes, with a fine score."""
    # One folder named `train` may be of railway trains.
    are_splits = all(map(_SPLIT_NAME.fullmatch, names)) and (depth > 2 or names != ["train"])
    if len(names) > 1 and not are_splits and not all(map(_CONTAINER_NAME.fullmatch, names)):
        return
    if tables := [path for path in sorted(root.iterdir()) if _is_label_table(path)]:
        raise DataError(
            f"{root}: its labels seem to be in a table; give that as the data, or move it away: "
            + listed([str(table) for table in tables])
        )
    if are_splits and depth > 2:
        raise DataError(f"{root}: its folders are splits, not classes; give one of them, such as {root / names[-1]}")
    if are_splits or (len(names) == 1 and _is_container(names[0])):
        advice = f"give {root / names[0]}" if depth > 2 else "put each class in a folder of its name, or give a table"
        raise DataError(f"{root}: no labelled audio, as '{names[0]}' names no sound; {advice}")


def _is_container(name: str) -> bool:
    """`audio` names no sound, but `kettle clips` does."""
    return all(_CONTAINER_NAME.fullmatch(word) or word == "my" for word in re.findall(r"[^\W_]+", name.casefold()))


def _is_label_table(path: Path) -> bool:
    try:
        return path.suffix.lower() in TABLE_SUFFIXES and (names_clips(path) or has_times(path))
    except DataError:  # some other file, which nobody asked to have read
        return False
