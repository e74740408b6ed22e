"""A file with one value for each graph: in the graphs' order, or beside their files' names."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from gntk_bench.conversion.values import is_missing, is_number
from gntk_bench.data.files import File
from gntk_bench.data.tables import TARGET_NAMES, Row, Table, find_table, make_table, read_rows
from gntk_bench.errors import InputError

_HEADERS = (*TARGET_NAMES, "fold", "split", "set", "group")


def read_labels(
    file: File, graphs: int, names: Sequence[str] | None = None, target: str | None = None
) -> tuple[Table, str]:
    """The table with its rows in the order of the graphs, and its column of labels."""
    text, source = file.text(), file.source
    table, key = _keyed_table(text, source, names or ())
    table = table or _ordered_table(text, source, target)
    column = table.target(target, apart_from=key)
    if column is None:
        listed = ", ".join(table.columns)
        raise InputError(f"{source}: choose the labels with dataset.target, from: {listed}")
    if key and names:
        return _in_order_of(names, table, key), column
    if len(table.lines) != graphs:
        raise InputError(f"{source} has {len(table.lines):,} labels for {graphs:,} graphs")
    return table, column


def _keyed_table(text: str, source: str, names: Sequence[str]) -> tuple[Table | None, str | None]:
    """The table, if it has a column of the graph files' names, and that column."""
    known = {spelling for name in names for spelling in _spellings(name)}
    for delimiter in "\t;, " if names else "":
        rows = [row for row in read_rows(text, delimiter, source) if len(row[1]) > 1]
        width = max((len(cells) for _, cells in rows), default=0)
        for column in range(width):
            keys = [cells[column] if column < len(cells) else "" for _, cells in rows]
            if len(known.intersection(keys)) > max(len(names), len(rows) - 2) / 2:
                first = next(row for row, key in enumerate(keys) if key in known)
                header = rows[first - 1][1] if first else []
                if not header or any(map(is_number, header)):
                    first, header = 0, [f"column {k + 1}" for k in range(width)]
                return make_table(source, header, rows[first:]), header[
                    column
                ] or f"column {column + 1}"
    return None, None


def _ordered_table(text: str, source: str, target: str | None) -> Table:
    def is_header(cells: Sequence[str]) -> bool:
        folded = [cell.casefold() for cell in cells]
        if target is not None:
            return str(target).casefold() in folded
        return folded != ["y"] and any(cell in _HEADERS for cell in folded)  # y may mean yes

    if table := find_table(text, source, is_header):
        return table
    rows = [(line, [" ".join(cells)]) for line, cells in read_rows(text, "\t", source)]
    return make_table(source, ["label"], _below_title(rows))


def _below_title(rows: list[Row]) -> list[Row]:
    """Text above a column of numbers is a title or a header."""
    numeric = [is_number(cells[0]) or is_missing(cells[0]) for _, cells in rows]
    first = numeric.index(True) if any(numeric) else 0
    return rows[first:] if all(numeric[first:]) and first < len(rows) / 2 else rows


def _spellings(name: str) -> set[str]:
    path = PurePosixPath(name)
    return {name, path.name, path.stem, *([str(int(path.stem))] if path.stem.isdecimal() else [])}


def _in_order_of(names: Sequence[str], table: Table, key: str) -> Table:
    row_of: dict[str, int] = {}
    for row, cell in enumerate(table.columns[key]):
        if row_of.setdefault(cell, row) != row:
            raise InputError(f"{table.where(row)}: {cell} is listed twice")
    order = []
    for name in names:
        found = [row_of.pop(spelling) for spelling in _spellings(name) if spelling in row_of]
        if len(found) != 1:
            raise InputError(f"{table.source} has {len(found)} rows for the graph {name}")
        order += found
    for cell, row in row_of.items():
        raise InputError(f"{table.where(row)}: there is no graph file for {cell}")
    columns = {name: [cells[row] for row in order] for name, cells in table.columns.items()}
    return Table(table.source, [table.lines[row] for row in order], columns)
