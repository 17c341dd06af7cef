"""What the calls that measure whole recordings have in common."""

import math
import os
from datetime import datetime
from pathlib import Path

from earmark.errors import EarmarkError, warn
from earmark.sinks.output import Output, output_path


def without_tone(files: list[Path], tone: Path | None) -> list[Path]:
    """The calibrator's recording often lies among the others."""
    if not (tone and tone.exists()):
        return files
    return [path for path in files if not (path.exists() and path.samefile(tone))] or files


def check_choices(
    file_count: int, start: datetime | None, tone: Path | None, calibration_db: float, loud_db: float | None
) -> None:
    if start is not None and not (isinstance(start, datetime) and 1900 <= start.year < 3000):
        raise EarmarkError(f"the start is {start}; it must be a date and time in the years 1900 to 2999")
    if start and file_count > 1:
        raise EarmarkError("--start gives the time of one recording, and there are several")
    if tone and calibration_db:
        raise EarmarkError("--calibrate and --calibration-db both give the calibration; use one of them")
    if loud_db is not None and not math.isfinite(loud_db):
        raise EarmarkError("--loud must be a number of decibels")
    if loud_db is not None and loud_db > 0 and not (tone or calibration_db):
        raise EarmarkError(f"uncalibrated levels end near 0 dB, so none passes --loud {loud_db:g}; add --calibrate")


def check_source(source: str | None, store: str | os.PathLike[str] | None) -> None:
    if source and not store:
        raise EarmarkError("--source names a recorder in a store; add --store")


def check_apart_from_store(output: Output | None, store: str | os.PathLike[str] | None) -> None:
    if store and (path := output_path(output)) and os.path.realpath(path) == os.path.realpath(store):
        raise EarmarkError("-o and --store name the same path")


def check_audacity(format_name: str, file_count: int, folder: Path | None) -> None:
    if file_count > 1 and format_name == "audacity" and not folder:
        raise EarmarkError("Audacity labels are for one recording; for several, add -o FOLDER/")


def warn_of_untimed(untimed: int, count: int) -> None:
    if untimed:
        which = f"{untimed:,} of {count:,} files had" if count > 1 else "the file had"
        warn(f"{which} no clock time; --time-format reads one from any name, and --start gives one")
