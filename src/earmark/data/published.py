"""UrbanSound8K and ESC-50, as their publishers lay them out. Both name a recording by its freesound.org number."""

from pathlib import Path

from earmark.data.clips import Clip, DataSet
from earmark.data.tables import read_table

URBANSOUND8K_TABLE = "metadata/UrbanSound8K.csv"
ESC50_TABLE = "meta/esc50.csv"
_LICENCE = "CC BY-NC 3.0 (non-commercial use only)"


def read_urbansound8k(root: Path) -> DataSet:
    columns = {"file": ["slice_file_name"], "label": ["class"], "group": ["fsid"], "fold": ["fold"]}
    clips = [
        Clip(root / "audio" / f"fold{row['fold']}" / row["file"], row["label"], f"fs{row['group']}", row["fold"])
        for row in read_table(root / URBANSOUND8K_TABLE, columns)
    ]
    credit = "UrbanSound8K, collected and labelled by Justin Salamon, Christopher Jacoby and Juan Pablo Bello"
    return DataSet(clips, f"{credit} from freesound.org", _LICENCE)


def read_esc50(root: Path) -> DataSet:
    columns = {"file": ["filename"], "label": ["category"], "group": ["src_file"], "fold": ["fold"]}
    clips = [
        Clip(root / "audio" / row["file"], row["label"], f"fs{row['group']}", row["fold"])
        for row in read_table(root / ESC50_TABLE, columns)
    ]
    return DataSet(clips, "ESC-50, by Karol Piczak", _LICENCE)
