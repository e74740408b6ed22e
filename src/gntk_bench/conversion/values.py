"""Numbers and labels, from the words that people write for them."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION

_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "?", "<na>"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DOT_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_MINUSES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
#: Thousands that cannot be taken for anything else. Each group is a separator.
_THOUSANDS = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(,)\d{3}(?:(?:,\d{3})*\.\d+|(?:,\d{3})+)"
    r"|([. ])\d{3}(?:\2\d{3})*,\d+"
    r"|(['\xa0\u202f\u2009])\d{3}(?:\3\d{3})*(?:[.,]\d+)?)"
)

#: Names the file and the line of the value at a position.
Where = Callable[[int], str]


def is_missing(word: str) -> bool:
    return word.strip().lower() in _MISSING


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(_plain(word)) is not None


def with_plain_minus(text: str) -> str:
    return text if text.isascii() else text.translate(_MINUSES)


def _plain(word: str) -> str:
    word = with_plain_minus(word.strip())
    grouped = _THOUSANDS.fullmatch(word)
    return word.replace(grouped[grouped.lastindex or 0], "") if grouped else word


def counts_rows(words: Sequence[str]) -> bool:
    """Whether they count up from 0 or from 1."""
    return any(list(words) == [str(k + start) for k in range(len(words))] for start in (0, 1))


def are_row_numbers(words: Sequence[str]) -> bool:
    """`counts_rows`, in any order."""
    return counts_rows(sorted(words, key=lambda word: (len(word), word)))


def never_a_formula(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe precedes it."""
    starts_like_one = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if starts_like_one and not is_number(cell) else cell


def as_numbers(words: Sequence[str], where: Where, decimal: str = "auto") -> np.ndarray:
    """Finite numbers. A comma is the decimal mark unless it could separate thousands."""
    words = list(map(_plain, words))
    for position, word in enumerate(words):
        if not _NUMBER.fullmatch(word):
            raise InputError(f"{where(position)}: {word!r:.40} is not a finite number")
    commas = [position for position, word in enumerate(words) if "," in word]
    grouped = all(_GROUPED.fullmatch(words[position]) for position in commas)
    if commas and decimal == "auto" and (grouped or any("." in word for word in words)):
        raise InputError(
            f"{where(commas[0])}: the comma in {words[commas[0]]} is ambiguous: "
            f"set {OPTION} to ',' if it is the decimal mark, or to '.' if it marks thousands",
            "dataset.decimal",
        )
    words = _without_thousands_dots(words, where, decimal)
    if decimal == "." and not grouped:
        wrong = next(p for p in commas if not _GROUPED.fullmatch(words[p]))
        raise InputError(f"{where(wrong)}: {words[wrong]} has a comma that cannot mark thousands")
    numbers = np.array([float(word.replace(",", "" if decimal == "." else ".")) for word in words])
    if not (finite := np.isfinite(numbers)).all():
        position = int(finite.argmin())
        raise InputError(f"{where(position)}: {words[position]!r:.40} is not a finite number")
    return numbers


def _without_thousands_dots(words: list[str], where: Where, decimal: str) -> list[str]:
    dots = [position for position, word in enumerate(words) if "." in word]
    fraction = next((p for p in dots if not _DOT_GROUPED.fullmatch(words[p])), None)
    if decimal == ",":
        if fraction is not None:
            cause = "has a dot, and the decimal mark is a comma"
            raise InputError(f"{where(fraction)}: {words[fraction]} {cause}")
        return [word.replace(".", "") for word in words]
    # Whatever writes 1.5 as 1.500 would not write 7 as 7.
    padded = [p for p in dots if words[p].endswith("0")] if fraction is None else []
    if decimal == "auto" and padded and any(w.lstrip("+-0").isdecimal() for w in words):
        raise InputError(
            f"{where(padded[0])}: the dot in {words[padded[0]]} is ambiguous: "
            f"set {OPTION} to '.' if it is the decimal mark, or to ',' if it marks thousands",
            "dataset.decimal",
        )
    return words


def as_labels(
    values: Sequence[Any] | np.ndarray, where: Where, decimal: str = "auto"
) -> np.ndarray:
    """Numbers where every value is one, so that `1` and `1.0` are one label and 2 precedes 10."""
    words, first, positions = np.unique(
        [normalize("NFC", str(value).strip()) for value in values],
        return_index=True,
        return_inverse=True,
    )
    # A code such as 007, or one too long for a float to hold, is a name.
    are_codes = all(map(str.isdecimal, words)) and any(re.match(r"0\d|\d{16}", w) for w in words)
    if are_codes or not all(map(is_number, words)):
        return words[positions]
    numbers = as_numbers(words.tolist(), lambda position: where(first[position]), decimal)
    whole = (numbers % 1 == 0).all() and (np.abs(numbers) < 2**53).all()
    return (numbers.astype(np.int64) if whole else numbers)[positions]


def name_of(label: Any) -> str:
    """The same text for a label whichever file it came from."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def find_name(names: Sequence[str], wanted: str, option: str, source: str) -> str:
    """The one of `names` that is `wanted`, in any letter case."""
    wanted = str(wanted).strip()
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if name.casefold() == wanted.casefold()]
    if len(found) != 1:
        problem = "more than one" if found else "no"
        raise InputError(
            f"{source} has {problem} {wanted!r}, which {OPTION} names; it has: {', '.join(names)}"
            + _quoting(names, wanted, option),
            option,
        )
    return found[0]


def _quoting(names: Sequence[str], wanted: str, option: str) -> str:
    """On the command line a comma separates the jobs of a sweep, and brackets make a list."""
    for name in names:
        if "," in name and wanted in (part.strip() for part in name.split(",")):
            return f""". For a name with a comma, type both kinds of quote: "{option}='{name}'\""""
    parts = [part.strip() for part in wanted.strip("[]").split(",")]
    if len(parts) > 1 and set(parts) <= set(names):
        return f". For several, write {option}=[{','.join(parts)}]"
    return ""
