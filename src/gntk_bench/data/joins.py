"""Matching a table's rows to the graphs: on a key that both have, and else by position."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from unicodedata import normalize

from gntk_bench.conversion.targets import (
    is_id,
    is_named_as_id,
    is_named_as_index,
    is_smiles_name,
    is_unnamed,
)
from gntk_bench.conversion.values import (
    are_row_numbers,
    counts_rows,
    find_name,
    is_missing,
    is_number,
)
from gntk_bench.data.tables import Table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

FILE = "file"  # the column under which graphs keep their files' names
_BY_POSITION = f"name a key with {OPTION}, or set it to false to match rows by position"


@dataclass(frozen=True)
class Joined:
    """`table` has a row for each graph, which is empty for those in `absent`."""

    table: Table
    key: str | None
    absent: list[int]
    notes: list[Note]


class Key:
    """One of the graphs' columns, whose values can be looked up as other programs spell them."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self.name, self.cells, self._exact = name, cells, set(cells) - {""}
        owners: dict[str, set[str]] = {}
        for cell in () if is_smiles_name(name) or name == "graph6" else self._exact:
            path = PurePosixPath(cell)
            for spelling in (cell, path.name, path.stem) if name == FILE else (cell,):
                owners.setdefault(_loosely(spelling), set()).add(cell)
        self._loose = {word: min(found) for word, found in owners.items() if len(found) == 1}

    def find(self, cell: str) -> str | None:
        """The value that `cell` stands for, if there is just one."""
        if cell in self._exact:
            return cell
        parts = re.split(r"[/\\]", cell) if self.name == FILE else [cell]
        tails = (_loosely("/".join(parts[k:])) for k in range(len(parts)))
        return next((self._loose[tail] for tail in tails if tail in self._loose), None)


def _loosely(word: str) -> str:
    """Spreadsheets drop the zeros of `007`, and pandas writes `7.0` in a column with a gap."""
    whole = re.fullmatch(r"0*(\d+)(\.0+)?", word)
    return whole[1] if whole else normalize("NFC", word).casefold()


def keys_of(columns: Mapping[str, Sequence[str]]) -> list[Key]:
    """The columns that could name graphs, and so are not measurements or classes."""

    def could_name(name: str, cells: Sequence[str]) -> bool:
        if is_named_as_id(name) or is_smiles_name(name) or name == "graph6":
            return True
        measured = any(is_number(cell) and not _loosely(cell).isdecimal() for cell in cells)
        return not measured and len(set(cells)) > len(cells) / 2

    return [Key(name, cells) for name, cells in columns.items() if could_name(name, cells)]


@dataclass(frozen=True)
class _Match:
    """For each graph, the table's `rows` that have its value of `key` in `column`."""

    key: Key
    column: str
    rows: list[list[int]]

    @property
    def found(self) -> int:
        return sum(map(bool, self.rows))


def join(
    table: Table,
    keys: list[Key],
    graphs: int,
    on: str | bool | None = None,
    values: Collection[str] = (),
) -> Joined:
    """The table with its rows in the order of the graphs.

    Args:
        on: the table's column to join on; None finds it, and False matches by position.
        values: in lower case, the names of the columns that are wanted, and so are no keys.
    """
    matches = [] if on is False or len(table.columns) < 2 else _matches(table, keys, on, values)
    if not matches:
        return _by_position(table, graphs, doubtful=on is None)
    best = max(matches, key=lambda match: (match.found, _repeat(match, table) is None))
    if not best.found:
        raise InputError(
            f"{table.where(0)}: no graph has {table.columns[best.column][0]!r:.60}, or any other "
            f"value of {best.column}, as its {best.key.name}: {_BY_POSITION}",
            "dataset.key",
        )
    for other in matches:
        _require_agreement(best, other, table)
    if table.columns[best.column] == list(best.key.cells):  # even a key that repeats is in step
        return Joined(table, best.column, [], [])
    if (repeat := _repeat(best, table)) is not None:
        raise InputError(
            f"{table.where(repeat)}: {table.columns[best.column][repeat]} is listed twice, with "
            f"different values: mend that, or name another key with {OPTION}",
            "dataset.key",
        )
    return _in_order(table, best)


def _matches(
    table: Table, keys: list[Key], on: str | bool | None, values: Collection[str]
) -> list[_Match]:
    """Columns of one name or of the same words outrank numbers, which may only count the rows."""
    names = [name for name in table.columns if name.casefold() not in values]
    if on is not None:
        names = [find_name(list(table.columns), str(on), "dataset.key", table.source)]
    strong, weak, fruitless = list[_Match](), list[_Match](), list[_Match]()
    for key in keys if len(table) else ():
        for name in names:
            cells = table.columns[name]
            alike = name.casefold() == key.name.casefold() and not is_unnamed(name)
            alike |= is_smiles_name(name) and is_smiles_name(key.name)
            both_ids = is_id(key.name, key.cells) and (is_id(name, cells) or name == "column 1")
            if not (alike or both_ids or key.name == FILE or on is not None):
                continue
            match = _match(key, name, cells)
            shared = {key.cells[graph] for graph, rows in enumerate(match.rows) if rows}
            most = len(shared) > min(len(set(key.cells)), len(cells)) / 2
            is_index = is_named_as_index(name) and table.has_header and are_row_numbers(cells)
            if is_index and not alike and on is None and match.found < len(key.cells):
                continue  # pandas' own numbers, which may be one off from the ids
            if (alike and shared) or (most and not all(map(is_number, cells))):
                strong.append(match)
            elif most:
                weak.append(match)
            elif (alike and is_named_as_id(name)) or on is not None or _lists_files(key, cells):
                fruitless.append(match)
    if on is not None and not keys:
        raise InputError(f"the graphs have no names or ids for {OPTION} to match", "dataset.key")
    named = [match for match in weak if not is_unnamed(match.column)]
    return strong or named or fruitless or weak


def _lists_files(key: Key, cells: Sequence[str]) -> bool:
    return key.name == FILE and cells[0].casefold().endswith((".gml", ".graphml", ".gexf"))


def _match(key: Key, column: str, cells: Sequence[str]) -> _Match:
    rows_of: dict[str | None, list[int]] = {}
    for row, cell in enumerate(cells):
        rows_of.setdefault(None if is_missing(cell) else key.find(cell), []).append(row)
    return _Match(key, column, [rows_of.get(cell, []) for cell in key.cells])


def _repeat(match: _Match, table: Table) -> int | None:
    """A row that has the key of an earlier one, and says something else."""
    columns = [cells for name, cells in table.columns.items() if name != match.column]
    for rows in {rows[0]: rows for rows in match.rows if len(rows) > 1}.values():
        for row in rows[1:]:
            if any(cells[row] != cells[rows[0]] for cells in columns):
                return row
    return None


def _require_agreement(best: _Match, other: _Match, table: Table) -> None:
    for rows, others in zip(best.rows, other.rows, strict=True):
        if rows and others and rows != others and set(rows).isdisjoint(others):
            raise InputError(
                f"{table.where(rows[0])}: its {best.column} and its {other.column} belong to "
                f"different graphs: choose the column to join on with {OPTION}",
                "dataset.key",
            )


def _in_order(table: Table, match: _Match) -> Joined:
    firsts = [rows[0] if rows else None for rows in match.rows]
    columns = {
        name: ["" if row is None else cells[row] for row in firsts]
        for name, cells in table.columns.items()
    }
    lines = [0 if row is None else table.lines[row] for row in firsts]
    used = {row for rows in {r[0]: r for r in match.rows if r}.values() for row in rows}
    notes = []
    if spare := [row for row in range(len(table)) if row not in used]:
        where, cell = table.where(spare[0]), table.columns[match.column][spare[0]]
        if match.key.name == FILE:
            raise InputError(f"{where}: there is no graph file for {cell}")
        notes.append(Note("caveat", f"{len(spare):,} rows match no graph, such as {where}: {cell}"))
    absent = [graph for graph, row in enumerate(firsts) if row is None]
    return Joined(replace(table, lines=lines, columns=columns), match.column, absent, notes)


def _by_position(table: Table, graphs: int, doubtful: bool) -> Joined:
    if len(table) != graphs:
        hint = (
            "; call its column label" if len(table) == graphs + 1 and not table.has_header else ""
        )
        raise InputError(f"{table.source} has {len(table):,} labels for {graphs:,} graphs{hint}")
    notes = [
        Note("caveat", f"{table.source} is matched by position, since the graphs have no {name}")
        for name, cells in table.columns.items()
        if doubtful and len(table.columns) > 1 and is_id(name, cells) and not counts_rows(cells)
    ]
    return Joined(table, None, [], notes[:1])
