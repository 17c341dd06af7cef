"""Copy the figures of finished `earmark crossval` folds into results/: python -m benchmarks.collect_runs DATA RUN...

Folds are stored one by one, so a long comparison can be finished bit by bit. Each also gets its accuracy on recorded
clips alone, which is what sets a random split beside folds 1, 2 and 10. The latest summary goes with them.
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from earmark.fitting.clip_scores import accuracy_interval, score_clips
from earmark.fitting.run_scores import FoldResult
from recipes.corpus import rebuilt_names


def main(data: Path, runs: list[Path]) -> None:
    rebuilt = rebuilt_names(data)
    for run in runs:
        target = Path("results/crossval", f"{run.name}.jsonl")
        stored = [json.loads(line) for line in target.read_text().splitlines()] if target.exists() else []
        folds, settings = {row["fold"]: row for row in stored}, json.loads((run / "settings.json").read_text())
        for path in run.glob("fold-*/result.json"):
            name, result = path.parent.name.removeprefix("fold-"), FoldResult.read(path)
            recorded = [item for item in result.predictions if item.file not in rebuilt]
            folds[name] = {
                "fold": name,
                "architecture": settings["architecture"],
                "epochs": settings["schedule"]["epochs"],
                "split": settings["split"],
                "recorded_clips": len(recorded),
                "recorded_accuracy": score_clips(recorded).accuracy,
                "recorded_interval": accuracy_interval([recorded]) if recorded else None,
                "interval": accuracy_interval([result.predictions]),
                **{key: value for key, value in asdict(score_clips(result.predictions)).items() if key != "confusion"},
            }
        target.parent.mkdir(exist_ok=True)
        target.write_text("".join(json.dumps(folds[name]) + "\n" for name in sorted(folds, key=int)))
        if (run / "summary.json").exists():
            shutil.copyfile(run / "summary.json", target.with_suffix(".summary.json"))
        accuracies = {name: round(folds[name]["accuracy"], 4) for name in sorted(folds, key=int)}
        print(run.name, accuracies, f"mean {sum(accuracies.values()) / len(accuracies):.2%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
