"""Write splits.json: which classes, folds and recordings may be trained on. It is committed before any training."""

import csv
import json
import random
import sys
from pathlib import Path

RESERVED_ESC50_CLASSES = [
    "brushing_teeth",
    "can_opening",
    "clock_alarm",
    "insects",
    "mouse_click",
    "pig",
    "pouring_water",
    "rooster",
    "sea_waves",
    "sneezing",
]
ESC50_HELD_OUT_FOLDS = ["4", "5"]
_VALIDATION_PARTS = 7


def read_rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter=delimiter))


def main(data: Path) -> None:
    shuffler = random.Random(0)
    background = read_rows(data / "background/sources.tsv", "\t")
    held_out: list[str] = []
    validation: list[str] = []
    for kind in ("speech", "ambience", "music"):
        groups = sorted({row["group"] for row in background if row["file"].startswith(kind)})
        shuffler.shuffle(groups)
        third = -(-len(groups) // 3)
        held_out += groups[:third]
        validation += groups[third : third + len(groups) // _VALIDATION_PARTS]

    strata: dict[str, set[str]] = {}
    for row in read_rows(data / "ESC-50/meta/esc50.csv"):
        if row["fold"] not in ESC50_HELD_OUT_FOLDS and row["category"] not in RESERVED_ESC50_CLASSES:
            strata.setdefault(row["category"], set()).add(f"fs{row['src_file']}")
    for row in read_rows(data / "places/places.tsv", "\t"):
        if row["role"] == "train":
            strata.setdefault(row["file"].split("/")[0], set()).add(row["group"])
    for _, groups in sorted(strata.items()):
        validation += shuffler.sample(sorted(groups), len(groups) // _VALIDATION_PARTS)

    splits = {
        "test_folds": ["1", "2", "10"],
        "tuning_folds": ["3", "4", "5"],
        "esc50_held_out_folds": ESC50_HELD_OUT_FOLDS,
        "esc50_reserved_classes": RESERVED_ESC50_CLASSES,
        "background_held_out_groups": sorted(held_out),
        "validation_groups": sorted(set(validation)),
    }
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in splits.items())
    Path(__file__).with_name("splits.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
