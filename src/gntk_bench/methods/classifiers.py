"""An SVM and ridge, each fitted along a path of regularisation strengths."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import sklearn
import torch

from gntk_bench.errors import InputError, require_choice, require_integer, require_number
from gntk_bench.evaluation.tasks import Task
from gntk_bench.kernels.solution import Solution
from gntk_bench.methods.solvers import interior_point, ridge, svm
from gntk_bench.notes import OPTION, Note

Machine = Solution  # the name under which the first release's pickled estimators hold theirs


@dataclass(frozen=True)
class Samples:
    """A training set in which graphs with one kernel row and one target are a single sample.

    Attributes:
        gram: `[samples, samples]`, scaled.
        rows: which kernel row each sample has. Two share one only if their targets differ.
        targets, weights: `[samples]`.
        device: where ridge computes.
    """

    gram: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    device: torch.device | str = "cpu"


@dataclass(frozen=True)
class Classifier(ABC):
    """`count` values from `smallest` to `largest`, evenly spaced in the logarithm."""

    parameter: ClassVar[str]
    smallest: float
    largest: float
    count: int

    def __post_init__(self) -> None:
        require_number("classifier.smallest", self.smallest, above=0)
        require_number("classifier.largest", self.largest, at_least=self.smallest)
        require_integer("classifier.count", self.count)

    @property
    def grid(self) -> list[float]:
        """From the most regularised to the least, so that a tie goes to the simpler model."""
        return np.geomspace(self.smallest, self.largest, self.count).tolist()

    def as_published(self) -> Self:
        """As `protocol=paper` runs it."""
        return self

    def edges(self, value: float) -> list[Note]:
        """A note, if the best value may lie beyond the grid."""
        ends = {"smallest": (min(self.grid), "lower"), "largest": (max(self.grid), "raise")}
        return [
            Note(
                "caveat",
                f"{self.parameter}={end:g} is the {name} tried: {verb} {OPTION}",
                f"classifier.{name}",
            )
            for name, (end, verb) in ends.items()
            if value == end and self.count > 2
        ]

    @abstractmethod
    def as_penalty(self, value: float) -> float:
        """The penalty under which ridge is about as regularised."""

    @abstractmethod
    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        """One solution for each of `values`, which are in the order of `grid`."""


@dataclass(frozen=True)
class SVM(Classifier):
    """scikit-learn's `SVC`; for regression its `SVR`, on standardised targets.

    Attributes:
        max_iter: where libsvm stops.
        solver: under `piqp`, an interior-point solver takes over once libsvm has spent as long as
            it would need. `libsvm` works alone. `auto` is `piqp`, except under `protocol=paper`.
    """

    parameter = "C"
    smallest: float = 1e-2
    largest: float = 1e4
    count: int = 13
    max_iter: int = 500_000
    solver: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("classifier.max_iter", self.max_iter)
        require_choice("classifier.solver", self.solver, ("auto", "libsvm", "piqp"))

    def as_penalty(self, value: float) -> float:
        return 1 / (2 * value)

    def as_published(self) -> Self:
        return replace(self, solver="libsvm") if self.solver == "auto" else self

    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        if task.classes is not None and len(np.unique(samples.targets)) < 2:
            raise InputError("a training split holds one class only: use other folds")
        machine = (svm.Regression if task.classes is None else svm.Classification)(
            samples.gram, samples.rows, samples.targets, samples.weights
        )
        hands_over = self.solver != "libsvm" and machine.variables <= interior_point.MOST_VARIABLES
        limit = min(self.max_iter, machine.break_even) if hands_over else self.max_iter
        solutions: list[Solution] = []
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for c in values:
                solution, final = machine.by_libsvm(c, limit)
                if solution.at_limit and hands_over:  # every larger C would be slower still
                    return solutions + list(map(machine.by_piqp, values[len(solutions) :]))
                solutions.append(solution)
                if final and not solution.at_limit:
                    return solutions + [solution] * (len(values) - len(solutions))
        return solutions


@dataclass(frozen=True)
class Ridge(Classifier):
    """Kernel ridge with a free intercept, on one-hot classes or on values."""

    parameter = "penalty"
    smallest: float = 1e-6
    largest: float = 1e2
    count: int = 13

    @classmethod
    def at(cls, penalties: Sequence[float]) -> Self:
        """With these as its grid, which must fall evenly in the logarithm."""
        return cls(penalties[-1], penalties[0], len(penalties))

    @property
    def grid(self) -> list[float]:
        return super().grid[::-1]

    def as_penalty(self, value: float) -> float:
        return value

    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        arrays = samples.gram, goals_of(samples.targets, task), samples.weights
        gram, goals, weights = (
            torch.as_tensor(x, dtype=torch.float64, device=samples.device) for x in arrays
        )
        return ridge.on_gram(gram, goals, weights, values)


def goals_of(targets: np.ndarray, task: Task) -> np.ndarray:
    """What ridge fits: `[graphs, outputs]`."""
    return targets[:, None].astype(float) if task.classes is None else np.eye(task.outputs)[targets]
