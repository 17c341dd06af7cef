"""Write splits.json: which classes, folds and recordings may be trained on. It is committed before any training."""

import csv
import json
import random
import sys
from pathlib import Path

RELATED_ESC50_CLASSES = ["car_horn", "chainsaw", "dog", "engine", "fireworks", "siren"]
TEST_FOLDS = ["1", "2", "10"]


def read_rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter=delimiter))


def main(data: Path) -> None:
    shuffler = random.Random(0)
    esc50 = read_rows(data / "ESC-50/meta/esc50.csv")
    background = read_rows(data / "background/sources.tsv", "\t")
    held_out: list[str] = []
    validation: list[str] = []
    for kind in ("speech", "ambience", "music"):
        groups = sorted({row["group"] for row in background if row["file"].startswith(kind)})
        shuffler.shuffle(groups)
        third = -(-len(groups) // 3)
        held_out += groups[:third]
        validation += groups[third : third + len(groups) // 7]
    esc50_groups = sorted({f"fs{row['src_file']}" for row in esc50 if row["fold"] != "5"})
    validation += shuffler.sample(esc50_groups, len(esc50_groups) // 7)
    splits = {
        "test_folds": TEST_FOLDS,
        "tuning_folds": ["3", "4", "5"],
        "esc50_held_out_fold": "5",
        "esc50_related_classes": RELATED_ESC50_CLASSES,
        "esc50_unseen_classes": sorted({row["category"] for row in esc50 if row["target"][-1] in "17"}),
        "background_held_out_groups": sorted(held_out),
        "other_validation_groups": sorted(set(validation)),
    }
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in splits.items())
    Path(__file__).with_name("splits.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
