"""From a model's scores to probabilities and intervals, fitted on held-out predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtri, softmax

COVERAGE = 0.9
STDS_COVERING = float(ndtri((1 + COVERAGE) / 2))


@dataclass(frozen=True)
class Probabilities:
    """softmax(`slope` evidence + `biases`): Platt's scaling, for any number of classes."""

    slope: float
    biases: np.ndarray

    @classmethod
    def fit(cls, evidence: np.ndarray, targets: np.ndarray) -> Self:
        """From `[graphs, classes]` evidence, and each graph's class."""
        evidence, classes = evidence - evidence.mean(axis=1, keepdims=True), evidence.shape[1]
        unit = evidence.std(axis=0).mean() or 1.0
        evidence = evidence / unit
        # As if each class had one more graph of every class, so that a few cannot give certainty.
        sizes = np.bincount(targets)[targets, None]
        goals = (np.eye(classes)[targets] * sizes + 1) / (sizes + classes)

        def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(x[0] * evidence + x[1:], axis=1)
            errors = np.exp(logs) - goals
            return -(goals * logs).sum(), np.r_[(errors * evidence).sum(), errors.sum(axis=0)]

        bounds = [(0, None)] + [(None, None)] * classes
        found = minimize(loss, np.zeros(1 + classes), jac=True, bounds=bounds).x
        return cls(float(found[0] / unit), found[1:])

    def of(self, evidence: np.ndarray) -> np.ndarray:
        return softmax(self.slope * evidence + self.biases, axis=1)


def std_factor(errors: np.ndarray, spreads: np.ndarray) -> float:
    """Times a spread, the deviation of a normal whose central `COVERAGE` holds such errors.

    That is a conformal quantile, which assumes no shape for the errors.
    """
    level = min(1.0, COVERAGE * (len(errors) + 1) / len(errors))
    return float(np.quantile(np.abs(errors) / spreads, level) / STDS_COVERING)
