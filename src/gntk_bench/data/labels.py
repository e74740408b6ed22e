"""A file with values for each graph, such as its label or its fold."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.targets import (
    ALL,
    TARGET_NAMES,
    choose_targets,
    is_id,
    listed,
    named_targets,
)
from gntk_bench.conversion.values import is_number
from gntk_bench.data.files import File
from gntk_bench.data.joins import Joined, Key, join, keys_of
from gntk_bench.data.tables import BINARY_SUFFIXES, Table, frame_table, make_table, read_table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION

_FLAG = re.compile(r"is[ _.-]?(train|test|val)\w*|\w+[ _.-](mask|flag)", re.IGNORECASE)


def read_beside(
    file: File,
    graphs: int,
    columns: Mapping[str, Sequence[str]],
    names: Collection[str],
    options: ReadOptions,
) -> Joined:
    """The file's rows in the order of the graphs, which have these `columns` of their own.

    `names` are those, in lower case, that the column of values may have.
    """
    keys = keys_of(columns)
    table = _one_line(file, graphs) or _table(file, keys, names, options)
    if len(table.columns) == 1 and len(table) > 1:
        (cells,) = table.columns.values()
        for key in () if any(map(is_number, cells)) else keys:
            if is_id(key.name, key.cells) and len(set(map(key.find, cells)) - {None}) == len(cells):
                raise InputError(f"{file.source} has the graphs' {key.name}, and no other column")
    joined = join(table, keys, graphs, options.key, {*names, *TARGET_NAMES})
    if not table.has_header and len(table.columns) == 1:
        (cells,) = joined.table.columns.values()
        return replace(joined, table=replace(joined.table, columns={"label": cells}))
    return joined


def read_labels(
    file: File, graphs: int, columns: Mapping[str, Sequence[str]], options: ReadOptions
) -> tuple[Joined, dict[str, list[str]]]:
    """The joined table, and its targets."""
    wanted = [name.casefold() for name in listed(options.target)]
    joined = read_beside(file, graphs, columns, wanted or TARGET_NAMES, options)
    table = joined.table
    _require_all_rows(joined, columns, options)
    others = {name: cells for name, cells in table.columns.items() if name != joined.key}
    if not table.has_header and len(others) > 1 and not wanted:
        raise InputError(f"{file.source} seems to have several columns: add a row of their names")
    if len(table.columns) == 1 and not wanted:
        ((name, cells),) = table.columns.items()
        is_usual = name.casefold() in TARGET_NAMES and name.casefold() != "y"
        return joined, {name if is_usual else "label": cells}
    chosen, notes = choose_targets(others, options.target, file.source)
    if len(others) == 1 and not wanted:
        chosen = others
    elif not (chosen and (wanted or joined.key or next(iter(chosen)).casefold() in TARGET_NAMES)):
        names = ", ".join(table.columns)
        text = f"{file.source} has the columns {names}: choose one with {OPTION}"
        raise InputError(text, "dataset.target")
    return replace(joined, notes=[*joined.notes, *notes]), chosen


def frame_labels(
    given: Any, graphs: int, columns: Mapping[str, Sequence[str]], options: ReadOptions
) -> tuple[Joined, dict[str, list[str]]] | None:
    """`read_labels`, for a data frame or a series. None unless it shares a key with the graphs."""
    if not isinstance(given, pd.DataFrame | pd.Series):
        return None
    table = frame_table(pd.DataFrame(given), "the labels")
    keys = keys_of(columns)
    if len(table.columns) < 2 or not keys:
        return None
    wanted = [name.casefold() for name in listed(options.target)]
    joined = join(table, keys, graphs, options.key, {*wanted, *TARGET_NAMES})
    if joined.key is None:
        return None
    _require_all_rows(joined, columns, options)
    others = {name: cells for name, cells in joined.table.columns.items() if name != joined.key}
    if len(others) == 1 and not wanted:
        return joined, others
    return joined, named_targets(others, options.target or ALL, table.source)


def _require_all_rows(
    joined: Joined, columns: Mapping[str, Sequence[str]], options: ReadOptions
) -> None:
    if joined.absent and not options.skip_invalid:
        names = columns.get(str(joined.key)) or keys_of(columns)[0].cells
        name = names[joined.absent[0]]
        raise InputError(
            f"{joined.table.source} has no row for {len(joined.absent):,} of the graphs, such as "
            f"{name:.60}, by its column {joined.key}: add them, or leave them out with {OPTION}",
            "dataset.skip_invalid=true",
        )


def _one_line(file: File, graphs: int) -> Table | None:
    """All the values on one line, perhaps as Python prints a list."""
    if graphs < 2 or file.suffix in BINARY_SUFFIXES or "\n" in (line := file.text().strip()):
        return None
    line = line.removeprefix("[").removesuffix("]")
    ways = (re.split(rf" *{mark} *", line.strip(mark + " ")) for mark in "\t;, ")
    rows = [(1, [cell.strip("'\"")]) for cell in next((w for w in ways if len(w) == graphs), [])]
    return make_table(file.source, None, rows) if rows else None


def _table(file: File, keys: list[Key], names: Collection[str], options: ReadOptions) -> Table:
    def is_value(cell: str) -> bool:
        return is_number(cell) or any(key.find(cell) for key in keys)

    def is_header(cells: Sequence[str]) -> bool:
        folded = {cell.casefold() for cell in cells}
        if len(cells) > 1 and any(key.name.casefold() in folded for key in keys):
            return True
        if len(cells) == 1 and _FLAG.fullmatch(cells[0]):
            return True
        found = folded & set(names)
        might_be_yes = found == {"y"} and len(names) > 1
        return bool(found) and not might_be_yes and not any(map(is_value, cells[:1]))

    one_column = options.decimal == "," or not _begins_with_ids(file, keys)
    return read_table(file, options, is_header=is_header, is_value=is_value, one_column=one_column)


def _begins_with_ids(file: File, keys: list[Key]) -> bool:
    """Then `17,1` is an id and its label, and no decimal number."""
    text = "" if file.suffix in BINARY_SUFFIXES else file.text()
    firsts = re.findall(r"^(\d+),", text, re.MULTILINE)
    return len(set(firsts)) == len(firsts) > 2 and any(all(map(k.find, firsts)) for k in keys)
