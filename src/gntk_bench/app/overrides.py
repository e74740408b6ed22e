"""From what a user types to what Hydra parses."""

import os
import re
import sys
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

_FREE_TEXT = (
    r"dataset\.(path|test|labels|target|smiles|sheet|node_label|decimal|nodes|series)"
    r"|protocol\.(groups|file)"
)


def literal(value: Any) -> str:
    """A config's value, as an override gives it.

    Example:
        >>> print(literal({"a": [1.5, None, True], "b": "gin", "c": "1, 2"}))
        {a:[1.5,null,true],b:'gin',c:'1, 2'}
    """
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(literal, value))}]"
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower()


def quoted(argument: str) -> str:
    """Hydra's grammar rejects accents, brackets and commas, which paths and column names have."""
    key, _, value = argument.partition("=")
    if not re.fullmatch(_FREE_TEXT, key) or value.startswith(("'", '"', "${")) or value == "null":
        return argument
    if key == "dataset.target" and re.fullmatch(r"\[[^]]*]|\[.*,.*]", value):
        names = [name.strip() for name in value[1:-1].split(",")]
        return argument if re.search("['\"]", value) else f"{key}={literal(names)}"
    is_sweep = not {"-m", "--multirun"}.isdisjoint(sys.argv) and key != "dataset.decimal"
    if "," in value and is_sweep and not os.path.exists(value):  # noqa: PTH110
        return f"{key}=" + ",".join(map(literal, value.split(",")))
    return f"{key}={literal(value)}"


def unquoted(argument: str) -> str:
    """For showing a command: without the quotes that `quoted` would put back."""
    key, _, value = argument.partition("=")
    plain = f"{key}={value[1:-1]}"
    return plain if "," not in value and quoted(plain) == argument else argument
