"""From a model's scores to probabilities and intervals, fitted on held-out predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtri, softmax

COVERAGE = 0.9
STDS_COVERING = float(ndtri((1 + COVERAGE) / 2))
_POWERS = np.linspace(0, 1, 11)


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


@dataclass(frozen=True)
class Deviations:
    """`factor` spread ^ `power`: that of a normal whose central `COVERAGE` holds the errors."""

    factor: float
    power: float

    @classmethod
    def fit(cls, errors: np.ndarray, spreads: np.ndarray) -> Self:
        """The power is the likeliest under Laplace's law, since a spread often overstates.

        The factor is a conformal quantile, which assumes no law.
        """
        ratios = np.abs(errors) / spreads ** _POWERS[:, None]
        best = np.argmin(ratios.mean(axis=1) * np.exp(_POWERS * np.log(spreads).mean()))
        level = min(1.0, COVERAGE * (len(errors) + 1) / len(errors))
        return cls(float(np.quantile(ratios[best], level) / STDS_COVERING), float(_POWERS[best]))

    def of(self, spreads: np.ndarray) -> np.ndarray:
        return self.factor * spreads**self.power
