"""Whether two methods differ, from their scores on the same test graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.95
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    """One mean score less another.

    Attributes:
        error, freedom: the standard error and its degrees of freedom. The error is None if there
            is no spread to judge by.
    """

    mean: float
    error: float | None = None
    freedom: float = np.inf

    @property
    def p(self) -> float | None:
        if self.error is None:
            return None
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))

    def interval(self, limit: float = np.inf) -> tuple[float, float] | None:
        """`limit` is the most by which two scores can differ."""
        if self.error is None:
            return None
        margin = self.error * float(stdtrit(self.freedom, (1 + LEVEL) / 2))
        return max(self.mean - margin, -limit), min(self.mean + margin, limit)


def over_folds(differences: np.ndarray, test_over_train: float) -> Difference:
    """Nadeau and Bengio (2003): folds share training graphs, so the plain variance is too small.

    `differences` is `[partitions, folds]`. A second partition tests the same graphs again, so
    however many there are, the variance stays above `test_over_train` of the folds' own.
    """
    (partitions, folds), mean = differences.shape, float(np.mean(differences))
    if folds < 2 or np.ptp(differences) <= _ROUNDING * np.abs(differences).max():
        return Difference(mean)
    variance = (1 / differences.size + test_over_train) * np.var(differences, ddof=1)
    return Difference(mean, float(np.sqrt(variance)), partitions * (folds - 1))


def over_graphs(
    mean: float,
    resampled: np.ndarray,
    graphs: int,
    test_over_train: float,
    by_seed: Sequence[Sequence[float]],
) -> Difference:
    """A paired bootstrap: `resampled` is the difference on each resample of the test graphs.

    Resamples leave the training set alone, so the variance gets the same allowance as one fold's.
    `by_seed` has each method's scores. Their spread adds to the error, with Welch's freedom.
    """
    known = resampled[~np.isnan(resampled)]  # a resample may lack a class
    if graphs < 2 or len(known) < 2 or np.ptp(known) <= _ROUNDING:
        return Difference(mean)
    parts = [((1 + test_over_train) * np.var(known) * graphs / (graphs - 1), graphs - 1)]
    parts += [(np.var(s, ddof=1) / len(s), len(s) - 1) for s in by_seed if len(s) > 1]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return Difference(mean, float(np.sqrt(variance)), float(freedom))


def holm(values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. A comparison that has none still counts among those made."""
    adjusted, largest = list(values), 0.0
    known = sorted((p, place) for place, p in enumerate(values) if p is not None)
    for rank, (p, place) in enumerate(known):
        adjusted[place] = largest = max(largest, min(1.0, (len(values) - rank) * p))
    return adjusted
