"""Kernel machines, each fitted along a path of regularisation strengths."""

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


@dataclass(frozen=True)
class Machine:
    """Decision values that are linear in the kernel.

    Attributes:
        coefficients: `[training graphs, decisions]`.
        intercepts: `[decisions]`.
        contests: for an SVM's classes, `[decisions, 2]`: the class that wins where a decision is
            positive, and the one that wins otherwise. Without it, the decisions are the scores.
        at_limit: the solver stopped at its iteration limit.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    contests: np.ndarray | None = None
    at_limit: bool = False

    def scores(self, cross: np.ndarray, outputs: int) -> np.ndarray:
        """`[graphs, outputs]`, from the kernel between those graphs and the training graphs."""
        decisions = cross @ self.coefficients + self.intercepts
        if self.contests is None:
            return decisions
        first, second = np.eye(outputs)[self.contests.T]
        votes = (decisions > 0) @ first + (decisions <= 0) @ second
        margins = decisions @ (first - second)
        return votes + margins / (3 * (np.abs(margins) + 1))  # breaks ties, as scikit-learn does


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
    def path(
        self,
        gram: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        task: Task,
        values: Sequence[float],
    ) -> list[Machine]:
        """One machine for each of `values`, which are in the order of `grid`."""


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

    def path(
        self,
        gram: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        task: Task,
        values: Sequence[float],
    ) -> list[Machine]:
        if task.classes is not None and len(np.unique(targets)) < 2:
            raise InputError("a training split holds one class only: use other folds")
        machines: list[Machine] = []
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for c in values:
                fit = self._classify if task.classes is not None else self._regress
                model, machine = fit(gram, targets, weights, c)
                machines.append(machine)
                bounds = c * weights[model.support_] * (1 - 1e-9)
                if not machine.at_limit and (np.abs(model.dual_coef_) < bounds).all():
                    break  # no multiplier is at its bound, so a larger C has the same solution
        return machines + machines[-1:] * (len(values) - len(machines))

    def _classify(
        self, gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, c: float
    ) -> tuple[SVC, Machine]:
        model = SVC(C=c, kernel="precomputed", max_iter=self.max_iter).fit(gram, targets, weights)
        pairs = np.array(list(combinations(range(len(model.classes_)), 2)))
        own = np.searchsorted(model.classes_, targets[model.support_])
        coefficients = np.zeros((len(targets), len(pairs)))
        for column, (i, j) in enumerate(pairs):  # libsvm's layout of one-against-one multipliers
            coefficients[model.support_[own == i], column] = model.dual_coef_[j - 1, own == i]
            coefficients[model.support_[own == j], column] = model.dual_coef_[i, own == j]
        sign = -1 if len(pairs) == 1 else 1  # scikit-learn flips it for two classes
        contests, stopped = model.classes_[pairs], model.fit_status_ != 0
        return model, Machine(sign * coefficients, sign * model.intercept_, contests, stopped)

    def _regress(
        self, gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, c: float
    ) -> tuple[SVR, Machine]:
        mean = np.average(targets, weights=weights)
        std = np.sqrt(np.average((targets - mean) ** 2, weights=weights)) or 1.0
        model = SVR(C=c, kernel="precomputed", max_iter=self.max_iter)
        model.fit(gram, (targets - mean) / std, weights)
        coefficients = np.zeros((len(targets), 1))
        coefficients[model.support_, 0] = std * model.dual_coef_[0]
        intercepts = std * model.intercept_ + mean
        return model, Machine(coefficients, intercepts, at_limit=model.fit_status_ != 0)


@dataclass(frozen=True)
class Ridge(Classifier):
    """Kernel ridge on one-hot classes, or values, less their mean. A path is one `eigh`."""

    parameter = "penalty"
    smallest: float = 1e-6
    largest: float = 1e2
    count: int = 13

    @property
    def grid(self) -> list[float]:
        return super().grid[::-1]

    def path(
        self,
        gram: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        task: Task,
        values: Sequence[float],
    ) -> list[Machine]:
        goals = targets[:, None] if task.classes is None else np.eye(task.outputs)[targets]
        mean, root = np.average(goals, axis=0, weights=weights), np.sqrt(weights)[:, None]
        eigenvalues, eigenvectors = np.linalg.eigh(root * gram * root.T)
        modes = eigenvectors.T @ (root * (goals - mean))
        eigenvalues = eigenvalues.clip(min=0)[:, None]
        return [Machine(root * (eigenvectors @ (modes / (eigenvalues + p))), mean) for p in values]
