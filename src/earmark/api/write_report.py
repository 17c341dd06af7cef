"""Saving a store's page as one file."""

import os
from collections.abc import Iterable

from earmark.reviewing import saved


def write_report(
    store: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    recordings: Iterable[int] | None = None,
    title: str | None = None,
    audio: bool = True,
) -> None:
    """Write the page that `review` serves as a file of under 20 MB, which needs neither server nor network.

    It holds excerpts of events unless `audio` is false. `recordings` narrows it to the recordings with those IDs.
    """
    saved.write_report(store, path, recordings, title, audio=audio)
