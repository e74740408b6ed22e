"""Folds and groups that come with the data."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from gntk_bench.conversion.values import find_name, is_missing
from gntk_bench.data.files import one_file
from gntk_bench.data.labels import read_labels
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet

#: Graphs' positions under `train` and `test`, and perhaps under `validation`, a part of `train`.
Partition = dict[str, np.ndarray]

_USUAL_NAMES = {"protocol.groups": ("group", "groups"), "protocol.file": ("fold", "split", "set")}
_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation"), "validation"),
    "test": "test",
}


def values_for(graphs: GraphSet, name: str, option: str) -> np.ndarray:
    """One word for each graph, from a column of its table or from a file of that name."""
    if Path(name).expanduser().is_file() or not graphs.columns:
        rows = graphs.kept_rows
        names = list(graphs.columns["file"]) if "file" in graphs.columns and rows.all() else None
        table, (column,) = read_labels(one_file(name), len(rows), names, usual=_USUAL_NAMES[option])
        values = np.array(table.columns[column])[rows]
    else:
        values = graphs.columns[find_name(list(graphs.columns), name, option, "the data")]
    if any(missing := [is_missing(value) for value in values]):
        row = np.flatnonzero(graphs.kept_rows)[missing.index(True)] + 1
        raise InputError(f"{name}, which {option} names, has no value for row {row}")
    return values.astype(str)


def read_partitions(graphs: GraphSet, name: str) -> list[Partition]:
    """JSON that lists each fold's graphs, or each graph's role or fold as in `values_for`."""
    if name.lower().endswith(".json"):
        try:
            folds = json.loads(one_file(name).text())
            return [
                _from_json(fold, graphs, f"{name}, fold {k}") for k, fold in enumerate(folds, 1)
            ]
        except (json.JSONDecodeError, TypeError, KeyError, IndexError, AttributeError) as error:
            expected = 'a list of folds such as {"train": [0, 1], "test": [2]}'
            raise InputError(f"{name} must be {expected} ({error!r})") from None
    values = np.strings.lower(values_for(graphs, name, "protocol.file"))
    if not set(values) & set(_ROLES):
        folds = sorted(set(values), key=lambda value: (len(value), value))
        return [
            {"train": np.flatnonzero(values != v), "test": np.flatnonzero(values == v)}
            for v in folds
        ]
    if unknown := set(values) - set(_ROLES):
        raise InputError(f"{name} has {str(min(unknown))!r} among train, validation and test")
    roles = np.array([_ROLES[value] for value in values])
    fold = {role: np.flatnonzero(roles == role) for role in ("test", "validation")}
    return [fold | {"train": np.flatnonzero(roles != "test")}]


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
