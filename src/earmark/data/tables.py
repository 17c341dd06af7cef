"""Reading tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from earmark import limits
from earmark.errors import DataError

Columns = Mapping[str, Sequence[str]]
"""For each column, the headings that it may have, best first."""

SEPARATORS = "\t;,|"
_TITLE_LINES = 50


class Row(dict[str, str]):
    place: str
    """The file and line, for messages."""


def read_text(path: Path) -> str:
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise DataError(f"{path}: larger than the {limits.MAX_TABLE_BYTES >> 20} MB that earmark takes for a table")
    match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise DataError(f"{path}: not text; save it as CSV or tab-separated text in UTF-8")
    return str(match).lstrip("\ufeff")


def split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the trimmed cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from None


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def find_table(path: Path, text: str, required: Columns, optional: Columns) -> list[Row] | None:
    """The rows below the first line that has the `required` headings, or None if no line has them."""
    for separator in SEPARATORS:
        if separator not in text:
            continue
        rows = split_rows(path, text, separator)
        for _, (place, header) in zip(range(_TITLE_LINES), rows, strict=False):
            keys = [heading_key(cell) for cell in header]
            found = {
                name: keys.index(matches[0])
                for name, headings in {**required, **optional}.items()
                if (matches := [key for key in map(heading_key, headings) if key in keys])
            }
            if found.keys() >= required.keys():
                if twice := [header[at] for at in found.values() if keys.count(keys[at]) > 1]:
                    raise DataError(f"{place}: two columns are headed '{twice[0]}'")
                return [_row(place, cells, found, required, len(header)) for place, cells in rows if cells != header]
    return None


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    rows = find_table(path, read_text(path), required, optional or {})
    if rows is None:
        raise DataError(f"{path}: no header line has the columns {', '.join(names[0] for names in required.values())}")
    return rows


def _row(place: str, cells: list[str], positions: dict[str, int], required: Columns, width: int) -> Row:
    if any(cells[width:]):
        raise DataError(f"{place}: more cells than the header has; put a cell that holds the separator in quotes")
    row = Row({name: cells[at] if at < len(cells) else "" for name, at in positions.items()})
    row.place = place
    for name in required:
        if not row[name]:
            raise DataError(f"{place}: the {name} is missing")
    return row
