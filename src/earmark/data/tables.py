"""Reading tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from charset_normalizer import from_bytes

from earmark import limits
from earmark.errors import DataError
from earmark.model.spec import label_key

Columns = Mapping[str, Sequence[str]]
"""For each column, the headings that it may have, best first."""

SEPARATORS = "\t;,|"
TABLE_SUFFIXES = frozenset({".txt", ".ann", ".tsv", ".csv"})
_TITLE_LINES = 50
_HEADER_CHARACTERS = 100_000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_NO_VALUE = {"", "nan", "na", "n/a", "null", "#n/a", "#div/0!", "#name?", "#num!", "#ref!", "#value!"}


class Row(dict[str, str]):
    def __init__(self, place: str, cells: Mapping[str, str]) -> None:
        super().__init__(cells)
        self.place = place
        """The file and line, for messages."""


def read_text(path: Path) -> str:
    if not path.is_file():  # a pipe could not be read a second time
        raise DataError(f"{path}: {'not a regular file' if path.exists() else 'No such file or directory'}")
    if path.stat().st_size > limits.MAX_TABLE_BYTES:
        raise DataError(f"{path}: larger than the {limits.MAX_TABLE_BYTES >> 20} MB that earmark takes for a table")
    match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise DataError(f"{path}: not text; save it as CSV or tab-separated text in UTF-8")
    return str(match).lstrip("\ufeff")


def split_rows(path: Path, text: str, separator: str, first_line: int = 1) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the trimmed cells of each row that is not empty."""
    lines = islice(io.StringIO(text, newline=None), first_line - 1, None)
    if separator in "\t ":
        rows: Iterator[tuple[int, list[str]]] = enumerate((split_line(line, separator) for line in lines), first_line)
    else:
        rows = _csv_rows(path, lines, separator, first_line)
    return ((f"{path}, line {number}", cells) for number, cells in rows if any(cells))


def split_line(line: str, separator: str) -> list[str]:
    """Raven and Audacity never quote, so a quotation mark is text unless a spreadsheet put a pair around a cell."""
    cells = [cell.strip() for cell in line.split(None if separator == " " else separator)]
    return [cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell for cell in cells]


def _csv_rows(path: Path, lines: Iterator[str], separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for cells in reader:
            # A note may run over several lines, but not over lines that look like rows.
            inner_lines = (line for cell in cells for line in cell.split("\n")[1:])
            if any(line.count(separator) >= max(1, len(cells) - 2) for line in inner_lines):
                raise csv.Error("a quotation mark is not closed, and would swallow the next rows")
            yield number, [" ".join(cell.strip().splitlines()) for cell in cells]
            number = first_line + reader.line_num
    except csv.Error as error:
        raise DataError(f"{path}, line {number}: {error}") from None


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    positions: dict[str, int]
    """Of the columns that were asked for and found."""


def find_header(path: Path, text: str, required: Columns, optional: Columns | None = None) -> Header | None:
    """The first line that has the `required` headings."""
    wanted = {name: list(map(heading_key, headings)) for name, headings in {**required, **(optional or {})}.items()}
    lines = ((number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if re.search(r"\w", line))
    for (number, line), separator in product(islice(lines, _TITLE_LINES), SEPARATORS):
        for _, cells in split_rows(path, line[:_HEADER_CHARACTERS], separator) if separator in line else ():
            keys = [heading_key(cell) for cell in cells]
            found = {
                name: keys.index(matches[0])
                for name, headings in wanted.items()
                if (matches := [key for key in headings if key in keys])
            }
            if found.keys() >= required.keys():
                if twice := [cells[at] for at in found.values() if keys.count(keys[at]) > 1]:
                    raise DataError(f"{path}, line {number}: two columns are headed '{twice[0]}'")
                return Header(number, separator, cells, found)
    return None


def rows_below(path: Path, text: str, header: Header) -> list[Row]:
    rows = []
    for place, cells in split_rows(path, text, header.separator, header.line + 1):
        if any(cells[len(header.cells) :]):
            raise DataError(f"{place}: more cells than the header has; put a cell that holds the separator in quotes")
        if cells != header.cells:  # tables that were joined repeat it
            rows.append(Row(place, {name: "".join(cells[at : at + 1]) for name, at in header.positions.items()}))
    return rows


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    """Every row has a value in the `required` columns."""
    text = read_text(path)
    if (header := find_header(path, text, required, optional)) is None:
        raise DataError(f"{path}: no header line has the columns {', '.join(names[0] for names in required.values())}")
    rows = rows_below(path, text, header)
    for row, name in product(rows, required):
        if not row[name]:
            raise DataError(f"{row.place}: the {name} is missing")
    return rows


def is_blank(cell: str) -> bool:
    """Empty, or what programs write for no value."""
    return cell.casefold() in _NO_VALUE


def plain_name(cell: str) -> str:
    """`3`, `03`, `3.0` and `Fold 3` are one name, in any letter case."""
    name = label_key(cell)
    if is_blank(name):
        return ""
    number = re.fullmatch(r"(?:fold_?)?(\d{1,12}(?:[.,]\d+)?(?:e\+0\d)?)", name)
    return f"{float(number[1].replace(',', '.')):.15g}" if number else name
