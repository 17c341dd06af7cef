"""Saving a store's page as one file."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.sinks.output import check_text_output, open_output
from earmark.reviewing.saved import saved_page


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
    check_text_output(path, [Path(store)], page=True)
    html = saved_page(store, recordings, title, audio=audio)
    with open_output(path, page=True) as file:
        file.write(html)
