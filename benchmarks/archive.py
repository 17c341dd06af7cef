"""`detect` on archives of many short recordings: with a store, with a result folder, and when nothing is new.

python -m benchmarks.archive
"""

import os
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import soundfile

from benchmarks.timing import median_s, run, save
from tests import sounds

FIRST = datetime(2026, 1, 1)
LENGTH_S = 3


def make_archive(folder: Path, file_count: int) -> None:
    """Consecutive files of one siren, so that every file's event is joined to its neighbours'."""
    folder.mkdir(parents=True)
    soundfile.write(original := folder.with_suffix(".wav"), sounds.siren()[: LENGTH_S * sounds.RATE_HZ], sounds.RATE_HZ)
    for number in range(file_count):
        os.link(original, folder / f"{FIRST + timedelta(seconds=LENGTH_S * number):%Y%m%d_%H%M%S}.wav")


def measure(folder: Path, file_count: int) -> dict:
    make_archive(folder / "yard", file_count)

    def ms_per_file(*options: object) -> float:
        command = sys.executable, "-m", "earmark", "detect", folder / "yard", *options
        return round(1000 * median_s(lambda: run(*command), 1, warm_up=False) / file_count, 2)

    store, results = ("--store", folder / "site.db"), ("-o", f"{folder}/results/")
    return {
        "plain_ms_per_file": ms_per_file(),
        "store_ms_per_file": ms_per_file(*store),
        "store_again_ms_per_file": ms_per_file(*store),
        "folder_ms_per_file": ms_per_file(*results),
        "folder_again_ms_per_file": ms_per_file(*results),
        "store_kb_per_file": round((folder / "site.db").stat().st_size / 1000 / file_count, 2),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save("archive", {f"{count} files": measure(Path(scratch, str(count)), count) for count in (150, 1500)})
