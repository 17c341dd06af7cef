"""Scores as text for a person."""

from earmark.fitting.clip_scores import ClipScores
from earmark.fitting.event_scores import COLLAR_S, EventScores, Matches
from earmark.fitting.run_scores import RunSummary
from earmark.sinks.tables import table_text

_MATRIX_CLASSES = 15  # a wider matrix would not fit a terminal, so only its largest cells are listed


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def clip_text(scores: ClipScores) -> str:
    lines, of_clips = [], f"of {scores.clips:,} clips"
    if scores.accuracy is not None:
        lines += [
            f"accuracy: {percent(scores.accuracy)} {of_clips}",
            f"accuracy when `other` may be the answer: {percent(scores.accuracy_with_other)} {of_clips}",
            f"calibration error: {scores.calibration_error:.3f}",
        ]
    elif scores.clips:
        lines.append(f"the model's one class is found in {percent(scores.accuracy_with_other)} {of_clips}")
        if not scores.other_clips and not scores.rejected_clips:
            lines.append("this says nothing of false alarms; add clips of other sounds, labelled `other`")
    if scores.other_clips:
        lines.append(f"`other` recognised: {percent(scores.other_recall)} of {scores.other_clips:,} clips")
    if scores.rejected_clips:
        lines.append(f"rejected events not repeated: {percent(scores.rejected_recall)} of {scores.rejected_clips:,}")
    text = "".join(f"{line}\n" for line in lines)
    if not scores.classes:
        return text
    rows = [
        [label, item.clips, percent(item.recall), item.answers, percent(item.precision)]
        for label, item in scores.classes.items()
    ]
    by_class = table_text([["class", "clips", "recall", "answers", "precision"], *rows])
    return f"{text}\n{by_class}\n{_confusion_text(scores.confusion)}"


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


def _event_figures(scores: EventScores) -> list[tuple[str, Matches]]:
    overall = [("1 s segments", scores.segments), (f"onsets within {COLLAR_S} s", scores.onsets)]
    return overall + [(f"1 s segments of {label}", item) for label, item in scores.classes.items()]


def event_rows(scores: EventScores) -> list[dict[str, object]]:
    return [{"figure": name, **vars(item)} for name, item in _event_figures(scores)]


def event_text(scores: EventScores) -> str:
    rows = [
        [name, item.detected, percent(item.precision), item.labelled, percent(item.recall), percent(item.f1)]
        for name, item in _event_figures(scores)
    ]
    table = table_text([["", "detected", "precision", "labelled", "recall", "F1"], *rows])
    error_rate = "-" if scores.segment_error_rate is None else f"{scores.segment_error_rate:.3f}"
    return f"{table}\nsegment error rate: {error_rate}\n"
