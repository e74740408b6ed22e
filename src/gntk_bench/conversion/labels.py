"""The graphs' labels, from the words of each target."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import Where, as_labels, is_missing, is_number
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

_MOST_CLASSES = 20
_QUALIFIED = re.compile(r"[<>≤≥~≈=]+ ?[-+]?[\d.]|n\.?d\.?$|n\.?t\.?$|#|[-+]?inf", re.IGNORECASE)
_WITH_UNIT = re.compile(r"\W{0,3}\d[\d.,' ]*\D{0,10}")


def stray_text(words: Sequence[str]) -> set[str]:
    """Text such as `ND` or `>10` among numbers, which would make each number a class."""
    counts = Counter(word for word in words if not is_missing(word))
    numbers = {word for word in counts if is_number(word)}
    text = set(counts) - numbers
    mostly = len(numbers) >= len(text) or sum(counts[w] for w in numbers) > counts.total() / 2
    measured = any(set(word) & set(".,") for word in numbers)
    qualified = all(_QUALIFIED.match(word.strip()) for word in text)
    return text if numbers and (mostly or measured or qualified) else set()


def parse_labels(
    words: Mapping[str, Sequence[str]], where: Where, options: ReadOptions
) -> tuple[np.ndarray, list[Note]]:
    """`[graphs]` for one target; for several, `[graphs, targets]` with None for a gap."""
    columns, notes = [], []
    for name, column in words.items():
        rows = [row for row, word in enumerate(column) if not is_missing(word)]
        if not rows:
            raise InputError(f"the target {name} has no values: leave it out of dataset.target")
        values, more = _parse(rows, [column[row] for row in rows], where, options)
        notes += more
        if len(words) == 1:
            return values, notes
        columns.append(np.full(len(column), None))
        columns[-1][rows] = values.tolist()
    return np.stack(columns, axis=1), notes


def _parse(
    rows: list[int], words: list[str], where: Where, options: ReadOptions
) -> tuple[np.ndarray, list[Note]]:
    labels = as_labels(words, lambda position: where(rows[position]), options.decimal)
    if labels.dtype.kind != "U" or options.verbatim_labels:
        return labels, []
    labels, notes = _merge_cases(labels)
    words, classes = labels.tolist(), "task.kind=classification or dataset.verbatim_labels=true"
    if stray := stray_text(words):
        first = next(position for position, word in enumerate(words) if word in stray)
        text = (
            f"{where(rows[first])}: the label {words[first]!r:.40} is text, among numbers: "
            f"if these are all classes, set {classes}; or leave out such labels with {OPTION}"
        )
        notes.append(Note("error", text, "dataset.skip_invalid=true"))
    elif _are_quantities(set(words), len(words)):
        text = (
            f"{where(rows[0])}: labels such as {words[0]!r:.40} are text, and each would be a "
            f"class: write them as plain numbers, or set {classes}"
        )
        notes.append(Note("error", text))
    elif len(set(numeric := list(map(is_number, words)))) > 1:
        first = numeric.index(True)
        text = f"{where(rows[first])}: {words[first]} is taken for a class, as most labels are text"
        notes.append(Note("caveat", text))
    return labels, notes


def _are_quantities(distinct: set[str], count: int) -> bool:
    many = len(distinct) > min(_MOST_CLASSES, max(2, count / 2))
    return many and all(_WITH_UNIT.fullmatch(word) and not is_number(word) for word in distinct)


def _folded(word: str) -> str:
    visible = normalize("NFKC", word).replace("\N{ZERO WIDTH SPACE}", "")
    return " ".join(visible.casefold().split()).removesuffix(".")


def _merge_cases(labels: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """Each class takes its commonest spelling."""
    distinct, positions, counts = np.unique(labels, return_inverse=True, return_counts=True)
    usual: dict[str, str] = {}
    for word in distinct[np.argsort(-counts, kind="stable")].tolist():
        usual.setdefault(_folded(word), word)
    if len(usual) == len(distinct):
        return labels, []
    merged = [usual[_folded(word)] for word in distinct.tolist()]
    pairs = [f"{old} as {new}" for old, new in zip(distinct, merged, strict=True) if old != new]
    text = (
        "classes that differ only in case, spacing or a full stop are merged: "
        f"{', '.join(pairs[:10])}; {OPTION} parts them"
    )
    return np.array(merged)[positions], [Note("caveat", text, "dataset.verbatim_labels=true")]
