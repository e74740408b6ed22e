"""The architectures among which a run chooses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError, require_choice


@dataclass(frozen=True)
class Search:
    """`base` with every combination of the values in `grid`, which maps field names to lists."""

    base: Architecture
    grid: Mapping[str, Sequence[Any]]

    def __post_init__(self) -> None:
        for name, values in self.grid.items():
            require_choice("a key of search", name, [field.name for field in fields(Architecture)])
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"search.{name} must be a list of values; got {values!r}")
        self.architectures()

    def variants(self) -> list[dict[str, Any]]:
        """The searched fields of each candidate."""
        return [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]

    def architectures(self) -> list[Architecture]:
        return [replace(self.base, **variant) for variant in self.variants()]
