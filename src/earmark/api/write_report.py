"""Saving a store's page as one file."""

import os
from collections.abc import Iterable

from earmark.reviewing import saved


def write_report(
    store: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    recordings: Iterable[int] | None = None,
    labels: Iterable[str] | None = None,
    title: str | None = None,
    audio: bool = True,
) -> None:
    """Write the page that `review` serves as a file of under 20 MB, which needs neither server nor network.

    It holds excerpts of events unless `audio` is false. `recordings` narrows it to the recordings with those IDs,
    and `labels` to those classes.
    """
    recordings = None if recordings is None else list(recordings)
    labels = None if labels is None else [labels] if isinstance(labels, str) else list(labels)
    saved.write_report(store, path, recordings=recordings, labels=labels, title=title, audio=audio)
