"""What a protocol asks of a method. Test labels never cross this line."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from gntk_bench.errors import ImpossibleError
from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.tasks import Task
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet


@dataclass(frozen=True)
class Problem:
    """Learn from the graphs at `train` and their `targets`; predict for those at `test`."""

    train: np.ndarray
    targets: np.ndarray
    test: np.ndarray
    seed: int


@dataclass(frozen=True)
class Trial:
    """One family's predictions on one problem.

    Attributes:
        steps: what varies within the family, such as `{"epoch": 3}` or `{"C": 0.1}`.
        scores: `[steps, test graphs, outputs]`.
        curves: series over the steps, such as the training loss.
        fits_at_limit: how many fits stopped at their solver's iteration limit.
    """

    steps: list[dict[str, Any]]
    scores: np.ndarray
    curves: dict[str, list[float]] = field(default_factory=dict)
    fits_at_limit: int = 0


@dataclass(frozen=True)
class Fitted:
    """One candidate, trained.

    Attributes:
        predict: maps graphs' positions to `[graphs, outputs]` scores.
        export: gives a model that stands alone, if the method has one.
    """

    predict: Callable[[np.ndarray], np.ndarray]
    export: Callable[[], Any] | None = None
    fits_at_limit: int = 0


class Method(ABC):
    """Candidates come in families: one training run passes through all of a family's steps.

    Attributes:
        device: where it computes.
        backend: the name of what computes it.
        families: each family's settings. `prepare` may still change them.
        notes: what the user should know about the result.
        cached: a record of each piece of work that was read from the cache and not done.
        machines: the hardware and threads of earlier attempts and shards whose time is counted.
        author: names this job's work in the cache, so that it knows its own if it is resumed.
    """

    saveable = False  # whether `Fitted.export` gives a model

    def __init__(self, device: torch.device, backend: str) -> None:
        self.device, self.backend = device, backend
        self.families: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.cached: list[dict[str, Any]] = []
        self.machines: list[dict[str, Any]] = []
        self.author: str | None = None

    @abstractmethod
    def prepare(self, graphs: GraphSet, task: Task, clock: Clock) -> None:
        """Do the work that needs no labels. `graphs` has none."""

    @abstractmethod
    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        """Yield one trial for each problem, in order."""

    @abstractmethod
    def fit(self, family: int, step: dict[str, Any], problem: Problem) -> Fitted:
        """Train one candidate."""

    def prepare_shard(self, graphs: GraphSet, index: int, count: int) -> bool:
        """Do one of `count` parts of `prepare`, for another job to find. True if none is left."""
        return True

    def signatures(self, graphs: GraphSet, clock: Clock, seed: int) -> np.ndarray:
        """`[graphs, k]` rows, which are equal for graphs that no candidate can tell apart."""
        raise ImpossibleError(f"{type(self).__name__} has no signatures, so cannot be studied")

    def bound(self, family: int, labels: np.ndarray) -> Bound | None:
        """Theorem 4.1's term, on all the graphs, if the family has a kernel."""
        return None

    def note_unused(self, graphs: GraphSet, *parts: str) -> None:
        """Tell the user which of `parts` the graphs have, since this method does not read them."""
        present = {
            "node features": graphs.features.shape[1] > 1,
            "edge labels": bool(graphs.edge_types),
            "edge weights": (graphs.adjacency.data != 1).any(),
        }
        notes = (f"{type(self).__name__} does not read {part}" for part in parts if present[part])
        self.notes += [note for note in notes if note not in self.notes]
