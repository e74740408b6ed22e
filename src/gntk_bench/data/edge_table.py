"""A table of edges, whose ends have any ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import is_number
from gntk_bench.data.files import File
from gntk_bench.data.tables import Table, read_table
from gntk_bench.errors import InputError

_ENDS = (
    r"#? ?(source|src|from|head|start|u|(id|node)[ _]?(1|a))[ _]?(node)?[ _]?(id)?",
    r"(target|dst|dest(ination)?|to|tail|end|v|(id|node)[ _]?(2|b))[ _]?(node)?[ _]?(id)?",
)


@dataclass(frozen=True)
class EdgeTable:
    """`ends` names its two columns of ids."""

    table: Table
    ends: list[str]

    @property
    def others(self) -> dict[str, list[str]]:
        return {name: x for name, x in self.table.columns.items() if name not in self.ends}

    def ids(self) -> list[str]:
        """Sorted, so that the order of the rows changes nothing."""
        found = {as_id(cell) for end in self.ends for cell in self.table.columns[end]} - {""}
        return sorted(found, key=lambda name: (len(name), name))

    def pairs(self, places: Mapping[str, int], listed_in: str) -> np.ndarray:
        """`[edges, 2]` positions of nodes."""
        cells = [self.table.columns[end] for end in self.ends]
        pairs = np.array([[places.get(as_id(cell), -1) for cell in end] for end in cells]).T
        for row, end in np.argwhere(pairs < 0)[:1]:
            cell = cells[end][row]
            cause = f"{listed_in} has no node {cell!r:.60}" if cell else "the edge lacks an end"
            raise InputError(f"{self.table.where(row)}: {cause}")
        return pairs


def as_id(cell: str) -> str:
    """A spreadsheet or pandas may have written 7 as 7.0."""
    whole = re.fullmatch(r"(\d+)\.0+", cell) if "." in cell else None
    return whole[1] if whole else normalize("NFC", cell)


def read_edge_table(file: File, known: Mapping[str, int], options: ReadOptions) -> EdgeTable:
    """`known` has the nodes' ids, if there is a table of them."""

    def is_value(cell: str) -> bool:
        return is_number(cell) or as_id(cell) in known

    table = read_table(file, options, is_header=_named_ends, is_value=is_value)
    names = list(table.columns)
    if len(names) < 2 or not len(table):
        raise InputError(f"{file.source} must have a row for each edge, with the ids of its ends")
    if ends := _ends_among(names):
        return EdgeTable(table, ends)
    names = names[1:] if table.has_header and names[0] == "column 1" else names  # pandas' index
    ends = names[:2]
    cells = {cell for end in ends for cell in table.columns[end]}
    if not table.has_header or known or all(map(is_number, cells)):
        return EdgeTable(table, ends)
    if cells.isdisjoint(ends):
        raise InputError(
            f"{file.source}: its first row ({', '.join(ends)}) could be names of columns, or an "
            "edge: head the columns source and target"
        )
    table = read_table(file, options, is_value=cells.__contains__)
    return EdgeTable(table, list(table.columns)[:2])


def _ends_among(names: Sequence[str]) -> list[str]:
    """The first of each, since a later `target` may be what to predict."""
    found = [[n for n in names if re.fullmatch(end, n, re.IGNORECASE)] for end in _ENDS]
    return [each[0] for each in found] if all(found) else []


def _named_ends(cells: Sequence[str]) -> bool:
    return bool(_ends_among(cells))
