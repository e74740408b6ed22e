"""Reading a user's file."""

from collections.abc import Sequence
from pathlib import Path

from gntk_bench.data.text import read_text
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet


def load_graphs(path: str | Path, *, features: str | Sequence[str] = "auto") -> GraphSet:
    """Read a file in the paper's text format.

    Args:
        path: the file.
        features: `labels`, `degrees` (both one-hot), `attributes`, or a list of these. `auto` takes
            the labels if they vary and the attributes if there are any; failing both, degrees.

    Returns:
        The graphs, with their `labels`, feature `vocabulary` and `notes` on how they were read.
    """
    path = Path(path).expanduser()
    try:
        with path.open(encoding="utf-8-sig") as lines:
            return read_text(lines, str(path), features)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
