"""One label for each of many files."""

from collections.abc import Iterator
from pathlib import Path

from earmark.errors import AudioError
from earmark.model.clip import Classification
from earmark.model.model import Model
from earmark.parallel import core_count, ordered_map


def classify_files(model: Model, paths: list[Path], channel: int | None) -> Iterator[Classification | AudioError]:
    def classify(path: Path) -> Classification | AudioError:
        try:
            return model.classify(path, channel=channel)
        except AudioError as error:
            return error

    return ordered_map(classify, paths, min(len(paths), core_count()))
