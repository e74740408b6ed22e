"""The exceptions for bad input, and the checks that raise them."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from gntk_bench.notes import Note


class InputError(ValueError):
    """Something that the user can mend. The command line prints it as one line.

    `text` and `option` are those of its `note`.
    """

    def __init__(self, text: str, option: str | None = None) -> None:
        self.note = Note("error", text, option)
        super().__init__(str(self.note))


class ImpossibleError(InputError):
    """Settings that are each valid, and cannot go together. A sweep skips them."""


def require_integer(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number, at least {minimum}; got {value!r}")


def require_number(
    name: str,
    value: object,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (at_least <= number <= at_most and above < number < below):
        limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
        wanted = "".join(f", {word} {x:g}" for word, x in limits.items() if math.isfinite(x))
        raise InputError(f"{name} must be a finite number{wanted}; got {value!r}")


def require_choice(name: str, value: object, options: Collection[object]) -> None:
    if value not in list(options):
        raise InputError(f"{name} must be one of {', '.join(map(str, options))}; got {value!r}")
