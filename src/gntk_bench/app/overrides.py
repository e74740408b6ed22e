"""From what a user types to what Hydra parses."""

import os
import re
import sys

from hydra.core.override_parser.types import Quote, QuotedString

_FREE_TEXT = (
    r"dataset\.(path|test|labels|target|smiles|sheet|node_label|decimal)|protocol\.(groups|file)"
)


def quoted(argument: str) -> str:
    """Hydra's grammar rejects accents, brackets and commas, which paths and column names have."""
    key, _, value = argument.partition("=")
    if not re.fullmatch(_FREE_TEXT, key) or value.startswith(("'", '"', "${")) or value == "null":
        return argument
    if key == "dataset.target" and re.fullmatch(r"\[[^]]*]|\[.*,.*]", value):
        names = (
            QuotedString(n.strip(), Quote.single).with_quotes() for n in value[1:-1].split(",")
        )
        return argument if re.search("['\"]", value) else f"{key}=[{','.join(names)}]"
    is_sweep = not {"-m", "--multirun"}.isdisjoint(sys.argv) and key != "dataset.decimal"
    if "," in value and is_sweep and not os.path.exists(value):  # noqa: PTH110
        return f"{key}=" + ",".join(
            QuotedString(part, Quote.single).with_quotes() for part in value.split(",")
        )
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
