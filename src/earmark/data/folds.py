"""Choosing folds by name."""

from collections.abc import Iterable, Sequence

import numpy as np

from earmark.data.clips import Clip
from earmark.data.features import Indices
from earmark.data.tables import plain_name
from earmark.errors import DataError


def official_folds(clips: Sequence[Clip]) -> dict[str, Indices]:
    """The clips of each fold that the data names, with fold 10 after fold 9. Empty if it names none."""
    folds = np.array([clip.fold or "" for clip in clips])
    names = sorted(set(folds.tolist()) - {""}, key=lambda name: (len(name), name))
    return {name: np.flatnonzero(folds == name) for name in names}


def fold_names(folds: Iterable[str | int] | str | int | None) -> list[str]:
    """One fold or several, by name or by number."""
    return [str(name) for name in ([folds] if isinstance(folds, str | int) else () if folds is None else folds)]


def choose_folds(folds: dict[str, Indices], asked: Sequence[str]) -> dict[str, Indices]:
    names = [plain_name(name) for name in asked]
    if missing := [name for name in names if name not in folds]:
        raise DataError(f"there is no fold '{missing[0]}'; the data has {', '.join(folds) or 'no folds'}")
    return {name: indices for name, indices in folds.items() if name in names}
