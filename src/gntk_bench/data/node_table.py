"""A table of nodes, and the JSON in which sparse features are published."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.targets import TARGET_NAMES, listed
from gntk_bench.conversion.values import as_labels, as_numbers, find_name, is_missing, is_number
from gntk_bench.data.edge_table import as_id
from gntk_bench.data.files import File, require_within_limits
from gntk_bench.data.tables import Table, read_table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

_ID_NAMES = (r"(node[ _.-]?)?ids?", r"node|vertex|name|node[ _.-]?name")


@dataclass(frozen=True)
class NodeTable:
    """`key` names its column of ids, and `places` has each id's row."""

    table: Table
    key: str
    places: dict[str, int]

    @classmethod
    def of(cls, ids: list[str], source: str) -> Self:
        """For nodes that only their edges name."""
        table = Table(source, list(range(1, len(ids) + 1)), {"node": ids}, unit="node")
        return cls(table, "node", {name: row for row, name in enumerate(ids)})

    @property
    def others(self) -> dict[str, list[str]]:
        return {name: cells for name, cells in self.table.columns.items() if name != self.key}

    def features(self, reserved: Sequence[str], options: ReadOptions) -> tuple[Nodes, list[Note]]:
        """By default, each column of numbers that is not `reserved`."""
        table = self.table

        def named(option: str) -> list[str]:
            asked, names = listed(getattr(options, option)), list(table.columns)
            return [find_name(names, name, f"dataset.{option}", table.source) for name in asked]

        label, names, notes = named("node_label"), named("node_attributes"), []
        if both := [name for name in label + names if name in reserved]:
            raise InputError(f"{table.source}: {both[0]} is the target or the split, not an input")
        if options.node_attributes is None:
            free = {k: x for k, x in self.others.items() if k not in (*reserved, *label)}
            is_index = table.has_header and "column 1" in free
            free = {k: x for k, x in free.items() if not (is_index and k == "column 1")}
            names = [name for name, cells in free.items() if _are_mostly_numbers(cells)]
            if (
                text := [name for name in free if name not in names]
            ) and options.labels is not False:
                remark = f"the nodes' {', '.join(text[:10])}: unused, unless {OPTION} names it"
                notes.append(Note("unused", remark, "dataset.node_label"))
            if names:
                more = f" and {len(names) - 10:,} more" * (len(names) > 10)
                notes.append(Note("choice", f"attributes: {', '.join(names[:10])}{more}"))
        labels = as_labels(table.columns[label[0]], table.where) if label else None
        values = [numbers_in(table, name, options.decimal) for name in names]
        return Nodes(labels, np.column_stack(values) if names else None, names), notes


def read_node_table(file: File, options: ReadOptions) -> NodeTable:
    def is_header(cells: Sequence[str]) -> bool:
        return _key_among(cells) is not None or any(c.casefold() in TARGET_NAMES for c in cells)

    table = read_table(file, options, is_header=is_header)
    if not len(table):
        raise InputError(f"{file.source} has no nodes")
    names = list(table.columns)
    key = _key_among(names) or names[0]
    if isinstance(options.key, str):
        key = find_name(names, options.key, "dataset.key", file.source)
    places: dict[str, int] = {}
    for row, name in enumerate(map(as_id, table.columns[key])):
        if not name:
            raise InputError(f"{table.where(row)}: the node has no {key}")
        if (earlier := places.setdefault(name, row)) != row:
            cause = f"the id {name!r:.60} is repeated from {table.unit} {table.lines[earlier]}"
            advice = f"; if the ids are not in the column {key}, name theirs with {OPTION}"
            raise InputError(f"{table.where(row)}: {cause}{advice}", "dataset.key")
    return NodeTable(table, key, places)


def numbers_in(table: Table, name: str, decimal: str) -> np.ndarray:
    """Each distinct cell is parsed once, since features are often just 0 and 1."""
    codes, words = pd.factorize(np.array(table.columns[name], dtype=object))

    def where(code: int) -> str:
        return f"{table.where(int(np.argmax(codes == code)))}, column {name}"

    return as_numbers(words.tolist(), where, decimal)[codes]


def read_active_columns(file: File, places: Mapping[str, int], width: int | None) -> np.ndarray:
    """`{"id": [column, ...]}`, as `[nodes, width]` ones and zeros."""
    try:
        listed_columns = {as_id(name): x for name, x in json.loads(file.text()).items()}
        flat = [column for columns in listed_columns.values() for column in columns]
    except (json.JSONDecodeError, AttributeError, TypeError) as error:
        expected = 'map each node to its active columns, as in {"7": [0, 3]}'
        raise InputError(f"{file.source} must {expected} ({error})") from None
    for name in sorted(listed_columns.keys() ^ places.keys())[:1]:
        cause = "no features for the node" if name in places else "features for an unknown node,"
        raise InputError(f"{file.source} has {cause} {name!r:.60}")
    if not all(type(column) is int and 0 <= column < (width or column + 1) for column in flat):
        limit = f" to {width - 1}" if width else ""
        raise InputError(f"{file.source}: columns must be whole numbers from 0{limit}")
    width = width or max(flat, default=0) + 1
    require_within_limits(file.source, len(places) * width, len(places) * width)
    features = np.zeros((len(places), width), dtype=bool)
    for name, columns in listed_columns.items():
        features[places[name], columns] = True
    return features


def _key_among(names: Sequence[str]) -> str | None:
    found = (n for usual in _ID_NAMES for n in names if re.fullmatch(usual, n, re.IGNORECASE))
    return next(found, None)


def _are_mostly_numbers(cells: Sequence[str]) -> bool:
    """A few gaps or words among numbers are then an error, not a reason to pass it over."""
    words = [word for word in set(cells) if not is_missing(word)]
    return 2 * sum(map(is_number, words)) > len(words)
