"""What a `study` config builds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gntk_bench.errors import InputError, require_integer
from gntk_bench.evaluation.log import RunLog
from gntk_bench.graphs import GraphSet


@dataclass(frozen=True)
class Findings:
    """A table, the numbers that MLflow should show, and what the user should know."""

    rows: list[dict[str, Any]]
    metrics: dict[str, float]
    notes: list[str] = field(default_factory=list)


class Study(ABC):
    """A job that takes the place of a protocol. Its constructor may also name `method`."""

    @abstractmethod
    def run(self, graphs: GraphSet, log: RunLog) -> Findings: ...


def require_rising(name: str, values: Sequence[int], minimum: int = 1) -> None:
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{name} must be a list of whole numbers; got {values!r}")
    for value in values:
        require_integer(f"each of {name}", value, minimum)
    if list(values) != sorted(set(values)):
        raise InputError(f"{name} must rise; got {list(values)}")
