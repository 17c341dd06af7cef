"""Scores as text for a person."""

from earmark.fitting.clip_scores import ClipScores
from earmark.fitting.event_scores import COLLAR_S, EventScores
from earmark.fitting.run_scores import RunSummary
from earmark.sinks.tables import table_text

_MATRIX_CLASSES = 15  # a wider matrix would not fit a terminal, so only its largest cells are listed


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def clip_text(scores: ClipScores) -> str:
    lines = []
    if scores.clips:
        lines += [
            f"accuracy: {percent(scores.accuracy)} of {scores.clips:,} clips",
            f"accuracy when `other` may be the answer: {percent(scores.accuracy_with_other)}",
            f"calibration error: {scores.calibration_error:.3f}",
        ]
    if scores.other_clips:
        lines.append(f"`other` recognised: {percent(scores.other_recall)} of {scores.other_clips:,} clips")
    text = "".join(f"{line}\n" for line in lines)
    if not scores.clips:
        return text
    rows = [
        [label, item.clips, percent(item.precision), percent(item.recall)] for label, item in scores.classes.items()
    ]
    return (
        f"{text}\n{table_text([['class', 'clips', 'precision', 'recall'], *rows])}\n{_confusion_text(scores.confusion)}"
    )


def _confusion_text(confusion: dict[str, dict[str, int]]) -> str:
    if len(confusion) <= _MATRIX_CLASSES:
        rows = [[f"{number} {truth}", *row.values()] for number, (truth, row) in enumerate(confusion.items(), 1)]
        return table_text([["confusions: true \\ answer", *range(1, len(rows) + 1)], *rows])
    cells = [
        (count, truth, answer) for truth, row in confusion.items() for answer, count in row.items() if answer != truth
    ]
    largest = [cell for cell in sorted(cells, reverse=True)[:_MATRIX_CLASSES] if cell[0]]
    return table_text([["confusions", "true", "answer"], *largest])


def run_text(summary: RunSummary) -> str:
    spread = "" if summary.standard_deviation is None else f", standard deviation {percent(summary.standard_deviation)}"
    return "".join(
        [
            f"{summary.warning}\n" if summary.warning else "",
            f"{summary.architecture}, {summary.epochs} epochs\n\n",
            table_text(
                [["fold", "accuracy"], *([name, percent(share)] for name, share in summary.fold_accuracies.items())]
            ),
            f"\nmean accuracy per fold: {percent(summary.mean_accuracy)}{spread}\n",
            f"95% interval, from resampling recordings: {' to '.join(map(percent, summary.interval))}\n\n",
            f"All folds together\n{clip_text(summary.pooled)}",
        ]
    )


def event_text(scores: EventScores) -> str:
    parts = [("1 s segments", scores.segments), (f"onsets within {COLLAR_S} s", scores.onsets)]
    parts += [(f"1 s segments of {label}", item) for label, item in scores.classes.items()]
    rows = [[name, percent(item.precision), percent(item.recall), percent(item.f1)] for name, item in parts]
    error_rate = "-" if scores.segment_error_rate is None else f"{scores.segment_error_rate:.3f}"
    return f"{table_text([['', 'precision', 'recall', 'F1'], *rows])}\nsegment error rate: {error_rate}\n"
