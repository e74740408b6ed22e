"""A file with one value for each graph: in the graphs' order, or beside their files' names."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from gntk_bench.conversion.options import Target
from gntk_bench.conversion.values import is_missing, is_number
from gntk_bench.data.files import File
from gntk_bench.data.tables import TARGET_NAMES, Row, Table, find_table, make_table, read_rows
from gntk_bench.errors import InputError


def read_labels(
    file: File,
    graphs: int,
    names: Sequence[str] | None = None,
    target: Target | None = None,
    usual: Sequence[str] = TARGET_NAMES,
) -> tuple[Table, list[str]]:
    """The table with its rows in the order of the graphs, and its column of values.

    `names` are the graphs' files. Without a `target`, a column with a `usual` name serves.
    """
    text, source = file.text(), file.source
    table, key = _keyed_table(text, source, names or ())
    table = table or _ordered_table(text, source, [str(target).casefold()] if target else usual)
    column = list(table.targets(target, key, usual))
    if not column:
        how = "choose one with dataset.target" if usual is TARGET_NAMES else f"call one {usual[0]}"
        raise InputError(f"{source} has the columns {', '.join(table.columns)}: {how}")
    for name, cells in table.columns.items() if names else ():
        if name != key and cells and cells[0].casefold().endswith((".gml", ".graphml", ".gexf")):
            raise InputError(f"{table.where(0)}: no graph file for {cells[0]}, or no label for it")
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
        columns = [[_key("".join(row[k : k + 1]), known) for _, row in rows] for k in range(width)]
        # Whole names outrank numbers, which may be no more than the table's own row numbers.
        ranks = [(len(known & set(keys)), not is_number(keys[-1])) for keys in columns]
        if ranks and max(ranks)[0] > max(len(names), len(rows) - 2) / 2:
            column = ranks.index(max(ranks))
            first = next(row for row, key in enumerate(columns[column]) if key in known)
            header = rows[first - 1][1] if first else []
            if len(header) <= column or any(map(is_number, header)):
                first, header = 0, [f"column {k + 1}" for k in range(width)]
            return make_table(source, header, rows[first:]), header[
                column
            ] or f"column {column + 1}"
    return None, None


def _ordered_table(text: str, source: str, headers: Sequence[str]) -> Table:
    def is_header(cells: Sequence[str]) -> bool:
        folded = [cell.casefold() for cell in cells]
        might_be_yes = folded == ["y"] and len(headers) > 1
        return not might_be_yes and any(cell in headers for cell in folded)

    if table := find_table(text, source, is_header):
        return table
    for delimiter in "\t;,":
        rows = read_rows(text, delimiter, source)
        if len(rows) > 1 and all(len(cells) > 1 for _, cells in rows[1:]):
            if len(rows[0][1]) > 1 and not any(map(is_number, rows[0][1])):
                return make_table(source, rows[0][1], rows[1:])
            firsts = [cells[0] for _, cells in rows]
            counts = any(firsts == [str(k + start) for k in range(len(rows))] for start in (0, 1))
            if delimiter != "," or counts or not re.fullmatch(r"-?\d+", firsts[-1]):
                raise InputError(
                    f"{source} seems to have several columns: add a row of their names"
                )
    rows = [(line, [" ".join(cells)]) for line, cells in read_rows(text, "\t", source)]
    return make_table(source, ["label"], _below_title(rows))


def _below_title(rows: list[Row]) -> list[Row]:
    """Text above a column of numbers is a title or a header."""
    numeric = [is_number(cells[0]) or is_missing(cells[0]) for _, cells in rows]
    first = numeric.index(True) if any(numeric) else 0
    return rows[first:] if all(numeric[first:]) and first < len(rows) / 2 else rows


def _spellings(name: str) -> set[str]:
    path = PurePosixPath(name.casefold())
    number = [str(int(path.stem))] if path.stem.isdecimal() else []
    return {str(path), path.name, path.stem, *number}


def _key(cell: str, known: set[str]) -> str:
    """The cell as one of the `known` spellings, if it is one in any case and under any folder."""
    path = cell.casefold().replace("\\", "/")
    return path if path in known else path.rpartition("/")[2]


def _in_order_of(names: Sequence[str], table: Table, key: str) -> Table:
    known = {spelling for name in names for spelling in _spellings(name)}
    row_of: dict[str, int] = {}
    for row, cell in enumerate(table.columns[key]):
        if row_of.setdefault(_key(cell, known), row) != row:
            raise InputError(f"{table.where(row)}: {cell} is listed twice")
    order = []
    for name in names:
        found = [row_of.pop(spelling) for spelling in _spellings(name) if spelling in row_of]
        if len(found) != 1:
            raise InputError(f"{table.source} has {len(found)} rows for the graph {name}")
        order += found
    if row_of:
        cell, row = next(iter(row_of.items()))
        raise InputError(f"{table.where(row)}: there is no graph file for {cell}")
    columns = {name: [cells[row] for row in order] for name, cells in table.columns.items()}
    return Table(table.source, [table.lines[row] for row in order], columns)
