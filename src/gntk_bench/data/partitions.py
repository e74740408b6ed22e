"""Folds and groups that come with the data."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.targets import is_id, is_named_as_split, role_of
from gntk_bench.conversion.values import find_name, is_missing, with_plain_minus
from gntk_bench.data.files import one_file
from gntk_bench.data.labels import read_beside
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import Note

#: Graphs' positions under `train` and `test`, and perhaps under `validation`, a part of `train`.
Partition = dict[str, np.ndarray]

_USUAL_NAMES = {"protocol.groups": ("group", "groups"), "protocol.file": ("fold", "split", "set")}
_FLAGS = [("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0")]
_NEVER_TESTED = "-1"  # as in scikit-learn's PredefinedSplit


@dataclass(frozen=True)
class Column:
    """One word for each graph."""

    name: str
    values: np.ndarray
    notes: list[Note]


def column_for(graphs: GraphSet, name: str, option: str, reading: ReadOptions) -> Column:
    """A column of the graphs' own table, or that of a file of this name."""
    is_file = Path(name).expanduser().is_file() or ".zip/" in name.lower()
    if is_file or not graphs.columns:
        column = _from_file(graphs, name, _USUAL_NAMES[option], reading)
    else:
        found = find_name(list(graphs.columns), name, option, "the data")
        column = Column(found, graphs.columns[found], [])
    if any(missing := [is_missing(value) for value in column.values]):
        row = np.flatnonzero(graphs.kept_rows)[missing.index(True)] + 1
        raise InputError(f"{name}, which {option} names, has no value for row {row} of the data")
    return replace(column, values=column.values.astype(str))


def _from_file(graphs: GraphSet, path: str, usual: tuple[str, ...], reading: ReadOptions) -> Column:
    rows, file = graphs.kept_rows, one_file(path)
    joined = read_beside(
        file, len(rows), graphs.input_columns(), usual, replace(reading, sheet=None)
    )
    columns = {name: cells for name, cells in joined.table.columns.items() if name != joined.key}
    ways = (
        list(columns),
        [name for name in columns if name.casefold() in usual],
        [name for name in columns if is_named_as_split(name)],
        [name for name, cells in columns.items() if not is_id(name, cells)]
        * joined.table.has_header,
    )
    name = next((names[0] for names in ways if len(names) == 1), None)
    if name is None:
        names = ", ".join(joined.table.columns)
        raise InputError(f"{file.source} has the columns {names}: keep one, or call one {usual[0]}")
    named = joined.table.has_header
    return Column(name if named else file.path.stem, np.array(columns[name])[rows], joined.notes)


def read_partitions(
    graphs: GraphSet, name: str, reading: ReadOptions
) -> tuple[list[Partition], list[Note]]:
    """JSON that lists each fold's graphs, or each graph's role or fold as in `column_for`."""
    if name.lower().endswith(".json"):
        try:
            folds = json.loads(one_file(name).text())
            return [_from_json(f, graphs, f"{name}, fold {k}") for k, f in enumerate(folds, 1)], []
        except (json.JSONDecodeError, TypeError, KeyError, IndexError, AttributeError) as error:
            expected = 'a list of folds such as {"train": [0, 1], "test": [2]}'
            raise InputError(f"{name} must be {expected} ({error!r})") from None
    column = column_for(graphs, name, "protocol.file", reading)
    words = (with_plain_minus(value.lower()) for value in column.values.tolist())
    values = np.array([re.sub(r"^(-?\d+)\.0+$", r"\1", word) for word in words])
    if (tested := _tested_by_flag(values, column.name, name)) is not None:
        return [{"train": np.flatnonzero(~tested), "test": np.flatnonzero(tested)}], column.notes
    roles = {value: role_of(value) for value in set(values.tolist())}
    if not any(roles.values()):
        folds = sorted(set(roles) - {_NEVER_TESTED}, key=lambda value: (len(value), value))
        parts = [
            {"train": np.flatnonzero(values != v), "test": np.flatnonzero(values == v)}
            for v in folds
        ]
        text = f"{name} makes two folds, each tested in turn; for one, write train and test"
        return parts, column.notes + [Note("caveat", text)] * (len(folds) == 2)
    if unknown := [value for value, role in roles.items() if role is None]:
        raise InputError(f"{name} has {min(unknown)!r} among train, validation and test")
    named = np.array([roles[value] for value in values])
    fold = {role: np.flatnonzero(named == role) for role in ("test", "validation")}
    return [fold | {"train": np.flatnonzero(named != "test")}], column.notes


def _tested_by_flag(values: np.ndarray, column: str, source: str) -> np.ndarray | None:
    """If the values are yes and no, which graphs are tested: the column's name says which."""
    yes = next((flag[0] for flag in _FLAGS if set(values) <= set(flag)), None)
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])|^is", " ", column).lower())
    roles = {role_of(word) for word in [*words, "".join(words)]} - {None}
    if yes and len(roles) == 1 and not {"not", "non", "fold"} & set(words):
        return (values == yes) != (roles == {"train"})
    # 0 and 1 may well number two folds, unless the name asks a question.
    if yes is None or (yes == "1" and not re.match("[Ii]s([ _.-]|[A-Z])", column)):
        return None
    raise InputError(
        f"{source}, which protocol.file names, is a flag that does not say which graphs to test: "
        "call its column is_test or is_train, or write train and test"
    )


def _from_json(fold: dict[str, Any], graphs: GraphSet, where: str) -> Partition:
    lists = {**fold}
    if "model_selection" in lists:  # Errica et al.'s layout
        (inner,) = lists.pop("model_selection")
        lists |= inner
    kept = graphs.kept_rows
    for role, rows in lists.items():
        if role not in ("train", "validation", "test"):
            raise InputError(f"{where}: {role!r} is none of train, validation and test")
        if not all(type(row) is int and 0 <= row < len(kept) for row in rows):
            raise InputError(f"{where}: {role} must list positions from 0 to {len(kept) - 1}")
    listed = [row for rows in lists.values() for row in rows]
    if len(set(listed)) < len(listed):
        raise InputError(f"{where}: a graph is listed twice, perhaps for both training and testing")
    rest = sorted(set(range(len(kept))) - set(listed))
    validation = lists.get("validation", [])
    roles = {
        "train": lists.get("train", rest) + validation,
        "test": lists["test"],
        "validation": validation,
    }
    position = np.cumsum(kept) - 1
    return {role: position[[r for r in sorted(rows) if kept[r]]] for role, rows in roles.items()}
