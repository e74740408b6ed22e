"""What a user should know, as data, so that each caller can word it for its own users."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

OPTION = "{option}"  # where a text names its option

Kind = Literal["choice", "repair", "unused", "caveat", "error"]


@dataclass(frozen=True)
class Note:
    """One remark, or the cause of an error.

    Attributes:
        kind: a `choice` made for the user, a `repair` to the input, input or a setting left
            `unused`, a `caveat` on a result, or an `error`.
        text: one clause, with `OPTION` in place of the option.
        option: the config key that would change it, with a value if one is advised.
    """

    kind: Kind
    text: str
    option: str | None = None

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, spell: Callable[[str], str]) -> str:
        """The text, with the option as `spell` writes it: a flag, say, or a Python argument."""
        if self.option is None:
            return self.text
        before, _, after = self.text.rpartition(OPTION)  # the user's own words come before it
        return before + spell(self.option) + after
