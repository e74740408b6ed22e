"""An SVM and ridge, each fitted along a path of regularisation strengths."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import sklearn
from sklearn.svm import SVC, SVR

from gntk_bench.errors import InputError, require_integer, require_number
from gntk_bench.evaluation.tasks import Task
from gntk_bench.kernels.solution import Solution

Machine = Solution  # the name under which the first release's pickled estimators hold theirs


@dataclass(frozen=True)
class Samples:
    """A training set in which graphs with one kernel row and one target are a single sample.

    Attributes:
        gram: `[samples, samples]`, scaled.
        rows: which kernel row each sample has. Two share one only if their targets differ.
        targets, weights: `[samples]`.
    """

    gram: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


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

    @abstractmethod
    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        """One solution for each of `values`, which are in the order of `grid`."""


@dataclass(frozen=True)
class SVM(Classifier):
    """scikit-learn's `SVC`; for regression its `SVR`, on standardised targets."""

    parameter = "C"
    smallest: float = 1e-2
    largest: float = 1e4
    count: int = 13
    max_iter: int = 500_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("classifier.max_iter", self.max_iter)

    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        if task.classes is not None and len(np.unique(samples.targets)) < 2:
            raise InputError("a training split holds one class only: use other folds")
        fit = self._regress if task.classes is None else self._classify
        solutions: list[Solution] = []
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for c in values:
                solution, final = fit(samples, c)
                solutions.append(solution)
                if final and not solution.at_limit:
                    return solutions + [solution] * (len(values) - len(solutions))
        return solutions

    def _classify(self, samples: Samples, c: float) -> tuple[Solution, bool]:
        """The solution, and whether every larger C has the same one."""
        model = SVC(C=c, kernel="precomputed", max_iter=self.max_iter)
        model.fit(samples.gram, samples.targets, samples.weights)
        pairs = np.array(list(combinations(range(len(model.classes_)), 2)))
        own = np.searchsorted(model.classes_, samples.targets[model.support_])
        coefficients = np.zeros((len(samples.targets), len(pairs)))
        for column, (i, j) in enumerate(pairs):  # libsvm's layout of one-against-one multipliers
            coefficients[model.support_[own == i], column] = model.dual_coef_[j - 1, own == i]
            coefficients[model.support_[own == j], column] = model.dual_coef_[i, own == j]
        sign = -1 if len(pairs) == 1 else 1  # scikit-learn flips it for two classes
        opponents, stopped = model.classes_[pairs], model.fit_status_ != 0
        solution = Solution(sign * coefficients, sign * model.intercept_, opponents, stopped)
        return solution, all(_is_final(column, samples, c) for column in coefficients.T)

    def _regress(self, samples: Samples, c: float) -> tuple[Solution, bool]:
        targets, weights = samples.targets, samples.weights
        mean = np.average(targets, weights=weights)
        std = np.sqrt(np.average((targets - mean) ** 2, weights=weights)) or 1.0
        model = SVR(C=c, kernel="precomputed", max_iter=self.max_iter)
        model.fit(samples.gram, (targets - mean) / std, weights)
        multipliers = np.zeros(len(targets))
        multipliers[model.support_] = model.dual_coef_[0]
        intercepts, stopped = std * model.intercept_ + mean, model.fit_status_ != 0
        solution = Solution(std * multipliers[:, None], intercepts, at_limit=stopped)
        return solution, not _at_bound(multipliers, weights, c).any()


def _at_bound(multipliers: np.ndarray, weights: np.ndarray, c: float) -> np.ndarray:
    return np.abs(multipliers) >= c * weights * (1 - 1e-9)


def _is_final(multipliers: np.ndarray, samples: Samples, c: float) -> bool:
    """Raising C moves only the multipliers that are at their bound.

    That changes nothing if each of them shares its row with a support vector of the other class
    that weighs at least as much: the two grow together, and cancel.
    """
    bound = _at_bound(multipliers, samples.weights, c)
    row_weights = np.bincount(samples.rows, samples.weights * (multipliers != 0))
    return bool((row_weights[samples.rows[bound]] >= 2 * samples.weights[bound]).all())


@dataclass(frozen=True)
class Ridge(Classifier):
    """Kernel ridge with a free intercept, on one-hot classes or on values."""

    parameter = "penalty"
    smallest: float = 1e-6
    largest: float = 1e2
    count: int = 13

    @property
    def grid(self) -> list[float]:
        return super().grid[::-1]

    def path(self, samples: Samples, task: Task, values: Sequence[float]) -> list[Solution]:
        targets, root = samples.targets, np.sqrt(samples.weights)[:, None]
        goals = targets[:, None] if task.classes is None else np.eye(task.outputs)[targets]
        eigenvalues, eigenvectors = np.linalg.eigh(root * samples.gram * root.T)
        modes, constant = eigenvectors.T @ (root * goals), eigenvectors.T @ root
        solutions = []
        for penalty in values:  # one eigendecomposition serves them all
            gains = 1 / (eigenvalues.clip(min=0)[:, None] + penalty)
            intercepts = (gains * constant * modes).sum(axis=0) / (gains * constant**2).sum()
            coefficients = root * (eigenvectors @ (gains * (modes - constant * intercepts)))
            solutions.append(Solution(coefficients, intercepts))
        return solutions
