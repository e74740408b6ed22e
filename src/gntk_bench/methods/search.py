"""The architectures and recipes among which a run chooses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError, require_choice

#: Maps fields to the values to try.
Grid = Mapping[str, Sequence[Any]]

ARCH_FIELDS = tuple(field.name for field in fields(Architecture))
RECIPE_FIELDS = ("learning_rate", "width", "dropout", "node_dropout", "weight_decay", "batch_size")


@dataclass(frozen=True)
class Search:
    """`base` with every combination of the values in `grid`, which has fields of `arch`."""

    base: Architecture
    grid: Grid

    def __post_init__(self) -> None:
        _check(self.grid, ARCH_FIELDS)
        self.architectures()

    def variants(self) -> list[dict[str, Any]]:
        """The searched fields of each candidate."""
        return combinations(self.grid)

    def architectures(self) -> list[Architecture]:
        return [replace(self.base, **variant) for variant in self.variants()]


def split_grid(grid: Grid) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `search` group's fields of the architecture, and those of the recipe."""
    _check(grid, ARCH_FIELDS + RECIPE_FIELDS)
    of_arch = {name: values for name, values in grid.items() if name in ARCH_FIELDS}
    return of_arch, {name: values for name, values in grid.items() if name not in of_arch}


def combinations(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, row, strict=True)) for row in product(*grid.values())]


def _check(grid: Grid, known: Sequence[str]) -> None:
    for name, values in grid.items():
        require_choice("a key of search", name, known)
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"search.{name} must be a list of values; got {values!r}")
