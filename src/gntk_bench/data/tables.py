"""The one reader of tables, as spreadsheets, programs and people save them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import are_row_numbers, counts_rows, is_missing, is_number
from gntk_bench.data.files import File
from gntk_bench.data.rows import PARQUET, WORKBOOKS, Row, parquet_rows, sheet_rows, text_rows
from gntk_bench.errors import InputError

BINARY_SUFFIXES = (*WORKBOOKS, *PARQUET)
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *BINARY_SUFFIXES)
TITLE_ROWS = 50
_DELIMITERS = "\t;,| "
_SAMPLE_ROWS = 200

IsHeader = Callable[[Sequence[str]], bool]
IsValue = Callable[[str], bool]


@dataclass(frozen=True)
class Table:
    """Cells as text. `lines` numbers the rows, each of which is a `unit` of the source.

    A column without a name is `column 1`, `column 2` and so on, by its place.
    """

    source: str
    lines: list[int]
    columns: dict[str, list[str]]
    unit: str = "line"
    has_header: bool = True

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"


def read_table(
    file: File,
    options: ReadOptions | None = None,
    *,
    is_header: IsHeader = lambda cells: False,
    is_value: IsValue = is_number,
    one_column: bool = False,
) -> Table:
    """Delimited text, an xlsx sheet or Parquet; below any title, and with or without a header.

    Args:
        options: for `quotes`, `sheet` and `decimal`.
        is_header: knows the header by its names. If no row passes, the table's first row is its
            header unless one of its cells `is_value`.
        is_value: knows a cell that cannot be a column's name.
        one_column: one is likely, so that neither `0,5` nor `class A` is two cells.
    """
    options = options or ReadOptions()
    if file.suffix in (".xls", ".ods"):
        raise InputError(
            f"{file.source} is a kind of spreadsheet that is not read: save it as xlsx"
        )
    if file.suffix in PARQUET:
        return replace(make_table(file.source, *parquet_rows(file)), unit="row")
    if file.suffix in WORKBOOKS:
        rows = sheet_rows(file, options.sheet, lambda top: _likeness(top, is_header))
        return replace(_below_title(file.source, rows, is_header, is_value), unit="row")
    text = file.text()
    samples = {
        d: text_rows(text, d, file.source, options.quotes, _SAMPLE_ROWS) for d in _DELIMITERS
    }
    delimiter = _delimiter_of_header(samples, is_header)
    if delimiter is None and one_column:
        samples = _without_parts_of_values(samples, is_value, options.decimal)
    delimiter = delimiter or _delimiter_of_rows(samples)
    rows = text_rows(text, delimiter, file.source, options.quotes)
    return _below_title(file.source, rows, is_header, is_value)


def cell_text(cell: Any) -> str:
    return "" if pd.isna(cell) is True else str(cell).strip()


def frame_table(
    frame: pd.DataFrame, source: str, as_text: Callable[[Any], str] = cell_text
) -> Table:
    """An index with a name is a column. Messages count the rows from 0, as `iloc` does."""
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    names = [str(name).strip() for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError(f"{source} has two columns with one name: {', '.join(names)}")
    columns = {name: list(map(as_text, frame.iloc[:, k].array)) for k, name in enumerate(names)}
    return Table(source, list(range(len(frame))), columns, "row")


def make_table(source: str, names: Sequence[str] | None, rows: list[Row]) -> Table:
    has_header = names is not None
    if names is None:
        names = [""] * max((len(cells) for _, cells in rows), default=0)
    elif rows and all(len(cells) == len(names) + 1 for _, cells in rows):
        is_numbered = counts_rows([cells[0] for _, cells in rows])
        names = ["", *names] if is_numbered else names  # R writes no name over its row numbers
    for line, cells in rows:
        if len(cells) > len(names):
            raise InputError(
                f"{source}, line {line}: {len(cells)} values under {len(names)} column names; "
                "is there a delimiter inside a value, such as a decimal comma?"
            )
    columns = {}
    for k, name in enumerate(names):
        if name in columns:
            raise InputError(f"{source} has two columns named {name}")
        cells = [cells[k] if k < len(cells) else "" for _, cells in rows]
        if name or any(cells):
            columns[name or f"column {k + 1}"] = cells
    return Table(source, [line for line, _ in rows], columns, has_header=has_header)


def _known_header(rows: list[Row], is_header: IsHeader) -> Row | None:
    """The widest, since a title may mention a column too."""
    headers = (row for row in rows[:TITLE_ROWS] if is_header(row[1]))
    return max(headers, key=lambda row: len(row[1]), default=None)


def _likeness(top: list[Row], is_header: IsHeader) -> tuple[bool, ...]:
    """How much a sheet's first rows are like the table that is wanted, and not a page of notes."""
    header = _known_header(top, is_header)
    is_wide = sum(len(cells) > 1 for _, cells in top) > 1
    return bool(header) and is_wide, bool(header), is_wide, bool(top)


def _delimiter_of_header(samples: dict[str, list[Row]], is_header: IsHeader) -> str | None:
    for delimiters in (_DELIMITERS[:-1], _DELIMITERS[-1]):  # spaces only as a last resort
        headers = {d: row for d in delimiters if (row := _known_header(samples[d], is_header))}
        if headers:
            return max(headers, key=lambda d: (len(headers[d][1]), -headers[d][0]))
    return None


def _delimiter_of_rows(samples: dict[str, list[Row]]) -> str:
    """The one that splits most rows. On a tie, the one that is least likely inside a value."""
    shares = {
        delimiter: sum(len(cells) > 1 for _, cells in rows) / max(1, len(rows))
        for delimiter, rows in samples.items()
    }
    usual = [delimiter for delimiter, share in shares.items() if share > 0.5]
    idle = [d for d in ",;" if shares.get(d) == 0 == shares["\t"]]  # at most, it ends each line
    return max([d for d in usual if d != " "] or usual or idle or ["\t"], key=shares.__getitem__)


def _without_parts_of_values(
    samples: dict[str, list[Row]], is_value: IsValue, decimal: str
) -> dict[str, list[Row]]:
    """Without the comma if it is a decimal mark, and the space if it is within words."""
    split = [cells for _, cells in samples[","] if len(cells) > 1]
    lines = [cells[0] for _, cells in samples["\t"] if re.search(r"\d ?,", cells[0])]
    decimals = bool(lines) and all(re.fullmatch(r"\W?\d+,\d+(e.?\d+)?", x, re.I) for x in lines)
    firsts = [cells[0] for _, cells in samples[","]]
    numbers_rows = len(split) == len(firsts) > 1 and are_row_numbers(firsts) and decimal != ","
    has_names = bool(split) and not any(map(is_value, split[0]))
    unsplit = {","} if decimals and not (has_names or numbers_rows or decimal == ".") else set()
    if samples[" "] and not is_value(samples[" "][-1][1][0]):
        unsplit |= {" ", "|"}
    return {d: rows for d, rows in samples.items() if d not in unsplit}


def _below_title(source: str, rows: list[Row], is_header: IsHeader, is_value: IsValue) -> Table:
    if header := _known_header(rows, is_header):
        return make_table(source, header[1], [row for row in rows if row[0] > header[0]])
    widths = Counter(len(cells) for _, cells in rows[:_SAMPLE_ROWS])
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    if width == 1 == max(widths):
        # Text above a column of values is its name. Above more text, it may as well be a value.
        values = [is_value(cells[0]) or is_missing(cells[0]) for _, cells in rows]
        first = values.index(True) if any(values) else 0
        if 0 < first < len(rows) / 2 and all(values[first:]):
            return make_table(source, rows[first - 1][1], rows[first:])
        return make_table(source, None, rows)
    for position, (_, cells) in enumerate(rows):
        fills = len(cells) >= max(2, width)
        as_pandas_numbers = not cells[0] and counts_rows(cells[1:])
        if fills and (as_pandas_numbers or not any(map(is_value, cells))):
            return make_table(source, cells, rows[position + 1 :])
        if fills or is_value(cells[0]):
            return make_table(source, None, rows[position:])
    return make_table(source, None, rows)
