"""One SVM problem, and its two solvers."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.svm import SVC, SVR

from gntk_bench.kernels.solution import Solution
from gntk_bench.methods.solvers import interior_point

_FEWEST_ITERATIONS = 5000


@dataclass(frozen=True)
class Classification:
    """Of the fields of `Samples`. Classes are set one against one."""

    gram: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @property
    def variables(self) -> int:
        return len(self.targets)

    @property
    def break_even(self) -> int:
        """How many of libsvm's iterations take about as long as the interior-point solver."""
        return max(_FEWEST_ITERATIONS, self.variables**2 // 8)

    def by_libsvm(self, c: float, max_iter: int) -> tuple[Solution, bool]:
        """The solution, and whether every larger C has the same one."""
        model = SVC(C=c, kernel="precomputed", max_iter=max_iter)
        model.fit(self.gram, self.targets, self.weights)
        pairs = np.array(list(combinations(range(len(model.classes_)), 2)))
        own = np.searchsorted(model.classes_, self.targets[model.support_])
        coefficients = np.zeros((len(self.targets), len(pairs)))
        for column, (i, j) in enumerate(pairs):  # libsvm's layout of one-against-one multipliers
            coefficients[model.support_[own == i], column] = model.dual_coef_[j - 1, own == i]
            coefficients[model.support_[own == j], column] = model.dual_coef_[i, own == j]
        sign = -1 if len(pairs) == 1 else 1  # scikit-learn flips it for two classes
        opponents, stopped = model.classes_[pairs], model.fit_status_ != 0
        solution = Solution(sign * coefficients, sign * model.intercept_, opponents, stopped)
        return solution, all(self._is_final(column, c) for column in coefficients.T)

    def by_piqp(self, c: float) -> Solution:
        pairs = np.array(list(combinations(np.unique(self.targets), 2)))
        coefficients = np.zeros((len(self.targets), len(pairs)))
        intercepts, solved = np.zeros(len(pairs)), np.zeros(len(pairs), dtype=bool)
        for column, pair in enumerate(pairs):
            own = np.flatnonzero(np.isin(self.targets, pair))
            signs = np.where(self.targets[own] == pair[0], 1.0, -1.0)
            coefficients[own, column], intercepts[column], solved[column] = interior_point.separate(
                self.gram[np.ix_(own, own)], signs, c * self.weights[own]
            )
        return Solution(coefficients, intercepts, pairs, at_limit=not solved.all())

    def _at_bound(self, multipliers: np.ndarray, c: float) -> np.ndarray:
        return np.abs(multipliers) >= c * self.weights * (1 - 1e-9)

    def _is_final(self, multipliers: np.ndarray, c: float) -> bool:
        """Raising C moves only the multipliers that are at their bound.

        That changes nothing if each of them shares its row with a support vector of the other class
        that weighs at least as much: the two grow together, and cancel.
        """
        bound = self._at_bound(multipliers, c)
        row_weights = np.bincount(self.rows, self.weights * (multipliers != 0))
        return bool((row_weights[self.rows[bound]] >= 2 * self.weights[bound]).all())


@dataclass(frozen=True)
class Regression(Classification):
    """On standardised targets."""

    @property
    def variables(self) -> int:
        return 2 * len(self.targets)

    def by_libsvm(self, c: float, max_iter: int) -> tuple[Solution, bool]:
        mean, std = self._moments()
        model = SVR(C=c, kernel="precomputed", epsilon=interior_point.TUBE, max_iter=max_iter)
        model.fit(self.gram, (self.targets - mean) / std, self.weights)
        multipliers = np.zeros(len(self.targets))
        multipliers[model.support_] = model.dual_coef_[0]
        solution = self._in_units(multipliers, model.intercept_[0], model.fit_status_ == 0)
        return solution, not self._at_bound(multipliers, c).any()

    def by_piqp(self, c: float) -> Solution:
        mean, std = self._moments()
        standardised = (self.targets - mean) / std
        return self._in_units(*interior_point.regress(self.gram, standardised, c * self.weights))

    def _moments(self) -> tuple[float, float]:
        mean = np.average(self.targets, weights=self.weights)
        return mean, np.sqrt(np.average((self.targets - mean) ** 2, weights=self.weights)) or 1.0

    def _in_units(self, multipliers: np.ndarray, intercept: float, solved: bool) -> Solution:
        mean, std = self._moments()
        intercepts = np.array([std * intercept + mean])
        return Solution(std * multipliers[:, None], intercepts, at_limit=not solved)
