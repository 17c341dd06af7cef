"""What a person said of a recording's clock holds until they say otherwise, whichever command runs next."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from earmark.audio.clock import Clock

_NAMES = ("start", "time_format", "timezone")


def given_options(settings: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(settings[name]) for name in _NAMES if settings.get(name) is not None}


def without_left_out(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a stored analysis must share. To leave out a clock option is to accept the store's."""
    return {name: value for name, value in settings.items() if value is not None or name not in _NAMES}


def chosen_start(
    old: datetime | None, old_options: Mapping[str, str], new: datetime | None, new_options: Mapping[str, str]
) -> datetime | None:
    """Each start comes with the options that it was found by."""
    left_out = old_options.keys() - new_options.keys()
    old_holds = "start" not in new_options and (left_out & {"start", "time_format"} or (left_out and not new_options))
    start = (old or new) if old_holds else (new or old)
    return start and Clock(timezone={**old_options, **new_options}.get("timezone")).localise(start)
