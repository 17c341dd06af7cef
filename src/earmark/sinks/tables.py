"""Rows as a table, CSV, JSON or JSON Lines. Users' text stays text in all of them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

Row = Mapping[str, object]
ROW_FORMATS = ("table", "csv", "tsv", "json", "jsonl")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    """Spell out the characters that would break a line or a column, or steer a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_formula(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def table_text(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the header. Columns of numbers are set flush right."""
    cells = [[one_line("" if cell is None else str(cell)) for cell in row] for row in rows]
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    numeric = [all(re.fullmatch(r"[-+\d.,%x]*", cell) for cell in column[1:]) for column in columns]
    return "".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        + "\n"
        for row in cells
    )


def write_rows(output: TextIO, format_name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    if format_name == "table":
        listed = list(rows)
        shown = [column for column in columns if not listed or any(row[column] is not None for row in listed)]
        output.write(table_text([shown, *([row[column] for column in shown] for row in listed)]))
    elif format_name in ("csv", "tsv"):
        writer = csv.writer(output, delimiter="," if format_name == "csv" else "\t", lineterminator="\n")
        writer.writerow(map(escape_formula, columns))
        writer.writerows([_csv_cell(row[column]) for column in columns] for row in rows)
    elif format_name == "jsonl":
        output.writelines(json.dumps(row) + "\n" for row in rows)
    else:
        output.write("[")
        output.writelines(("," if at else "") + "\n" + json.dumps(row) for at, row in enumerate(rows))
        output.write("\n]\n")


def csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    write_rows(text, "csv", list(rows[0]), rows)
    return text.getvalue()


def _csv_cell(cell: object) -> object:
    if isinstance(cell, str):
        return escape_formula(one_line(cell))
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict) else cell
