"""Which of an input's columns to predict."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gntk_bench.conversion.options import Target
from gntk_bench.conversion.values import counts_rows, find_name, is_missing, is_number
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

Cells: TypeAlias = Sequence[Any] | np.ndarray
Columns = Mapping[str, Cells]

ALL = "all"
TARGET_NAMES = ("label", "labels", "target", "class", "y", "activity")
_ROLES = {
    "train": r"train(ing)?|trn?|train[ _+-]?val(id)?",
    "validation": r"val?|valid|validation|validate|dev",
    "test": r"test(ing)?|tst|te|ho?e?ld[ _-]?out",
}
_SMILES = r"(\w+[ _.-]?)?smiles?([ _.-]\w+)?"
_INDEX = r"index|level_0|unnamed: [\d.]+|__index_level_\d+__|\.\.\.\d+"  # pandas' and R's
_IDS = (
    r"(.*[ _.-])?(ids?|idx|key|name|title|file|filename|inchi|inchikey|cas|[cs]id)|id[ _.-].*"
    r"|.*(chembl|mol|compound|cmpd|graph)id|compound|cmpd|molecule|graph|sample"
    rf"|row|num|no\.?|#|{_INDEX}"
)
_REMARKS = r"(remark|comment|note|description|reference|source)s?"
_SPLITS = (
    r"(.*[ _.-])?(split|fold)s?([ _.-]?\d+)?|set|subset|groups?|(is[ _.-]?)?(train|test|valid)"
)


def choose_targets(
    columns: Columns, wanted: Target | None, source: str
) -> tuple[dict[str, Any], list[Note]]:
    """The columns asked for; failing that, the one named like a target or the only candidate."""
    if wanted is not None:
        return named_targets(columns, wanted, source), []
    named = [name for name in columns if name.casefold() in TARGET_NAMES]
    likely = [name for name in columns if name in named or holds_labels(name, columns[name])]
    lone = [n for n, c in columns.items() if len(columns) == 1 and not _is_bookkeeping(n, c)]
    chosen = next((names for names in (named, likely, lone) if len(names) == 1), [])
    notes = []
    if chosen and (others := [name for name in likely if name not in chosen]):
        text = (
            f"{chosen[0]} was taken as the target for its name alone, and it could have been "
            f"{' or '.join(others[:10])}{' or others' * (len(others) > 10)}: choose with {OPTION}"
        )
        notes.append(Note("caveat", text, "dataset.target"))
    return {name: columns[name] for name in chosen}, notes


def named_targets(columns: Columns, wanted: Target, source: str) -> dict[str, Any]:
    """The columns that `wanted` names: one, a list, or `all` of those that hold labels."""
    if wanted == ALL and ALL not in columns:
        names = [name for name, cells in columns.items() if holds_labels(name, cells)]
        if not names:
            raise InputError(f"{source} has no column of labels; it has: {', '.join(columns)}")
    else:
        names = [find_name(list(columns), n, "dataset.target", source) for n in listed(wanted)]
    if len(set(names)) < len(names):
        raise InputError(f"dataset.target names a column twice: {', '.join(names)}")
    return {name: columns[name] for name in names}


def numbered_targets(
    values: np.ndarray, wanted: Target | None, source: str
) -> tuple[dict[str, Any], list[Note]]:
    """Of `[rows, columns]` without names, which count from 0. By default, all of them."""
    columns = {str(k): values[:, k] for k in range(values.shape[1])}
    chosen = columns if wanted is None or wanted == ALL else named_targets(columns, wanted, source)
    return chosen, [target_note(chosen)] if len(columns) > 1 else []


def listed(names: Target | None) -> list[str]:
    if isinstance(names, list | tuple):
        return list(map(str, names))
    return [] if names is None else [str(names)]


def target_note(chosen: Columns) -> Note:
    verb = "target is" if len(chosen) == 1 else "targets are"
    return Note("choice", f"the {verb} {', '.join(chosen)}")


def holds_labels(name: str, cells: Cells) -> bool:
    """Not SMILES, ids, names, remarks or a split, to judge by the column's name and its cells."""
    words = [word for word in map(str, cells) if not is_missing(word)]
    if not words or _is_bookkeeping(name, cells) or is_named_as_split(name):
        return False
    is_text_by_name = is_named_as_id(name) or re.fullmatch(_REMARKS, name, re.IGNORECASE)
    if is_smiles_name(name) or (is_text_by_name and not all(map(is_number, words))):
        return False
    text = {word for word in words if not is_number(word) and not re.match("[<>≤≥~]", word)}
    return len(text) <= max(2, len(words) / 2)


def _is_bookkeeping(name: str, cells: Cells) -> bool:
    is_counter = len(cells) > 2 and counts_rows(list(map(str, cells)))
    return (
        is_id(name, cells)
        or is_split(cells)
        or (is_counter and name.casefold() not in TARGET_NAMES)
    )


def is_id(name: str, cells: Cells) -> bool:
    """Ids or names, by the column's name; or text or row numbers that never repeat."""
    words = [word for word in map(str, cells) if not is_missing(word)]
    if is_named_as_id(name) or is_smiles_name(name):
        return len(set(words)) > len(words) / 2
    if len(set(words)) < len(words):
        return False
    if is_unnamed(name) and all(word.isdecimal() for word in words):
        return name == "column 1" or (len(words) > 2 and counts_rows(words))
    return len(words) > 4 and not any(re.match(r"\W{0,2}\d", word) for word in words)


def is_split(cells: Cells) -> bool:
    roles = set(map(role_of, set(map(str, cells)) - {""}))
    return "train" in roles and None not in roles


def role_of(word: str) -> str | None:
    """`train`, `validation` or `test`, in any of their usual spellings."""
    for role, pattern in _ROLES.items():
        if re.fullmatch(rf"({pattern})([ _-]?(set|data))?", word, re.IGNORECASE):
            return role
    return None


def is_smiles_name(name: str) -> bool:
    return re.fullmatch(_SMILES, name, re.IGNORECASE) is not None


def is_named_as_id(name: str) -> bool:
    return re.fullmatch(_IDS, name, re.IGNORECASE) is not None


def is_named_as_index(name: str) -> bool:
    return is_unnamed(name) or re.fullmatch(_INDEX, name, re.IGNORECASE) is not None


def is_named_as_split(name: str) -> bool:
    return re.fullmatch(_SPLITS, name, re.IGNORECASE) is not None


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column \d+", name) is not None
