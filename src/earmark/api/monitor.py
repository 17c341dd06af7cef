import os
from pathlib import Path

from earmark.monitoring.listener import Listener
from earmark.monitoring.settings import read_settings


def monitor(settings: str | os.PathLike[str]) -> Listener:
    """Start the sources, store, page and MQTT of a settings file, and return a `Listener` for all the sources.

    Every fault in the file is named in one `EarmarkError`, a line each, before anything starts. A source or a broker
    that is away is warned of and waited for.
    """
    return Listener(read_settings(Path(settings)))


def check_monitor(settings: str | os.PathLike[str]) -> list[str]:
    """Check a settings file as `monitor` does, start nothing, and return the names of its sources."""
    return [source.name for source in read_settings(Path(settings)).sources]
