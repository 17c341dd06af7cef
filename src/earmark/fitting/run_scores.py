"""The figures of a cross-validation."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import DataError
from earmark.fitting.clip_scores import ClipScores, Prediction, accuracy_interval, prediction_rows, score_clips

Curves = list[dict[str, float]]
"""For each epoch, `loss` and, where there are validation clips, `validation_accuracy`."""

LEAK_WARNING = "RANDOM SPLIT: recordings lie on both sides, so these figures are inflated."


@dataclass(frozen=True)
class FoldResult:
    predictions: list[Prediction]
    curves: Curves

    @classmethod
    def read(cls, path: Path) -> FoldResult:
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            return cls([Prediction(**item) for item in stored["predictions"]], stored["curves"])
        except ValueError, KeyError, TypeError:
            raise DataError(f"{path}: damaged; delete it to have the fold run again") from None


@dataclass(frozen=True)
class RunSummary:
    architecture: str
    epochs: int
    warning: str
    fold_accuracies: dict[str, float]
    mean_accuracy: float
    standard_deviation: float | None
    interval: tuple[float, float]
    """95% for the mean, from resampling recordings."""
    pooled: ClipScores
    curves: dict[str, Curves]


@dataclass(frozen=True)
class CrossValidation:
    summary: RunSummary
    folds: dict[str, FoldResult]

    def rows(self) -> list[dict[str, object]]:
        """For `pandas.DataFrame`: a row for each tested clip, with its fold and a column for each class."""
        return [{"fold": name} | row for name, fold in self.folds.items() for row in prediction_rows(fold.predictions)]


def summarise(
    architecture: str, epochs: int, folds: dict[str, FoldResult], *, random_split: bool = False
) -> RunSummary:
    accuracies = {name: score_clips(fold.predictions).accuracy or 0.0 for name, fold in folds.items()}
    return RunSummary(
        architecture,
        epochs,
        LEAK_WARNING if random_split else "",
        accuracies,
        statistics.mean(accuracies.values()),
        statistics.stdev(accuracies.values()) if len(folds) > 1 else None,
        accuracy_interval([fold.predictions for fold in folds.values()]),
        score_clips([item for fold in folds.values() for item in fold.predictions]),
        {name: fold.curves for name, fold in folds.items()},
    )
