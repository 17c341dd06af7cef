"""Tables with a row for each clip: its file and labels, and perhaps its fold, its recording and its times."""

import re
from collections import Counter
from pathlib import Path

from earmark.data import annotations
from earmark.data.annotations import Annotation
from earmark.data.clips import Clip
from earmark.data.finder import AudioFinder
from earmark.data.label_times import duration_s, inside
from earmark.data.recordings import clip_span
from earmark.data.tables import Row, find_header, plain_name, read_table, read_text, rows_below
from earmark.errors import DataError
from earmark.model.spec import label_key

_LIST_HEADINGS = ["labels", "event_labels", "classes", "tags"]
_COLUMNS = {
    "file": [*annotations.FILE_HEADINGS[2:], "audio", "clip"],
    "label": ["label", "class", "category", "class_name", "sound", "species", "event_label", *_LIST_HEADINGS],
}
_EXTRAS = {
    "fold": ["fold"],
    "group": ["group", "recording", "fsid", "src_file"],
    "list": _LIST_HEADINGS,
    "onset": annotations.ONSET_HEADINGS,
    "offset": annotations.OFFSET_HEADINGS,
    "duration": annotations.DURATION_HEADINGS,
}
_FILES_MEASURED = 9
_SAME_LENGTH_S = 0.1


def names_clips(table: Path) -> bool:
    return find_header(table, read_text(table), _COLUMNS) is not None


def is_of_clips(table: Path) -> bool:
    """Whether a table that has times lists clips, and not every event of some recordings."""
    text = read_text(table)
    if (header := find_header(table, text, _COLUMNS, _EXTRAS)) is None:
        return False
    rows = rows_below(table, text, header)
    if any(map(annotations.is_file_without_events, rows)):
        return False
    if "fold" in header.positions or "group" in header.positions:
        return True
    return _are_cut([row for row in rows if row["file"]], AudioFinder(table.parent))


def read_clip_table(table: Path) -> list[Clip]:
    rows = read_table(table, _COLUMNS, _EXTRAS)
    finder, has_folds = AudioFinder(table.parent), any(row.get("fold") for row in rows)
    has_spans = _have_times(rows) and not _are_cut(rows, finder)
    clips: dict[tuple[object, ...], Clip] = {}
    spans: dict[Path, list[Annotation]] = {}
    faults = []
    for row, labels in zip(rows, _labels_of(rows), strict=True):
        if has_folds and not plain_name(row["fold"]):
            raise DataError(f"{row.place}: the fold is missing")
        try:
            path = finder.find(row["file"], row.place)
        except DataError as error:
            faults.append(str(error))
            continue
        span_s = None
        if has_spans and annotations.has_span(row):
            spans.setdefault(path, []).append(item := Annotation(*annotations.span_of(row), labels[0], "", row.place))
            span_s = clip_span(item.onset, item.offset)
        group, fold = plain_name(row.get("group", "")) or str(path), plain_name(row.get("fold", "")) or None
        key = (path, span_s, group, fold)  # a clip on several rows has the labels of them all
        first, *more = (*clips[key].labels, *labels) if key in clips else labels
        clips[key] = Clip(path, first, group, fold, span_s, more_labels=tuple(more))
    if faults:
        raise DataError("\n".join(faults))
    for path, items in spans.items():
        inside(path, items)
    return list(clips.values())


def _labels_of(rows: list[Row]) -> list[list[str]]:
    """`Chirp, tweet` is one class's name, unless the column is headed as a list or `Chirp` also occurs elsewhere."""
    parts = {cell: _split_labels(cell) for cell in {row["label"] for row in rows}}
    cells_with = Counter(key for keys in {frozenset(map(label_key, names)) for names in parts.values()} for key in keys)

    def labels(row: Row) -> list[str]:
        cell = row["label"]
        if not parts[cell]:
            raise DataError(f"{row.place}: the label is missing")
        reads_as_a_name = ", " in cell and cell[0] != "[" and row.get("list") != cell
        is_one_name = reads_as_a_name and all(cells_with[label_key(name)] == 1 for name in parts[cell])
        return [cell] if is_one_name else parts[cell]

    return [labels(row) for row in rows]


def _split_labels(cell: str) -> list[str]:
    if as_list := re.fullmatch(r"\[(['\"].*['\"])?\]", cell):  # as pandas saves a list
        return [first or second for first, second in re.findall(r"'([^']+)'|\"([^\"]+)\"", as_list[1] or "")]
    return [name.strip() for name in re.split(r"[,;|]", cell) if name.strip()]


def _have_times(rows: list[Row]) -> bool:
    return bool(rows) and "onset" in rows[0] and ("offset" in rows[0] or "duration" in rows[0])


def _are_cut(rows: list[Row], finder: AudioFinder) -> bool:
    """Whether each file is already the stretch that its times name, as UrbanSound8K's are of their recordings."""
    if not _have_times(rows) or len({row["file"] for row in rows}) < len(rows):
        return False
    timed = [row for row in rows if annotations.has_span(row)]
    measured, matches = timed[:: max(1, len(timed) // _FILES_MEASURED)], 0
    for row in measured:
        onset, offset = annotations.span_of(row)
        length_s = duration_s(finder.find(row["file"], row.place), offset - onset + 2 * _SAME_LENGTH_S)
        matches += abs(length_s - (offset - onset)) <= _SAME_LENGTH_S
    return matches > len(measured) / 2
