"""A table's rows of text: from `csv` for delimited text, openpyxl for xlsx, Arrow for Parquet."""

import csv
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from gntk_bench.conversion.values import find_name
from gntk_bench.data.files import MOST_BYTES, File, require_bounded_zip, require_within_limits
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION

Row = tuple[int, list[str]]  # its line, and its cells

WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
_TOP_ROWS = 100
_CELL_BYTES = 8

csv.field_size_limit(MOST_BYTES)  # a cell that is too long is then refused for what it is


def text_rows(
    text: str, delimiter: str, source: str, quotes: bool | str, most: int | None = None
) -> list[Row]:
    """The first `most` rows are a sample, whose quotation marks are not checked."""
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    rows, lines, line = [], list[str](), 1
    for cells in islice(reader, most):
        if most is None and any("\n" in cell for cell in cells):
            lines = lines or text.split("\n")
            spanned, where = lines[line - 1 : reader.line_num], f"{source}, line {line}"
            _refuse_stray_quotes(spanned, len(cells), delimiter, quotes, where)
        rows.append((line, cells))
        line = reader.line_num + 1
    return _tidy(rows)


def _refuse_stray_quotes(
    lines: list[str], width: int, delimiter: str, quotes: bool | str, where: str
) -> None:
    """A quoted cell may span lines. If those lines are rows themselves, it has swallowed them."""

    def is_a_row(line: str) -> bool:
        prose = line.count(", ") if delimiter == "," and not spaced else 0
        return line.count(delimiter) - prose >= width - 1

    spaced = lines[0].count(", ") == lines[0].count(",") > 0
    literal = f"set {OPTION} to false if they are ordinary characters"
    if "".join(lines).count('"') % 2:
        raise InputError(f"{where}: a quotation mark is never closed; {literal}", "dataset.quotes")
    if quotes == "auto" and sum(map(is_a_row, lines)) > 1:
        raise InputError(
            f"{where}: quotation marks make one row of {len(lines)} lines that look like rows; "
            f"{literal}, or to true if a cell does span those lines",
            "dataset.quotes",
        )


def sheet_rows(file: File, name: str | None, rank: Callable[[list[Row]], Any]) -> list[Row]:
    """Of the sheet that is named, or else whose first rows `rank` highest.

    A formula gives the value that was saved with it.
    """
    import openpyxl

    content = file.content()
    require_bounded_zip(content, file.source)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            name = _sheet_name(book, name, rank, file)
            return _tidy(_sheet_cells(book[name], file.source, len(content)))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML parser raises
        raise InputError(f"{file.source} is not a valid workbook: {error}") from None


def _sheet_name(book: Any, wanted: str | None, rank: Callable[[list[Row]], Any], file: File) -> str:
    if wanted is not None:
        return find_name(book.sheetnames, wanted, "dataset.sheet", file.source)
    ranks = {
        sheet.title: rank(_tidy(islice(_sheet_cells(sheet, file.source, file.size), _TOP_ROWS)))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    best = [name for name in ranks if ranks[name] == max(ranks.values())]
    if len(best) > 1:
        text = f"{file.source} has the sheets {', '.join(best)}: choose one with {OPTION}"
        raise InputError(text, "dataset.sheet")
    return best[0]


def _sheet_cells(sheet: Any, source: str, stored: int) -> Iterator[Row]:
    """A cell that is empty, or that repeats a text, takes no room in the file; here it counts."""
    sheet.reset_dimensions()  # which writers often get wrong
    size = 0
    for number, values in enumerate(sheet.values, start=1):
        cells = list(map(_as_text, values))
        size += sum(map(len, cells)) + _CELL_BYTES * (len(cells) + 1)
        require_within_limits(source, size, stored)
        yield number, cells


def parquet_rows(file: File) -> tuple[list[str], list[Row]]:
    """The columns' names, and the rows."""
    import pyarrow as pa
    from pyarrow import parquet

    content = file.content()
    try:
        about = parquet.read_metadata(pa.BufferReader(content))
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(k) for group in groups for k in range(about.num_columns)]
        size = sum(c.total_uncompressed_size + _CELL_BYTES * c.num_values for c in chunks)
        require_within_limits(file.source, size, len(content))
        # Text that repeats is stored once, and is kept so until it has been measured.
        paths = [about.schema.column(k).path for k in range(about.num_columns)]
        table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=paths).read()
        size += sum(_repeated_bytes(part) for column in table.columns for part in column.chunks)
        require_within_limits(file.source, size, len(content))
        columns = [_parquet_cells(column) for column in table.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.source} is not valid Parquet: {error}") from None
    return table.column_names, _tidy(enumerate(map(list, zip(*columns, strict=True)), start=1))


def _repeated_bytes(part: Any) -> int:
    from pyarrow import compute, types

    while hasattr(part, "values"):  # a list in each cell
        part = part.values
    if types.is_struct(part.type):
        return sum(map(_repeated_bytes, part.flatten()))
    if not types.is_dictionary(part.type):
        return part.nbytes
    return compute.sum(compute.binary_length(part.dictionary).take(part.indices)).as_py() or 0


def _parquet_cells(column: Any) -> list[str]:
    if column.type == "float32":  # 0.1, and not 0.10000000149
        column = column.cast("string")
    return list(map(_as_text, column.to_pylist()))


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def _tidy(rows: Iterable[Row]) -> list[Row]:
    """Rows that are not blank, with spaces stripped and empty cells at the end removed."""
    kept = []
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        kept += [(line, cells)] if cells else []
    return kept
