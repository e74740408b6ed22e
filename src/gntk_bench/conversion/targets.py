"""Which of an input's columns to predict."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gntk_bench.conversion.options import Target
from gntk_bench.conversion.values import find_name, is_missing, is_number
from gntk_bench.errors import InputError
from gntk_bench.notes import Note

Columns = Mapping[str, Sequence[Any] | np.ndarray]

ALL = "all"
SPLIT_WORDS = {"train", "training", "valid", "val", "validation", "dev", "test", "testing"}
_IDS = re.compile(
    r"(.*[ _.-])?(ids?|idx|index|key|name|title|file|filename|smiles|inchi|inchikey|cas|[cs]id)"
    r"|.*(chembl|mol|compound|cmpd|graph)id|id[ _.-].*|num|no\.?|#|unnamed: \d+",
    re.IGNORECASE,
)
_SPLITS = re.compile(
    r"(.*[ _.-])?(split|fold)s?([ _.-]?\d+)?|set|subset|groups?|(is[ _.-]?)?(train|test|valid)",
    re.IGNORECASE,
)


def named_targets(columns: Columns, wanted: Target, source: str) -> dict[str, Any]:
    """The columns that `wanted` names: one, a list, or `all` of those that hold labels."""
    if wanted == ALL and ALL not in columns:
        names = [name for name, cells in columns.items() if holds_labels(name, cells)]
        if not names:
            raise InputError(f"{source} has no column of labels; it has: {', '.join(columns)}")
    else:
        asked = wanted if isinstance(wanted, list | tuple) else [wanted]
        names = [find_name(list(columns), str(one), "dataset.target", source) for one in asked]
    if len(set(names)) < len(names):
        raise InputError(f"dataset.target names a column twice: {', '.join(names)}")
    return {name: columns[name] for name in names}


def numbered_targets(
    values: np.ndarray, wanted: Target | None, source: str
) -> tuple[dict[str, Any], list[Note]]:
    """Of `[rows, columns]` without names, which count from 0. By default, all of them."""
    columns = {str(k): values[:, k] for k in range(values.shape[1])}
    chosen = columns if wanted in (None, ALL) else named_targets(columns, wanted, source)
    return chosen, [target_note(chosen)] if len(columns) > 1 else []


def target_note(chosen: Columns) -> Note:
    verb = "target is" if len(chosen) == 1 else "targets are"
    return Note("choice", f"the {verb} {', '.join(chosen)}")


def is_named_as_id(name: str) -> bool:
    return _IDS.fullmatch(name) is not None


def holds_labels(name: str, cells: Sequence[Any] | np.ndarray) -> bool:
    """Not ids, names or a split, to judge by the column's name and its cells."""
    words = [word for word in map(str, cells) if not is_missing(word)]
    if not words or is_named_as_id(name) or _SPLITS.fullmatch(name):
        return False
    if {word.casefold() for word in words} <= SPLIT_WORDS:
        return False
    text = [word for word in words if not is_number(word)]
    return len(set(text)) <= max(2, len(words) / 2)
