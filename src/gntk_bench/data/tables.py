"""Tables, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from gntk_bench.conversion.options import Target
from gntk_bench.conversion.targets import named_targets
from gntk_bench.errors import InputError

TARGET_NAMES = ("label", "labels", "target", "class", "y", "activity")
_DELIMITERS = "\t;,| "
_TITLE_ROWS = 50

Row = tuple[int, list[str]]  # its line, and its cells


@dataclass(frozen=True)
class Table:
    """Cells as text. `lines` numbers the rows, each of which is a `unit` of the source."""

    source: str
    lines: list[int]
    columns: dict[str, list[str]]
    unit: str = "line"

    def where(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def targets(
        self, wanted: Target | None, apart_from: str | None, usual: Sequence[str] = TARGET_NAMES
    ) -> dict[str, list[str]]:
        """The columns asked for; failing that, the only candidate or one named like a target."""
        if wanted is not None:
            return named_targets(self.columns, wanted, self.source)
        others = [name for name in self.columns if name != apart_from]
        named = [name for name in others if name.casefold() in usual]
        names = next((found for found in (others, named) if len(found) == 1), [])
        return {name: self.columns[name] for name in names}


def read_rows(text: str, delimiter: str, source: str, most: int | None = None) -> list[Row]:
    """Rows that are not blank, with spaces stripped and empty cells at the end removed."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in islice(reader, most):
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            rows += [(line, cells)] if cells else []
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}; is a quotation mark unclosed?") from None
    for line, cells in rows if most is None and text.count('"') % 2 else ():
        if any("\n" in cell for cell in cells):
            raise InputError(f"{source}, line {line}: a quotation mark is never closed")
    return rows


def find_table(text: str, source: str, is_header: Callable[[Sequence[str]], bool]) -> Table | None:
    """The table under the widest row that `is_header`, below any title, with any delimiter."""
    for delimiters in (_DELIMITERS[:-1], _DELIMITERS[-1]):  # spaces only as a last resort
        headers = [
            (len(cells), -line, delimiter)
            for delimiter in delimiters
            for line, cells in read_rows(text, delimiter, source, _TITLE_ROWS)
            if is_header(cells)
        ]
        if headers:
            _, minus_line, delimiter = max(headers, key=lambda header: header[:2])
            (_, names), *rows = (
                r for r in read_rows(text, delimiter, source) if r[0] >= -minus_line
            )
            return make_table(source, names, rows)
    return None


def make_table(source: str, names: Sequence[str], rows: list[Row]) -> Table:
    for line, cells in rows:
        if len(cells) > len(names):
            raise InputError(
                f"{source}, line {line}: {len(cells)} values under {len(names)} column names; "
                "is there a delimiter inside a value, such as a decimal comma?"
            )
    columns = {}
    for k, name in enumerate(names):
        if name in columns:
            raise InputError(f"{source} has two columns named {name}")
        cells = [cells[k] if k < len(cells) else "" for _, cells in rows]
        if name or any(cells):
            columns[name or f"column {k + 1}"] = cells
    return Table(source, [line for line, _ in rows], columns)
