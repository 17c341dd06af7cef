"""One label for each of many files."""

import sys
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import AudioError
from earmark.model.clip import Classification
from earmark.model.model import Model
from earmark.parallel import core_count, ordered_map

_MANY_FILES = 256


def classify_files(model: Model, paths: list[Path], channel: int | None) -> Iterator[Classification | AudioError]:
    def classify(path: Path) -> Classification | AudioError:
        try:
            return model.classify(path, channel=channel)
        except AudioError as error:
            return error

    if len(paths) >= _MANY_FILES and core_count() > 1 and sys.platform == "linux":
        from earmark.processes import forked_map  # slow to import

        return forked_map(classify, paths)
    return ordered_map(classify, paths, min(len(paths), core_count()))
